//! Parquet's rows as arrays, for an app that takes typed batches.

use super::binding::{Binding, Slot, Tested};
use crate::format::columns::{self, Values};
use crate::format::parquet::Form;
use crate::input::filter::matching_rows;
use crate::input::locate::MapInput;
use crate::job::limits::RECORD_BYTES;
use crate::job::{Column, ColumnKind, ColumnSpec, ColumnType, Field, Result, TypedRows};
use crate::types;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, new_null_array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use std::sync::Arc;

/// The form in which a Parquet file with these `columns` is to give the app's `fields`. They come as
/// text if `--type` converts one, or if one has no type because a policy is to hide a part of it.
pub fn choose_form(
    input: MapInput,
    fields: &[ColumnSpec],
    columns: &[ColumnSpec],
    binding: &mut Binding,
) -> Form {
    let are_as_stored = binding.outputs.iter().all(|it| it.parsed.is_none() || it.is_as_parsed());
    if !(input.source.takes_batches()
        && are_as_stored
        && fields.iter().all(|it| it.exact.is_some()))
    {
        return Form::Cells;
    }
    // Arrays are cast before the policy is tested, so a value that failed would tell of a hidden row.
    let may_fail = |at: usize| {
        !holds_all(&binding.parsed[at].column_type(), &columns[binding.columns[at]].column_type())
    };
    if binding.conditions.iter().any(|it| it.condition.is_policy)
        && binding.outputs.iter().filter_map(|slot| slot.parsed).any(may_fail)
    {
        return Form::Cells;
    }
    // A condition compares a float32 by its own digits, which it would lose as a double.
    for (field, &column) in binding.parsed.iter_mut().zip(&binding.columns) {
        if field.exact.is_none() && columns[column].exact == Some(ColumnType::Float32) {
            field.exact = Some(ColumnType::Float32);
        }
    }
    if input.options.policy.is_some() { Form::Arrays } else { Form::Dictionaries }
}

/// Whether it is plain that every value of the type `stored` is one of `wanted`.
fn holds_all(wanted: &ColumnType, stored: &ColumnType) -> bool {
    use ColumnKind::Decimal;
    match (wanted, stored) {
        (_, ColumnType::Null) => true,
        (
            ColumnType::Kind(Decimal { precision, scale }),
            ColumnType::Kind(Decimal { precision: own, scale: same }),
        ) => scale == same && precision >= own,
        _ => *wanted == stored.in_batches() || *wanted == ColumnType::Kind(stored.kind()),
    }
}

/// The places of the `parsed` rows that match, if that can be told from the arrays themselves.
pub fn matching_places(binding: &Binding, parsed: &TypedRows) -> Option<Vec<usize>> {
    let mut matches = binding.doubled.is_empty().then(|| BooleanBuffer::new_set(parsed.rows))?;
    for Tested { condition, slots, stored } in &binding.conditions {
        let array = |slot: &Slot| {
            let index = slot.parsed.filter(|_| slot.is_as_parsed())?;
            Some((&parsed.columns[index], &parsed.types[index]))
        };
        let arrays: Vec<_> = slots.iter().map(array).collect::<Option<_>>()?;
        let is_as_stored = stored.iter().zip(slots).all(|(a, b)| a.compare_as == b.compare_as);
        matches =
            &matches & &is_as_stored.then(|| matching_rows(condition, &arrays, parsed.rows))??;
    }
    Some(matches.set_indices().collect())
}

/// A cell for each row of those parsed fields that are tested, and none for the others.
pub fn tested_cells(binding: &Binding, parsed: &TypedRows) -> Vec<Field> {
    let slots = binding.conditions.iter().flat_map(|it| it.slots.iter().chain(&it.stored));
    let tested =
        slots.filter_map(|slot| slot.parsed).chain(binding.doubled.iter().map(|it| it.parsed));
    let mut cells = vec![Field::default(); parsed.columns.len()];
    for index in tested {
        if cells[index].values.len() == 0 {
            cells[index] = text_of(&parsed.columns[index], &parsed.types[index]);
        }
    }
    cells
}

/// A value that has no text, such as a date past the year 262,000, compares with nothing.
pub fn text_of(array: &ArrayRef, of: &ColumnType) -> Field {
    let (values, mut cells) = (Values::of(array, of), Field::default());
    if values.append(0..array.len(), of.kind(), RECORD_BYTES, &mut cells).is_err() {
        cells.truncate(0);
        for row in 0..array.len() {
            let room = RECORD_BYTES.saturating_sub(cells.values.data.len());
            if values.append(row..row + 1, of.kind(), room, &mut cells).is_err() {
                cells.truncate(row);
                cells.push(Some(b"(out of range)"));
            }
        }
    }
    cells
}

/// The app's fields, of the `types`, in those `parsed` rows that are at these `places`.
pub fn outputs(
    binding: &Binding,
    types: &Arc<[ColumnType]>,
    parsed: &TypedRows,
    places: Option<&[usize]>,
) -> Result<TypedRows> {
    let own = binding.outputs.iter().filter_map(|slot| slot.parsed);
    let columns = own.map(|index| parsed.columns[index].clone()).collect();
    let own = TypedRows { columns, ..parsed.clone() };
    let TypedRows { rows, columns, .. } = places.map_or_else(|| own.clone(), |it| own.pick(it));
    let mut own = columns.into_iter();
    let columns = binding.outputs.iter().zip(&**types).map(|(slot, of)| {
        match (slot.parsed, &slot.constant) {
            (Some(_), _) => Ok(own.next().expect("one for each such slot")),
            (None, None) => Ok(new_null_array(&of.arrow_type(), rows)),
            (None, Some(cell)) => repeated(cell, of, rows).ok_or_else(|| {
                types::not_of_kind(&slot.name, cell, of.kind())
                    .help("its folder gives it that value")
            }),
        }
    });
    Ok(TypedRows { rows, columns: columns.collect::<Result<_>>()?, types: types.clone() })
}

fn repeated(cell: &[u8], of: &ColumnType, rows: usize) -> Option<ArrayRef> {
    let one = Field { values: Column::from_iter([cell]), nulls: Vec::new() };
    let (one, zeros) = (columns::parse(one, of).ok()?, Int32Array::from(vec![0; rows]));
    match one.data_type() {
        DataType::Utf8 | DataType::Binary => Some(Arc::new(DictionaryArray::new(zeros, one))),
        _ => arrow_select::take::take(&one, &zeros, None).ok(),
    }
}
