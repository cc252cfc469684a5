//! The size of a file's columns, by its footer alone.

use super::footer::Footer;
use super::groups::Chunk;
use super::schema::{self, Node};
use super::source::Source;
use crate::format::columns::scalar::Scalar;
use crate::format::read::names::Names;
use crate::job::{ColumnStatistics, Files, InputFile, Result, TableStatistics};
use parquet::basic::Type as Physical;
use std::sync::Arc;

/// What a string or a nested value takes beside its bytes.
const OFFSET_BYTES: f32 = 4.0;

/// A field that the file lacks takes nothing.
pub fn estimate(
    files: &Arc<dyn Files>,
    file: &InputFile,
    fields: &[String],
) -> Result<TableStatistics> {
    let source = Source::new(files, file, 0);
    source.decoding(|| {
        let mut all = TableStatistics::of_nothing(fields.len());
        let Some(Footer { columns, mut groups, .. }) = Footer::read(&source)? else {
            return Ok(all);
        };
        let names = Names::new(columns.iter().map(|column| &column.name));
        let paths = schema::paths(&columns, fields.iter().map(String::as_str));
        let find = |name: &String| match names.find(name) {
            Ok(Some(place)) => Some(&columns[place]),
            _ => paths.get(name.as_str()),
        };
        let wanted: Vec<_> = fields.iter().map(find).collect();
        while let Some(group) = groups.next()? {
            let (chunks, rows) = (group.chunks()?, group.row_count());
            let of = |column: &Option<&Node>| column.map(|it| of_column(it, &chunks, rows));
            let columns = wanted.iter().map(|column| of(column).unwrap_or_default()).collect();
            all.add(&TableStatistics { rows, stored_bytes: 0, columns });
        }
        Ok(all)
    })
}

fn of_column(column: &Node, chunks: &[Chunk], rows: u64) -> ColumnStatistics {
    let chunks = &chunks[column.leaves.clone()];
    let unpacked = chunks.iter().map(|it| it.unpacked_bytes as f32).sum::<f32>() / rows as f32;
    let scalar = column.scalar();
    let width = scalar.and_then(|it| it.column_type().in_batches().arrow_type().primitive_width());
    ColumnStatistics {
        bytes: width.map_or(OFFSET_BYTES + unpacked, |width| width as f32),
        range: scalar.and_then(|scalar| range(scalar, &chunks[0])),
    }
}

fn range(scalar: Scalar, chunk: &Chunk) -> Option<(f64, f64)> {
    let is_unsigned = matches!(scalar, Scalar::Integer { signed: false, .. });
    let number = |bytes: &[u8]| {
        let stored = match (chunk.physical?, is_unsigned) {
            (Physical::INT32, false) => i32::from_le_bytes(bytes.try_into().ok()?).into(),
            (Physical::INT32, true) => u32::from_le_bytes(bytes.try_into().ok()?).into(),
            (Physical::INT64, false) => i64::from_le_bytes(bytes.try_into().ok()?) as f64,
            (Physical::INT64, true) => u64::from_le_bytes(bytes.try_into().ok()?) as f64,
            (Physical::FLOAT, _) => f32::from_le_bytes(bytes.try_into().ok()?).into(),
            (Physical::DOUBLE, _) => f64::from_le_bytes(bytes.try_into().ok()?),
            _ => return None,
        };
        let scale = if let Scalar::Decimal { scale, .. } = scalar { scale } else { 0 };
        Some(stored / 10f64.powi(scale as i32)).filter(|number| number.is_finite())
    };
    let [least, greatest] = match chunk.statistics.range {
        [None, None] if !is_unsigned => chunk.statistics.signed_range,
        range => range,
    };
    Some((number(least?)?, number(greatest?)?))
}
