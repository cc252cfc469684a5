//! What a Delta log says of the values in one file.

use super::schema::TableColumn;
use crate::job::{Bounds, ColumnKind, Spelling};
use crate::types;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::collections::HashMap;

/// By physical name. Numbers stay as they were written, so that none is rounded.
type ByColumn<'a> = HashMap<String, &'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Statistics<'a> {
    num_records: Option<u64>,
    #[serde(borrow)]
    min_values: ByColumn<'a>,
    #[serde(borrow)]
    max_values: ByColumn<'a>,
    #[serde(borrow)]
    null_count: ByColumn<'a>,
}

impl<'a> Statistics<'a> {
    /// Malformed ones say nothing.
    pub fn parse(json: &'a str) -> Statistics<'a> {
        serde_json::from_str(json).unwrap_or_default()
    }

    pub fn bounds(&self, column: &TableColumn) -> Option<Bounds> {
        let (name, kind) = (&column.physical_name, column.spec.kind);
        (kind != ColumnKind::Json).then_some(())?;
        let text = |values: &ByColumn| {
            let json = values.get(name).filter(|_| column.has_bounds)?.get();
            match kind {
                ColumnKind::Integer | ColumnKind::Float => {
                    json.parse::<f64>().is_ok().then(|| json.to_owned())
                }
                _ => serde_json::from_str::<String>(json).ok(),
            }
        };
        let cell = |text: String| {
            let mut cell = Vec::new();
            types::convert(text.as_bytes(), kind, Spelling::default(), &mut cell).map(|()| cell)
        };
        let nulls = self.null_count.get(name).and_then(|count| count.get().parse::<u64>().ok());
        Some(Bounds {
            min: text(&self.min_values).and_then(cell),
            max: text(&self.max_values).and_then(|max| rounded_up(max, kind)).and_then(cell),
            may_be_null: nulls != Some(0),
            may_have_value: nulls.is_none() || nulls != self.num_records,
        })
    }
}

/// Writers cut long text short, and times to the millisecond or the second.
fn rounded_up(mut max: String, kind: ColumnKind) -> Option<String> {
    const TO_SECONDS: usize = "2026-01-31T12:00:00".len();
    match kind {
        ColumnKind::Text => max.push(char::MAX),
        ColumnKind::Timestamp { .. } => {
            let (seconds, rest) = max.split_at_checked(TO_SECONDS)?;
            let zone = rest.trim_start_matches(|it: char| it == '.' || it.is_ascii_digit());
            max = format!("{seconds}.999999{zone}");
        }
        _ => {}
    }
    Some(max)
}
