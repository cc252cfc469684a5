//! The condition that an app declares for a source. It only skips files and row groups: the app tests
//! the rows itself.

use super::filter::{Known, evaluate, kind_of};
use super::given::{self, Types};
use super::partition;
use super::private::is_wholly_shown;
use crate::job::{ColumnKind, ColumnSpec, Condition, InputFile, Prefer, ReadOptions, Source};
use crate::types;

pub struct ScanFilter<'a> {
    condition: &'a Condition,
    /// For each field of the condition: its index among the source's, unless it must not count.
    places: Vec<Option<usize>>,
    fields: &'a [ColumnSpec],
    options: &'a ReadOptions,
}

impl<'a> ScanFilter<'a> {
    /// There is none with `--first`, which counts every row.
    pub fn of(source: &'a Source, options: &'a ReadOptions) -> Option<Self> {
        let Source::Rows { fields, scan, .. } = source else { return None };
        let condition = scan.condition.as_ref().filter(|_| options.first.is_none())?;
        let place = |name: &String| {
            let is_shown = options.policy.as_ref().is_none_or(|it| is_wholly_shown(it, name));
            // With two fields of one name, the kind that was meant is not known.
            let mut named = fields.iter().enumerate().filter(|(_, field)| field.name == *name);
            let (place, field) = named.next().filter(|_| named.next().is_none())?;
            (is_shown && field.kind != ColumnKind::Json).then_some(place)
        };
        let places = condition.fields.iter().map(place).collect();
        Some(ScanFilter { condition, places, fields, options })
    }

    /// Whether the app may need a row of which `known` tells. That is given the index of a field
    /// among the source's, and the field.
    pub fn may_match<'b>(&'b self, known: impl Fn(usize, &ColumnSpec) -> Known<'b>) -> bool {
        let known = |field: usize, _| {
            self.places[field].map_or(Known::Unknown, |place| known(place, &self.fields[place]))
        };
        evaluate(self.condition, &known).may_be_true
    }

    /// Whether the file's own folders show that the app needs none of its rows.
    pub fn rules_out(&self, file: &InputFile) -> bool {
        let types = Types::of(self.options);
        !self.may_match(|_, field| {
            // Under another spelling, the file may have the field itself.
            let folder =
                partition::find(&file.folders, &field.name).filter(|it| it.name == field.name);
            let may_lose = self.options.prefer == Some(Prefer::File);
            let Some(folder) = folder.filter(|it| it.kind.is_some() || !may_lose) else {
                return Known::Unknown;
            };
            let kind = types.get(&field.name).or(folder.kind).unwrap_or(field.kind);
            let value = folder.value.as_deref().map(str::as_bytes);
            if value == Some(partition::NULL_WORD.as_bytes()) {
                return Known::Unknown;
            }
            let Some(value) = value.filter(|it| !types::is_null(it, kind)) else {
                return Known::Null;
            };
            let mut cell = Vec::new();
            let converted =
                given::convert_for(value, (kind, Default::default()), field.kind, &mut cell);
            converted.map_or(Known::Unknown, |()| Known::cell(cell.into(), kind_of(field.kind)))
        })
    }
}
