//! What a footer says of the values in a row group.

use super::groups::Chunk;
use super::schema::{Node, Shape};
use crate::format::columns::scalar::{self, Scalar};
use crate::job::{Bounds, ColumnKind};
use parquet::basic::Type as Physical;

/// The bounds of `column` in a group of `rows` rows, for a field that reads it as `wanted`.
pub fn bounds(column: &Node, wanted: ColumnKind, chunks: &[Chunk], rows: u64) -> Option<Bounds> {
    use ColumnKind::*;
    // A stored JSON `null` is read as a null, but is not counted as one.
    let scalar = column.scalar().filter(|scalar| scalar.kind() != Json)?;
    let chunk = &chunks[column.leaves.start];
    let is_number = |kind| matches!(kind, Integer | Unsigned | Float | Decimal { .. });
    let has_same_order = match (scalar.kind(), wanted) {
        (Timestamp { .. }, Timestamp { .. }) => true,
        (stored, _) => stored == wanted || is_number(stored) && is_number(wanted),
    };
    let [min, max] = if has_same_order { range(scalar, chunk) } else { [None, None] };
    let nulls = chunk.statistics.nulls;
    // A field is also null where a struct above it is, which a writer's count may leave out.
    let may_be_null = nulls != Some(0) || matches!(column.shape, Shape::Field(_));
    Some(Bounds { min, max, may_be_null, may_have_value: nulls != Some(rows) })
}

/// The text of the least and the greatest value, where the footer has them in the values' own order.
pub fn range(scalar: Scalar, chunk: &Chunk) -> [Option<Vec<u8>>; 2] {
    let Chunk { statistics, physical, .. } = chunk;
    let is_signed = matches!(physical, Some(Physical::INT32 | Physical::INT64))
        && !matches!(scalar, Scalar::Integer { signed: false, .. });
    let range = match statistics.range {
        [None, None] if is_signed => statistics.signed_range,
        range => range,
    };
    let range = range.map(|value| text(scalar, (*physical)?, value?));
    // Writers that let a NaN in may have got the other end wrong too.
    let is_float = scalar.kind() == ColumnKind::Float;
    if is_float && range.iter().flatten().any(|text| text == b"NaN") { [None, None] } else { range }
}

fn text(scalar: Scalar, physical: Physical, value: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    let out = &mut text;
    match (scalar, physical) {
        (Scalar::Time { .. }, _) => None,
        (_, Physical::BOOLEAN) => {
            scalar::put(if value.first()? & 1 == 1 { "true" } else { "false" }, out)
        }
        (_, Physical::INT32) => scalar.write_i32(i32::from_le_bytes(value.try_into().ok()?), out),
        (_, Physical::INT64) => scalar.write_i64(i64::from_le_bytes(value.try_into().ok()?), out),
        (_, Physical::FLOAT) => scalar.write_f32(f32::from_le_bytes(value.try_into().ok()?), out),
        (_, Physical::DOUBLE) => {
            scalar::write_float(f64::from_le_bytes(value.try_into().ok()?), out)
        }
        (Scalar::Text | Scalar::Bytes, Physical::BYTE_ARRAY) => scalar.write_bytes(value, out),
        // Writers disagree on the order of INT96, and some got that of decimals in bytes wrong.
        _ => None,
    }?;
    Some(text)
}
