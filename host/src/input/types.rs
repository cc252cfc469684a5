//! `--type`: the names of kinds, and turning a cell's text into one of them.

use super::number::{Exact, float};
use super::time;
use crate::format::read::names::loose;
use crate::format::write::{cell, json};
use crate::job::{ColumnKind, Fault, ReadOptions, Result, quoted};
use chrono::{NaiveTime, Timelike};
use std::collections::HashMap;
use std::io::Write;

/// The most digits that every reader of Parquet takes in a decimal.
const DECIMAL_PRECISION: u8 = 38;

/// The kinds that `--type` gives, by names that match as those of a file's fields do.
pub struct Types {
    exactly: HashMap<String, ColumnKind>,
    loosely: HashMap<String, ColumnKind>,
}

impl Types {
    pub fn of(options: &ReadOptions) -> Types {
        let loosely = options.types.iter().map(|(name, &kind)| (loose(name), kind)).collect();
        Types { exactly: options.types.clone().into_iter().collect(), loosely }
    }

    pub fn get(&self, field: &str) -> Option<ColumnKind> {
        if self.exactly.is_empty() {
            return None;
        }
        self.exactly.get(field).or_else(|| self.loosely.get(&loose(field))).copied()
    }
}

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

/// Whether a cell that is not null still holds no value of `kind`, as `""` holds no number.
pub fn is_blank(cell: &[u8], kind: ColumnKind) -> bool {
    !matches!(kind, ColumnKind::Text | ColumnKind::Bytes) && cell.trim_ascii().is_empty()
}

/// Appends `cell` in the one form that cells of `kind` have. `None` if it is not of that kind, or
/// would lose a digit.
pub fn convert(cell: &[u8], kind: ColumnKind, out: &mut Vec<u8>) -> Option<()> {
    let trimmed = cell.trim_ascii();
    match kind {
        ColumnKind::Text | ColumnKind::Bytes => out.extend_from_slice(cell),
        ColumnKind::Json => out.extend_from_slice(cell::is_json(trimmed).then_some(trimmed)?),
        ColumnKind::Boolean => write!(out, "{}", boolean(trimmed)?).ok()?,
        ColumnKind::Integer => whole::<i64>(trimmed, out)?,
        ColumnKind::Unsigned => whole::<u64>(trimmed, out)?,
        ColumnKind::Float => out.extend(zmij::Buffer::new().format(float(trimmed)?).bytes()),
        ColumnKind::Decimal { precision, scale } => {
            Exact::parse(trimmed)?.write(precision, scale, out)?
        }
        ColumnKind::Date | ColumnKind::Timestamp { .. }
            if matches!(trimmed, b"infinity" | b"-infinity") =>
        {
            out.extend_from_slice(trimmed)
        }
        ColumnKind::Date => {
            let midnight = time::parse(trimmed).filter(|it| it.time() == NaiveTime::MIN)?;
            write!(out, "{}", midnight.date()).ok()?
        }
        ColumnKind::Timestamp { digits, utc } => {
            let step = 10u32.pow(9 - u32::from(digits));
            let time = time::parse(trimmed).filter(|it| it.nanosecond() % step == 0)?;
            write!(out, "{}T{}{}", time.date(), time.time(), if utc { "Z" } else { "" }).ok()?
        }
    }
    Some(())
}

/// As [`convert`], for an app that reads the field as `wanted`.
pub fn convert_for(
    cell: &[u8],
    kind: ColumnKind,
    wanted: ColumnKind,
    out: &mut Vec<u8>,
) -> Option<()> {
    let start = out.len();
    convert(cell, kind, out)?;
    if (kind == ColumnKind::Json) != (wanted == ColumnKind::Json) {
        let value = out.split_off(start);
        match wanted {
            ColumnKind::Json => drop(json::value(&value, kind, out)?),
            _ => out.extend_from_slice(&cell::unquote(&value)),
        }
    }
    Some(())
}

pub fn boolean(text: &[u8]) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|it| text.eq_ignore_ascii_case(it.as_bytes()));
    let is_true = among(["true", "t", "yes", "y", "1"]);
    (is_true || among(["false", "f", "no", "n", "0"])).then_some(is_true)
}

/// pandas writes the integers of a column that has nulls as `7.0`.
fn whole<T: std::str::FromStr + itoa::Integer>(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let parse = |text: &[u8]| str::from_utf8(text).ok()?.parse::<T>().ok();
    let value = parse(text).or_else(|| {
        let mut digits = Vec::new();
        Exact::parse(text)?.write(DECIMAL_PRECISION, 0, &mut digits)?;
        parse(&digits)
    })?;
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
    Some(())
}

/// For a `cell` of `field` that [`convert`] refused.
#[cold]
pub fn not_of_kind(field: &str, cell: &[u8], kind: ColumnKind) -> Fault {
    let kind = match kind {
        ColumnKind::Text | ColumnKind::Bytes => "text".into(),
        ColumnKind::Boolean => "true or false".into(),
        ColumnKind::Integer => "a 64-bit integer".into(),
        ColumnKind::Unsigned => "an unsigned 64-bit integer".into(),
        ColumnKind::Float => "a number".into(),
        ColumnKind::Decimal { precision, scale } => format!("a decimal({precision},{scale})"),
        ColumnKind::Date => "a date such as 2026-01-31".into(),
        ColumnKind::Timestamp { digits, .. } => {
            format!("a timestamp such as 2026-01-31 12:00:00, with up to {digits} decimals")
        }
        ColumnKind::Json => "JSON".into(),
    };
    Fault::input(format!("the field `{field:.100}` is not {kind}")).detail(holds(cell))
}

/// The start of a cell, for a fault's detail.
pub fn holds(cell: &[u8]) -> String {
    format!("it holds {}", quoted(&String::from_utf8_lossy(&cell[..cell.len().min(100)])))
}

#[test]
fn each_kind_has_one_form_and_loses_nothing() {
    let cases = [
        ("integer", " 007 ", Some("7")),
        ("integer", "7.0", Some("7")),
        ("integer", "7.5", None),
        ("integer", "9223372036854775808", None),
        ("unsigned", "9223372036854775808", Some("9223372036854775808")),
        ("unsigned", "-1", None),
        ("float", "1", Some("1.0")),
        ("float", "nan", Some("NaN")),
        ("float", "1,5", None),
        ("Decimal(4, 2)", "1.5", Some("1.50")),
        ("decimal(4,2)", "1.505", None),
        ("boolean", "TRUE", Some("true")),
        ("date", "2026-1-2", Some("2026-01-02")),
        ("date", "2026-01-02 10:00", None),
        ("timestamp", "2026-01-02 10:00:00.5", Some("2026-01-02T10:00:00.500")),
        ("timestamp(3,utc)", "2026-01-02T10:00:00+02:00", Some("2026-01-02T08:00:00Z")),
        ("timestamp(3)", "2026-01-02 10:00:00.0001", None),
        ("json", "{", None),
    ];
    for (kind, cell, expected) in cases {
        let mut out = Vec::new();
        let converted = convert(cell.as_bytes(), parse_kind(kind).unwrap(), &mut out);
        assert_eq!(converted.map(|()| &out[..]), expected.map(str::as_bytes), "{cell} as {kind}");
    }
}
