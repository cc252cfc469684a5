//! The fields of a restricted data set that an app may know of and ask for.

use super::conceal::concealed;
use super::prune::pruned_type;
use super::screen::{Screen, View, resolve};
use crate::format::parquet;
use crate::format::read::names::Names;
use crate::input::inputs::{Input, Planning};
use crate::input::locate::MapInput;
use crate::input::rows::RowReader;
use crate::job::{ColumnKind, ColumnSpec, Found, Meter, Policy, Result, Source};

impl Input {
    /// As [`Input::columns`], less what is hidden. A hidden field is treated as one that the files
    /// lack: an error, but in JSON, whose rows may have any key.
    pub(in crate::input) fn shown_columns(
        &self,
        policy: &Policy,
        wanted: &[&str],
        planning: Planning,
    ) -> Result<Vec<ColumnSpec>> {
        let (mut columns, wanted) = self.find_shown(policy, wanted, planning)?;
        let widened = parquet::widen(planning.files, &self.files, &mut columns, &wanted);
        widened.map_err(|fault| concealed(policy, fault, "column"))?;
        let screen = Screen::of(policy);
        for column in &mut columns {
            match (screen.view(&column.name), &mut column.exact) {
                (View::Part(screen), Some(exact)) => *exact = pruned_type(exact, &screen),
                (View::Masked(masker), _) => *column = masker.masked_column(column),
                _ => {}
            }
        }
        Ok(columns)
    }

    /// Refuses a plan that reads the files in any way but as rows of the fields that are shown.
    pub(in crate::input) fn check_sources(
        &self,
        policy: &Policy,
        sources: &[&Source],
        planning: Planning,
    ) -> Result<()> {
        if !sources.iter().all(|source| matches!(source, Source::Rows { .. })) {
            return Err(policy.only_rows());
        }
        let fields = sources.iter().flat_map(|source| source.fields());
        let wanted: Vec<_> = fields.map(|field| field.name.as_str()).collect();
        match policy.is_json {
            true => Ok(()),
            false => self.find_shown(policy, &wanted, planning).map(drop),
        }
    }

    /// The name by which a filter may test the field `name`, if all of that is shown.
    pub(in crate::input) fn testable<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let Some(policy) = &self.options.policy else { return Some(name) };
        let (name, view) = resolve(policy, name);
        matches!(view, View::Whole).then_some(name)
    }

    /// The name that the files have for the field `name`, if that is masked.
    pub(in crate::input) fn masked<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let (name, view) = resolve(self.options.policy.as_ref()?, name);
        matches!(view, View::Masked(_)).then_some(name)
    }

    /// The columns that are not wholly hidden, and the names that the files have for the `wanted`.
    fn find_shown<'a>(
        &self,
        policy: &'a Policy,
        wanted: &[&'a str],
        planning: Planning,
    ) -> Result<(Vec<ColumnSpec>, Vec<&'a str>)> {
        let is_shown = |view: &View| !matches!(view, View::Hidden);
        let resolved: Vec<_> = wanted.iter().map(|name| resolve(policy, name)).collect();
        let read: Vec<_> = resolved.iter().filter(|it| is_shown(&it.1)).map(|it| it.0).collect();
        let columns = self.columns_if_there(&read, planning);
        let mut columns = columns.map_err(|fault| concealed(policy, fault, "file"))?;
        let (may_lack, screen) = (policy.is_json || columns.is_empty(), Screen::of(policy));
        columns.retain(|column| is_shown(&screen.view(&column.name)));
        let names = Names::new(columns.iter().map(|column| &column.name)).read_with(&self.options);
        for (asked, (name, view)) in wanted.iter().zip(&resolved) {
            if !(may_lack || is_shown(view) && names.has(name)) {
                let mut fault = names.missing(asked);
                fault.what += &format!(" in data set `{}`", policy.data_set);
                return Err(fault);
            }
        }
        Ok((columns, read))
    }
}

/// Tells which rows of a file pass its filter, so that only theirs are sampled for keys.
pub struct OwnRows<'a> {
    rows: Option<RowReader<'a>>,
    /// The ids of the rows that pass, from the last that was asked about to the end of its batch.
    ids: std::iter::Peekable<std::vec::IntoIter<u64>>,
    meter: &'a Meter,
}

impl<'a> OwnRows<'a> {
    /// The split is one whole file.
    pub fn open(input: MapInput<'a>, meter: &'a Meter) -> Result<Self> {
        let fields = [ColumnSpec::new("", ColumnKind::Json)];
        let rows = RowReader::open(input, &input.split.pieces[0], &fields)?;
        Ok(OwnRows { rows, ids: Vec::new().into_iter().peekable(), meter })
    }

    /// The id of the first row from `id` on that passes, if there is one. The `id`s ascend.
    pub fn next_from(&mut self, id: u64) -> Result<Option<u64>> {
        loop {
            while self.ids.next_if(|&own| own < id).is_some() {}
            let (None, Some(rows)) = (self.ids.peek(), &mut self.rows) else {
                return Ok(self.ids.peek().copied());
            };
            self.meter.beat()?;
            match rows.next()? {
                Some(Found::Batch(batch)) => self.ids = batch.ids().into_iter().peekable(),
                Some(_) => {}
                None => self.rows = None,
            }
        }
    }
}
