//! From parsed rows to the app's: those that match `--where`, with `--type` applied and the fields
//! of folders added.

use super::binding::{Binding, Doubled, Slot, Tested};
use super::columnar;
use crate::format::read::{self, rows::Rows};
use crate::input::advice::{NULL, PREFER, looks_null};
use crate::input::filter::{Form, Known, agrees_with_folder, evaluate, kind_of, may_hold_among};
use crate::input::given;
use crate::input::scan::ScanFilter;
use crate::job::limits::batch_bytes;
use crate::job::{
    Batch, Bounds, Column, ColumnKind, ColumnSpec, ColumnType, ErrorKind, Fault, Field, Found, Ids,
    InputFile, Records, Result, TypedRows, ValueKind, quoted,
};
use crate::types;
use std::mem;
use std::sync::Arc;

pub struct Selection<'a> {
    binding: Binding<'a>,
    file: &'a InputFile,
    /// A parsed batch, of which the first `done` rows are dealt with.
    parsed: Vec<Field>,
    ids: Vec<u64>,
    done: usize,
    rows: Rows,
    /// If the parser gave arrays: those, and the places of the rows that have matched so far. The
    /// cells in `parsed` are then only those that are tested.
    arrays: Option<TypedRows>,
    matched: Vec<usize>,
    /// Of the app's fields.
    types: Arc<[ColumnType]>,
    /// Whether `--type` has made a null of a cell such as `NA`.
    pub has_met_null_word: bool,
}

impl<'a> Selection<'a> {
    pub fn unless_needless(
        binding: Binding<'a>,
        fields: &[ColumnSpec],
        file: &'a InputFile,
    ) -> Option<Self> {
        let rows = Rows::new(binding.outputs.len());
        let is_needless = binding.conditions.is_empty()
            && binding.doubled.is_empty()
            && binding.as_stored.is_empty()
            && binding.outputs.len() == binding.parsed.len()
            && binding.outputs.iter().all(Slot::is_as_parsed);
        let (parsed, ids, arrays, matched) = Default::default();
        let types = fields.iter().map(ColumnSpec::column_type).collect();
        (!is_needless).then_some(Selection {
            binding,
            file,
            parsed,
            ids,
            done: 0,
            rows,
            arrays,
            matched,
            types,
            has_met_null_word: false,
        })
    }

    /// Whether it needs another batch.
    pub fn is_done(&self) -> bool {
        self.done == self.ids.len() && self.rows.is_empty() && self.arrays.is_none()
    }

    pub fn start(&mut self, batch: Batch) {
        let Some(Ids::Listed(ids)) = batch.origin.map(|it| it.ids) else {
            unreachable!("parsers list their ids");
        };
        (self.ids, self.done) = (ids, 0);
        match batch.records {
            Records::Rows(fields) => self.parsed = fields,
            Records::Typed(typed) => self.arrays = Some(typed),
            _ => unreachable!("parsers give rows"),
        }
    }

    pub fn next(&mut self) -> Result<Found> {
        let is_tested = !(self.binding.conditions.is_empty() && self.binding.doubled.is_empty());
        match &self.arrays {
            _ if self.done > 0 => {}
            Some(_) if !is_tested => return self.take_arrays(None),
            Some(arrays) => match columnar::matching_places(&self.binding, arrays) {
                Some(places) => return self.take_arrays(Some(&places)),
                None => self.parsed = columnar::tested_cells(&self.binding, arrays),
            },
            None if self.can_move_columns() => self.move_columns(),
            None => {}
        }
        while self.done < self.ids.len() && !self.rows.is_full() {
            let (row, id) = (self.done, self.ids[self.done]);
            self.done += 1;
            match self.take(row) {
                Ok(()) => {}
                Err(fault) if fault.kind == ErrorKind::Usage || fault.record_id.is_some() => {
                    return Err(fault);
                }
                Err(fault) => {
                    self.rows.drop_row();
                    return Ok(Found::Bad { id, fault });
                }
            }
        }
        if self.arrays.is_some() {
            let matched = mem::take(&mut self.matched);
            return self.take_arrays(Some(&matched));
        }
        Ok(self.rows.take(self.file).unwrap_or(Found::Nothing))
    }

    /// Ends a batch of arrays, with its rows at these `places`, or else with all.
    fn take_arrays(&mut self, places: Option<&[usize]>) -> Result<Found> {
        let (parsed, mut ids) =
            (self.arrays.take().expect("a batch of arrays"), mem::take(&mut self.ids));
        self.done = 0;
        if let Some(places) = places {
            ids = places.iter().map(|&place| ids[place]).collect();
        }
        if ids.is_empty() {
            return Ok(Found::Nothing);
        }
        let rows = columnar::outputs(&self.binding, &self.types, &parsed, places)?;
        Ok(read::batch(self.file, Records::Typed(rows), Ids::Listed(ids)))
    }

    /// Whether the policy may show a malformed row that has these `cells`, in any order.
    pub fn may_show(&self, mut cells: Column) -> bool {
        let policy = || self.binding.conditions.iter().filter(|it| it.condition.is_policy);
        let constants = policy().flat_map(|it| &it.stored).filter_map(|it| it.constant.as_ref());
        constants.for_each(|constant| cells.push(constant));
        policy().all(|it| may_hold_among(&it.condition.test, cells.view()))
    }

    /// Whether the policy hides a bad row whose parsed fields can still be had one by one.
    pub fn hides(&mut self, cell: impl Fn(usize) -> Option<Field>) -> bool {
        self.parsed = vec![Field::default(); self.binding.parsed.len()];
        let policy = self.binding.conditions.iter().filter(|it| it.condition.is_policy);
        let slots = policy.flat_map(|it| it.slots.iter().chain(&it.stored));
        for index in slots.filter_map(|slot| slot.parsed) {
            let Some(cell) = cell(index) else { return false };
            self.parsed[index] = cell;
        }
        matches!(self.matches(0, true), Ok(false))
    }

    /// The policy comes first, so that nothing else fails on, or tells of, a row that it withholds.
    fn take(&mut self, row: usize) -> Result<()> {
        if !self.matches(row, true)? {
            return Ok(());
        }
        if let Some(doubled) = self.contradicted(row) {
            return Err(self.contradiction(doubled, row));
        }
        if self.matches(row, false)? { self.add(row) } else { Ok(()) }
    }

    /// A field whose value in this row is not its folder's. A row that has none takes the folder's.
    fn contradicted(&self, row: usize) -> Option<&Doubled> {
        self.binding.doubled.iter().find(|doubled| {
            let cell = self.parsed[doubled.parsed].values.view().get(row);
            let value = doubled.folder.value.as_deref().unwrap_or_default();
            !cell.is_empty() && !agrees_with_folder(cell, doubled.compare_as, value.as_bytes())
        })
    }

    /// With the record's id, it ends the job: skipping the row would settle the question unasked.
    #[cold]
    fn contradiction(&self, Doubled { folder, parsed, .. }: &Doubled, row: usize) -> Fault {
        let holds = types::holds(self.parsed[*parsed].values.view().get(row));
        let value = folder.value.as_deref().map_or("null".into(), quoted);
        let mut fault =
            Fault::input(format!("the field `{:.100}` differs from its folder", folder.name))
                .detail(format!("{holds}, and the folder says {value}"))
                .help(PREFER);
        fault.record_id = Some(self.ids[row]);
        fault
    }

    /// Whether the batch lacks only constants, and those do not make it much larger.
    fn can_move_columns(&self) -> bool {
        let Binding { outputs, conditions, .. } = &self.binding;
        let constants = outputs.iter().filter(|slot| slot.parsed.is_none());
        let added: usize = constants.map(|it| 8 + it.constant.as_ref().map_or(0, Vec::len)).sum();
        conditions.is_empty()
            && outputs.iter().all(|slot| slot.parsed.is_none() || slot.is_as_parsed())
            && added * self.ids.len() <= 4 * batch_bytes(outputs.len())
            && self.binding.doubled.iter().all(|it| {
                self.parsed[it.parsed].values.data.is_empty()
                    || (0..self.ids.len()).all(|row| self.contradicted(row).is_none())
            })
    }

    fn move_columns(&mut self) {
        for (slot, field) in self.binding.outputs.iter().zip(&mut self.rows.fields) {
            match slot.parsed {
                Some(index) => mem::swap(field, &mut self.parsed[index]),
                None => self.ids.iter().for_each(|_| field.push(slot.constant.as_deref())),
            }
        }
        self.rows.keep_all(self.ids.drain(..));
    }

    /// A row that one condition rules out is not bad, whatever the others make of it.
    fn matches(&self, row: usize, of_policy: bool) -> Result<bool> {
        let mut undecided = None;
        for tested @ Tested { condition, slots, .. } in &self.binding.conditions {
            if condition.is_policy != of_policy {
                continue;
            }
            let known = |field, form| tested.slot(field, form).known(&self.parsed, row);
            let answers = evaluate(condition, &known);
            if !answers.may_be_true {
                return Ok(false);
            }
            undecided =
                undecided.or(answers.undecided.filter(|_| !answers.is_true()).map(|it| &slots[it]));
        }
        undecided.map_or(Ok(true), |slot| Err(self.incomparable(slot, row)))
    }

    fn add(&mut self, row: usize) -> Result<()> {
        if self.arrays.is_some() {
            self.matched.push(row);
            return Ok(());
        }
        for (slot, field) in self.binding.outputs.iter().zip(&mut self.rows.fields) {
            match (slot.cell(&self.parsed, row), slot.convert) {
                (None, _) => field.push(slot.constant.as_deref()),
                (Some(cell), None) => field.values.push(cell),
                (Some(cell), Some(kind)) if types::is_null(cell, kind) => {
                    self.has_met_null_word |= !cell.trim_ascii().is_empty();
                    field.push(None)
                }
                (Some(cell), Some(kind)) => {
                    if given::convert_for(
                        cell,
                        (kind, slot.spelling),
                        slot.kind,
                        &mut field.values.data,
                    )
                    .is_none()
                    {
                        let fault = types::not_of_kind(&slot.name, cell, kind);
                        return Err(advise(fault, cell, self.binding.is_csv));
                    }
                    field.values.close();
                }
            }
        }
        self.rows.keep(self.ids[row]);
        Ok(())
    }

    #[cold]
    fn incomparable(&self, slot: &Slot, row: usize) -> Fault {
        let cell = slot.cell(&self.parsed, row).or(slot.constant.as_deref()).unwrap_or_default();
        let what =
            format!("the --where compares `{:.100}` with a value of another kind", slot.name);
        let fault = match (slot.known(&self.parsed, row), slot.convert) {
            (Known::Unknown, Some(kind)) => types::not_of_kind(&slot.name, cell, kind),
            _ if matches!(
                slot.compare_as,
                ValueKind::Text | ValueKind::Untyped | ValueKind::Json
            ) =>
            {
                Fault::input(what).detail(types::holds(cell))
            }
            // Every row would fail.
            _ => return Fault::usage(what).detail(types::holds(cell)),
        };
        advise(fault, cell, self.binding.is_csv && slot.parsed.is_some())
    }
}

/// Whether any row can match, of some whose parsed fields have these `bounds`.
pub fn may_match(binding: &Binding, bounds: &dyn Fn(usize) -> Option<Bounds>) -> bool {
    // Where a policy hides rows, the bytes that a job's own filter saves would tell their bounds.
    let hides_rows = binding.conditions.iter().any(|it| it.condition.is_policy);
    binding.conditions.iter().filter(|it| it.condition.is_policy == hides_rows).all(|tested| {
        let known = |field, form| tested.slot(field, form).known_within(bounds);
        evaluate(tested.condition, &known).may_be_true
    })
}

/// Whether the app's own condition may hold for any of those rows.
pub fn may_be_needed(
    binding: &Binding,
    filter: &ScanFilter,
    bounds: &dyn Fn(usize) -> Option<Bounds>,
) -> bool {
    filter.may_match(|place, field| match binding.outputs[place].known_within(bounds) {
        Known::Within(bounds, _) => Known::Within(bounds, kind_of(field.kind)),
        Known::Cell(text, _) => Known::Cell(text, kind_of(field.kind)),
        other => other,
    })
}

impl Tested<'_> {
    fn slot(&self, field: usize, form: Form) -> &Slot {
        if form == Form::Stored { &self.stored[field] } else { &self.slots[field] }
    }
}

fn advise(fault: Fault, cell: &[u8], is_csv: bool) -> Fault {
    if is_csv && looks_null(cell) { fault.help(NULL) } else { fault }
}

impl Slot {
    pub fn is_as_parsed(&self) -> bool {
        self.parsed.is_some() && self.convert.is_none() && self.constant.is_none()
    }

    /// The parsed cell, unless it is null or the file has none.
    #[inline]
    fn cell<'a>(&self, parsed: &'a [Field], row: usize) -> Option<&'a [u8]> {
        let field = parsed[self.parsed?].view();
        Some(field.values.get(row)).filter(|cell| !cell.is_empty() || field.get(row).is_some())
    }

    #[inline]
    fn known<'a>(&'a self, parsed: &'a [Field], row: usize) -> Known<'a> {
        match (self.cell(parsed, row), self.convert) {
            (None, _) => self.known_constant(),
            (Some(cell), None | Some(ColumnKind::Text)) => {
                Known::cell(cell.into(), self.compare_as)
            }
            (Some(cell), Some(kind)) if types::is_null(cell, kind) => Known::Null,
            (Some(cell), Some(kind)) => {
                let mut converted = Vec::new();
                let valid = types::convert(cell, kind, self.spelling, &mut converted);
                valid.map_or(Known::Unknown, |()| Known::cell(converted.into(), self.compare_as))
            }
        }
    }

    fn known_within(&self, bounds: &dyn Fn(usize) -> Option<Bounds>) -> Known<'_> {
        let Some(index) = self.parsed else { return self.known_constant() };
        let bounds = self.is_as_parsed().then(|| bounds(index)).flatten();
        bounds.map_or(Known::Unknown, |bounds| Known::Within(bounds.into(), self.compare_as))
    }

    fn known_constant(&self) -> Known<'_> {
        self.constant.as_deref().map_or(Known::Null, |it| Known::cell(it.into(), self.compare_as))
    }
}
