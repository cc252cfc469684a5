//! Making sense of the cells that an app wrote. None of them is trusted to be of its kind.

use crate::job::{Cells, ColumnKind, ColumnSpec, ErrorKind, Fault, quoted};
use serde::de::IgnoredAny;
use std::borrow::Cow;

/// The characters of a cell that a message shows.
const SHOWN: usize = 100;

/// The cell in `row`, unless it is null. Pairs cannot mark nulls, so an empty cell is one too,
/// in the kinds that have no empty value.
#[inline]
pub fn present<'a>(field: &Cells<'a>, row: usize, kind: ColumnKind) -> Option<&'a [u8]> {
    let can_be_empty = matches!(kind, ColumnKind::Text | ColumnKind::Bytes);
    field.get(row).filter(|cell| can_be_empty || !cell.is_empty())
}

/// As [`present`], for the formats that have no types: a JSON string loses its quotes.
#[inline]
pub fn bare<'a>(field: &Cells<'a>, row: usize, kind: ColumnKind) -> Option<Cow<'a, [u8]>> {
    match (kind, present(field, row, kind)?) {
        (ColumnKind::Json, b"null") => None,
        (ColumnKind::Json, cell @ [b'"', ..]) => Some(unquote(cell)),
        (_, cell) => Some(cell.into()),
    }
}

/// The text of a JSON string; any other JSON as it is.
pub fn unquote(cell: &[u8]) -> Cow<'_, [u8]> {
    match cell {
        [b'"', text @ .., b'"'] if memchr::memchr2(b'\\', b'"', text).is_none() => text.into(),
        _ => serde_json::from_slice::<String>(cell).map_or(cell.into(), |s| s.into_bytes().into()),
    }
}

#[inline]
pub fn text(cell: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(cell).ok()
}

#[inline]
pub fn is_text(cell: &[u8]) -> bool {
    cell.is_ascii() || text(cell).is_some()
}

pub fn boolean(cell: &[u8]) -> Option<bool> {
    text(cell)?.parse().ok()
}

pub fn is_json(cell: &[u8]) -> bool {
    text(cell).is_some_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
}

/// Whether `cell` is one of the floats that have no digits.
pub fn is_non_finite(cell: &[u8]) -> bool {
    let word = split_sign(cell).1;
    [&b"nan"[..], b"inf", b"infinity"].iter().any(|name| word.eq_ignore_ascii_case(name))
}

/// A number in decimal, of any size.
pub struct Number<'a> {
    pub negative: bool,
    /// Without leading zeros, so it may be empty.
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    /// Empty, or all from the `e` on.
    pub exponent: &'a [u8],
}

impl<'a> Number<'a> {
    pub fn parse(cell: &'a [u8]) -> Option<Self> {
        let (negative, rest) = split_sign(cell);
        let (whole, rest) = split_digits(rest);
        let (fraction, exponent) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        let ends_well = match exponent {
            [] => true,
            [b'e' | b'E', power @ ..] => matches!(split_digits(split_sign(power).1), ([_, ..], [])),
            _ => false,
        };
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        let whole = &whole[whole.iter().take_while(|&&digit| digit == b'0').count()..];
        (ends_well && has_digits).then_some(Number { negative, whole, fraction, exponent })
    }

    /// The number times `10^scale`, if that is whole and has at most `precision` (up to 38) digits.
    pub fn scaled(&self, precision: u8, scale: u8) -> Option<i128> {
        let scale = usize::from(scale);
        let (kept, dropped) = self.fraction.split_at(self.fraction.len().min(scale));
        let exact = self.exponent.is_empty() && dropped.iter().all(|&digit| digit == b'0');
        (exact && self.whole.len() + scale <= precision.into()).then(|| {
            let digits = self.whole.iter().chain(kept);
            let value = digits.fold(0, |value, digit| value * 10 + i128::from(digit - b'0'));
            value * 10i128.pow((scale - kept.len()) as u32) * if self.negative { -1 } else { 1 }
        })
    }
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// The start of `cell` in quotes, for a message.
pub fn shown(cell: &[u8]) -> String {
    let start = String::from_utf8_lossy(&cell[..cell.len().min(4 * SHOWN)]);
    quoted(&start.chars().take(SHOWN).collect::<String>())
}

#[cold]
pub fn not_of_kind(column: &ColumnSpec, cell: &[u8]) -> Fault {
    let kind = match column.kind {
        ColumnKind::Text | ColumnKind::Bytes => "UTF-8 text".into(),
        ColumnKind::Boolean => "`true` or `false`".into(),
        ColumnKind::Integer => "a 64-bit integer".into(),
        ColumnKind::Unsigned => "an unsigned 64-bit integer".into(),
        ColumnKind::Float => "a number".into(),
        ColumnKind::Decimal { precision, scale } => format!("a decimal({precision}, {scale})"),
        ColumnKind::Date => "a date".into(),
        ColumnKind::Timestamp { .. } => "a timestamp that the column can hold".into(),
        ColumnKind::Json => "JSON".into(),
    };
    Fault::new(ErrorKind::Protocol, format!("the app wrote a cell that is not {kind}"))
        .detail(format!("column {} holds {}", quoted(&column.name), shown(cell)))
        .help("if the app copies that column, see whether its type differs between the input files")
}
