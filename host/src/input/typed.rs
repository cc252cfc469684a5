//! Cells of text as typed batches, for an app that calls `next-batch`.
//!
//! This lies above `--where` and the policy, so only the rows that the app is to see are cast.

use super::types;
use crate::format::columns;
use crate::job::TypedRows;
use crate::job::{Batch, ColumnKind, ColumnSpec, ColumnType, Fault, Field, Found, Ids, Records};
use arrow_array::ArrayRef;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub struct Typing<'a> {
    fields: &'a [ColumnSpec],
    types: Arc<[ColumnType]>,
    /// What is left of the last batch: its bad rows, and then its other rows.
    waiting: VecDeque<Found>,
}

impl<'a> Typing<'a> {
    pub fn new(fields: &'a [ColumnSpec]) -> Self {
        let types = fields.iter().map(ColumnSpec::column_type).collect();
        Typing { fields, types, waiting: VecDeque::new() }
    }

    pub fn take_waiting(&mut self) -> Option<Found> {
        self.waiting.pop_front()
    }

    /// The first of what `found` becomes. Parquet's batches are mostly typed already.
    pub fn apply(&mut self, found: Found) -> Found {
        let Found::Batch(Batch { records: Records::Rows(cells), origin: Some(mut origin) }) = found
        else {
            return found;
        };
        let Ids::Listed(ids) = &mut origin.ids else { unreachable!("parsers list their ids") };
        let mut bad = BTreeMap::new();
        let columns =
            cells.into_iter().zip(self.fields).map(|(it, field)| cast(it, field, &mut bad));
        let (rows, columns) = (ids.len(), columns.collect());
        let mut typed = TypedRows { rows, columns, types: self.types.clone() };
        if !bad.is_empty() {
            let good: Vec<_> = (0..rows).filter(|row| !bad.contains_key(row)).collect();
            self.waiting
                .extend(bad.into_iter().map(|(row, fault)| Found::Bad { id: ids[row], fault }));
            *ids = good.iter().map(|&row| ids[row]).collect();
            typed = typed.pick(&good);
        }
        let batch = Batch { records: Records::Typed(typed), origin: Some(origin) };
        self.waiting.extend((batch.count() > 0).then_some(Found::Batch(batch)));
        self.take_waiting().expect("a batch has a row")
    }
}

/// A cell that is not of the field's type becomes a null, and its row is added to `bad`.
fn cast(cells: Field, field: &ColumnSpec, bad: &mut BTreeMap<usize, Fault>) -> ArrayRef {
    let of = &field.column_type();
    let mut only_fitting = |cells: &Field, put: &dyn Fn(&[u8], &mut Vec<u8>) -> Option<()>| {
        let (mut fitting, mut text) = (Field::default(), Vec::new());
        for row in 0..cells.values.len() {
            text.clear();
            let cell = cells.view().get(row).filter(|cell| !types::is_blank(cell, field.kind));
            let fits = cell.is_some_and(|cell| put(cell, &mut text).is_some());
            if let Some(cell) = cell.filter(|_| !fits) {
                bad.entry(row).or_insert_with(|| types::not_of_kind(&field.name, cell, field.kind));
            }
            fitting.push(fits.then_some(&text[..]));
        }
        fitting
    };
    let plain = match field.kind {
        ColumnKind::Text | ColumnKind::Bytes | ColumnKind::Json => cells,
        kind => only_fitting(&cells, &|cell, out| types::convert(cell, kind, out)),
    };
    columns::parse(plain, of).unwrap_or_else(|cells| {
        let put =
            |cell: &[u8], out: &mut Vec<u8>| columns::can_parse(cell, of).then(|| out.extend(cell));
        columns::parse(only_fitting(&cells, &put), of).ok().expect("each cell was checked")
    })
}
