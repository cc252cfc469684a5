//! The statistics of one file, as a Delta log has them.

use crate::format::parquet::{ColumnSummary, Summary};
use crate::job::ColumnKind;
use crate::job::limits::DELTA_STATISTICS_COLUMNS;
use serde_json::{Value, json};

pub fn json(summary: &Summary) -> String {
    let mut all =
        json!({"numRecords": summary.rows, "minValues": {}, "maxValues": {}, "nullCount": {}});
    for column in summary.columns.iter().take(DELTA_STATISTICS_COLUMNS) {
        if let Some(nulls) = column.nulls {
            all["nullCount"][&column.name] = nulls.into();
        }
        if let Some([min, max]) = bounds(column) {
            all["minValues"][&column.name] = min;
            all["maxValues"][&column.name] = max;
        }
    }
    all.to_string()
}

/// Floats have none, since Parquet's leave NaN out, and nor do decimals, which readers may round.
fn bounds(column: &ColumnSummary) -> Option<[Value; 2]> {
    let all = column.extremes.as_ref()?;
    let (min, max) = (all.iter().min()?, all.iter().max()?);
    // Dates and times sort as their text does, if their years have four digits.
    let has_short_years = all.iter().all(|it| it.find('-') == Some(4) && !it.starts_with("0000"));
    match column.kind {
        ColumnKind::Integer => {
            let numbers = all.iter().map(|it| it.parse().ok()).collect::<Option<Vec<i64>>>()?;
            Some([numbers.iter().min()?, numbers.iter().max()?].map(|it| json!(it)))
        }
        ColumnKind::Text => Some([json!(min), json!(max)]),
        ColumnKind::Date if has_short_years => Some([json!(min), json!(max)]),
        ColumnKind::Timestamp { utc, .. } if has_short_years => {
            let zone = if utc { "Z" } else { "" };
            let time = |text: &str, millis: &str| {
                Some(json!(format!("{}T{}.{millis}{zone}", text.get(..10)?, text.get(11..19)?)))
            };
            Some([time(min, "000")?, time(max, "999")?])
        }
        _ => None,
    }
}
