//! Comparing every value of an array with one value.

use super::scalar::Scalar;
use super::values::{Leaf, Stored};
use crate::job::ColumnType;
use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use std::cmp::Ordering;

/// For each row, whether its value stands to the first of `one` in the `wanted` order. The bit of a
/// null means nothing. NaN equals itself and is above every other number. `None` for the types that
/// are compared only as text.
pub fn compare(
    array: &ArrayRef,
    wanted: Ordering,
    one: &ArrayRef,
    of: &ColumnType,
) -> Option<BooleanBuffer> {
    fn each<T>(values: &[T], holds: impl Fn(&T) -> bool) -> BooleanBuffer {
        BooleanBuffer::collect_bool(values.len(), |row| holds(&values[row]))
    }
    fn ordered<T: Ord>(values: &[T], wanted: Ordering, one: T) -> BooleanBuffer {
        each(values, |value| value.cmp(&one) == wanted)
    }
    let scalar = Scalar::of_type(of);
    if matches!(scalar, Scalar::Json | Scalar::Integer { bits: 32.., signed: false }) {
        return None;
    }
    Some(match (Leaf::new(array, scalar).stored, Leaf::new(one, scalar).stored) {
        (Stored::Int32(it), Stored::Int32(one)) => ordered(it.values(), wanted, one.value(0)),
        (Stored::Int64(it), Stored::Int64(one)) => ordered(it.values(), wanted, one.value(0)),
        (Stored::Int128(it), Stored::Int128(one)) => ordered(it.values(), wanted, one.value(0)),
        (Stored::Double(it), Stored::Double(one)) => {
            let one = one.value(0);
            let order =
                |value: &f64| value.partial_cmp(&one).unwrap_or(value.is_nan().cmp(&one.is_nan()));
            each(it.values(), |value| order(value) == wanted)
        }
        (Stored::Boolean(it), Stored::Boolean(one)) => {
            BooleanBuffer::collect_bool(it.len(), |row| it.value(row).cmp(&one.value(0)) == wanted)
        }
        (Stored::Packed(it), Stored::Packed(one)) => {
            let one = one.value(0);
            BooleanBuffer::collect_bool(array.len(), |row| it.value(row).cmp(one) == wanted)
        }
        (Stored::Coded(keys, entries), Stored::Packed(one)) => {
            let holds =
                |entry: Option<&[u8]>| entry.is_some_and(|it| it.cmp(one.value(0)) == wanted);
            let holds: Vec<_> = entries.iter().map(holds).collect();
            each(keys.values(), |&key| holds.get(key as usize) == Some(&true))
        }
        _ => return None,
    })
}
