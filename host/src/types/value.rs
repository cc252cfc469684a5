//! Reading one cell as a type.

use super::evidence::shown;
use super::number::{DECIMAL_PRECISION, Number, float, is_non_finite, respell, write_scaled};
use super::time::{Written, ticks};
use super::words::{boolean, is_null_word, true_or_false};
use crate::job::{ColumnKind, DecimalMark, Fault, Spelling, quoted};
use chrono::{DateTime, NaiveDate, NaiveTime};
use serde::de::IgnoredAny;
use std::io::Write;

/// What Parquet holds for `infinity`, as DuckDB and PostgreSQL write it. `-infinity` is the negative.
const LAST_DAY: i128 = i32::MAX as i128;
const LAST_TICK: i128 = i64::MAX as i128;

/// A cell's value, in the unit that Arrow has for its kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A boolean, a number less its point, or days or ticks since 1970.
    Whole(i128),
    Float(f64),
}

/// How the cells of a boolean, a number, a date or a timestamp are read.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub kind: ColumnKind,
    pub spelling: Spelling,
    /// The kind is a guess, so a cell that would have led to another does not fit: `007`, `7.0`, `t`.
    pub is_guess: bool,
}

impl Scalar {
    /// `text` has no blanks around it. `None` if it is not of the kind, or would lose a digit.
    pub fn read(&self, text: &[u8], spare: &mut Vec<u8>) -> Option<Value> {
        match self.kind {
            ColumnKind::Boolean if self.is_guess => Some(Value::Whole(true_or_false(text)?.into())),
            ColumnKind::Boolean => Some(Value::Whole(boolean(text)?.into())),
            ColumnKind::Date | ColumnKind::Timestamp { .. } => self.moment(text).map(Value::Whole),
            ColumnKind::Float if is_non_finite(text) => float(text).map(Value::Float),
            _ => match self.spelling.decimal {
                None => self.number(Number::parse(text)?),
                Some(mark) => self.number(respell(text, mark, spare)?),
            },
        }
    }

    fn number(&self, number: Number) -> Option<Value> {
        let whole = || {
            number.scaled(DECIMAL_PRECISION, 0).filter(|_| !self.is_guess || number.is_integer())
        };
        Some(Value::Whole(match self.kind {
            _ if self.is_guess && number.is_code() => return None,
            ColumnKind::Float if self.is_guess => return number.as_float().map(Value::Float),
            ColumnKind::Float => return number.nearest_float().map(Value::Float),
            // pandas writes the integers of a column that has nulls as `7.0`.
            ColumnKind::Integer => whole().filter(|&it| i64::try_from(it).is_ok())?,
            ColumnKind::Unsigned => whole().filter(|&it| u64::try_from(it).is_ok())?,
            ColumnKind::Decimal { scale, .. }
                if self.is_guess && number.places().1 > scale.into() =>
            {
                return None;
            }
            ColumnKind::Decimal { precision, scale } => number.scaled(precision, scale)?,
            _ => return None,
        }))
    }

    fn moment(&self, text: &[u8]) -> Option<i128> {
        let last = if self.kind == ColumnKind::Date { LAST_DAY } else { LAST_TICK };
        let written = match text {
            b"infinity" if !self.is_guess => return Some(last),
            b"-infinity" if !self.is_guess => return Some(-last),
            _ => Written::parse(text).filter(|it| !self.is_guess || it.is_usual())?,
        };
        let moment = written.in_utc(self.spelling.date_order)?;
        match self.kind {
            ColumnKind::Timestamp { digits, utc } => {
                (!self.is_guess || utc == written.offset.is_some()).then_some(())?;
                ticks(moment, digits).map(i128::from)
            }
            _ if self.is_guess && written.time.is_some() => None,
            _ => (moment.time() == NaiveTime::MIN).then(|| moment.date().to_epoch_days().into()),
        }
    }

    /// Appends the one form that cells of its kind have.
    pub fn write(&self, value: Value, out: &mut Vec<u8>) {
        let whole = match value {
            Value::Float(float) => return out.extend(zmij::Buffer::new().format(float).bytes()),
            Value::Whole(whole) => whole,
        };
        let written = match self.kind {
            ColumnKind::Boolean => write!(out, "{}", whole != 0),
            ColumnKind::Decimal { scale, .. } => return write_scaled(whole, scale, out),
            ColumnKind::Date => {
                match NaiveDate::from_epoch_days(whole as i32).filter(|_| whole.abs() < LAST_DAY) {
                    Some(date) => write!(out, "{date}"),
                    None => write!(out, "{}infinity", if whole < 0 { "-" } else { "" }),
                }
            }
            ColumnKind::Timestamp { digits, utc } => {
                let unit = 10i128.pow(digits.into());
                let nanos = whole.rem_euclid(unit) * (1_000_000_000 / unit);
                let moment = DateTime::from_timestamp(whole.div_euclid(unit) as i64, nanos as u32);
                match moment.filter(|_| whole.abs() < LAST_TICK) {
                    Some(it) => write!(
                        out,
                        "{}T{}{}",
                        it.date_naive(),
                        it.time(),
                        if utc { "Z" } else { "" }
                    ),
                    None => write!(out, "{}infinity", if whole < 0 { "-" } else { "" }),
                }
            }
            _ => return write_scaled(whole, 0, out),
        };
        written.expect("a vector takes any bytes");
    }
}

/// Whether a cell that is not null still holds no value of `kind`, as `""` and `NA` hold no number.
pub fn is_null(cell: &[u8], kind: ColumnKind) -> bool {
    let text = cell.trim_ascii();
    match kind {
        ColumnKind::Text | ColumnKind::Bytes => false,
        ColumnKind::Json => text.is_empty(),
        _ => text.is_empty() || is_null_word(text),
    }
}

/// Appends `cell` in the one form that cells of `kind` have. `None` if it is not of that kind, or
/// would lose a digit.
pub fn convert(cell: &[u8], kind: ColumnKind, spelling: Spelling, out: &mut Vec<u8>) -> Option<()> {
    let text = cell.trim_ascii();
    match kind {
        ColumnKind::Text | ColumnKind::Bytes => out.extend_from_slice(cell),
        ColumnKind::Json => {
            serde_json::from_str::<IgnoredAny>(str::from_utf8(text).ok()?).ok()?;
            out.extend_from_slice(text);
        }
        _ => {
            let scalar = Scalar { kind, spelling, is_guess: false };
            scalar.write(scalar.read(text, &mut Vec::new())?, out);
        }
    }
    Some(())
}

/// For a `cell` of `field` that [`convert`] refused.
#[cold]
pub fn not_of_kind(field: &str, cell: &[u8], kind: ColumnKind) -> Fault {
    let wanted = kind.in_words();
    let fault =
        Fault::input(format!("the field `{field:.100}` is not {wanted}")).detail(holds(cell));
    let fits = |spelling| convert(cell, kind, spelling, &mut Vec::new()).is_some();
    let with_mark = |mark| fits(Spelling { decimal: Some(mark), date_order: None });
    let with_order = |order| fits(Spelling { decimal: None, date_order: Some(order) });
    if [DecimalMark::Point, DecimalMark::Comma].into_iter().any(with_mark) {
        fault.help("say how numbers are written, with --decimal point or --decimal comma")
    } else if super::time::ORDERS.into_iter().any(with_order) {
        fault.help("say how dates are written, with --date-order dmy, mdy or ymd")
    } else {
        fault
    }
}

/// The start of a cell, for a fault's detail.
pub fn holds(cell: &[u8]) -> String {
    format!("it holds {}", quoted(&shown(cell)))
}
