//! The names of kinds, as `--type` and a catalog have them.

use super::number::DECIMAL_PRECISION;
use crate::job::{ColumnKind, Fault, Result};

/// The kind with this name, such as `integer` or `decimal(12,2)`.
pub fn parse_kind(name: &str) -> Result<ColumnKind> {
    let name = name.to_lowercase().replace(' ', "");
    let (word, arguments) = match name.strip_suffix(')').and_then(|it| it.split_once('(')) {
        Some((word, arguments)) => (word, arguments.split(',').collect()),
        None => (name.as_str(), Vec::new()),
    };
    let decimal = |precision: &str, scale: &str| {
        let (precision, scale) = (precision.parse().ok()?, scale.parse().ok()?);
        let valid = (1..=DECIMAL_PRECISION).contains(&precision) && scale <= precision;
        valid.then_some(ColumnKind::Decimal { precision, scale })
    };
    let timestamp = |digits: &str, utc| {
        let digits = digits.parse().ok().filter(|digits| matches!(digits, 3 | 6 | 9))?;
        Some(ColumnKind::Timestamp { digits, utc })
    };
    let kind = match (word, &arguments[..]) {
        ("text", []) => Some(ColumnKind::Text),
        ("bytes", []) => Some(ColumnKind::Bytes),
        ("boolean", []) => Some(ColumnKind::Boolean),
        ("integer", []) => Some(ColumnKind::Integer),
        ("unsigned", []) => Some(ColumnKind::Unsigned),
        ("float", []) => Some(ColumnKind::Float),
        ("date", []) => Some(ColumnKind::Date),
        ("json", []) => Some(ColumnKind::Json),
        ("decimal", [precision]) => decimal(precision, "0"),
        ("decimal", [precision, scale]) => decimal(precision, scale),
        ("timestamp", []) => timestamp("6", false),
        ("timestamp", ["utc"]) => timestamp("6", true),
        ("timestamp", [digits] | [digits, "false"]) => timestamp(digits, false),
        ("timestamp", [digits, "utc" | "true"]) => timestamp(digits, true),
        _ => None,
    };
    kind.ok_or_else(|| {
        Fault::usage(format!("`{name:.100}` is not a kind")).help(
            "the kinds are text, bytes, boolean, integer, unsigned, float, decimal(12,2) with up \
             to 38 digits, date, timestamp, timestamp(9,utc) with 3, 6 or 9 digits, and json",
        )
    })
}
