//! How a number was written, so that its group's key can be written that way again.
//!
//! It is packed into a number, because the combiner is slower with values that own memory.

use std::borrow::Cow;

/// A byte for the number of decimals, a byte for a minus sign, then the text of the exponent.
pub type Spelling = u64;

/// The key is written as it is.
pub const SAME: Spelling = 0;

/// The key of `cell` and its spelling. A cell whose spelling does not fit is its own key.
#[inline]
pub fn split<'a>(cell: &'a str, key: Cow<'a, str>) -> (Cow<'a, str>, Spelling) {
    if key == cell {
        return (key, SAME);
    }
    let (mantissa, exponent) = cell.split_at(cell.find(['e', 'E']).unwrap_or(cell.len()));
    let decimals = mantissa.bytes().rev().position(|byte| byte == b'.').unwrap_or(0);
    let (Ok(decimals), ..=6) = (u8::try_from(decimals), exponent.len()) else {
        return (cell.into(), SAME);
    };
    let packed = exponent.bytes().rev().fold(0, |packed, byte| packed << 8 | u64::from(byte));
    let spelling = packed << 16 | u64::from(cell.starts_with('-')) << 8 | u64::from(decimals);
    match exponent.is_empty() || join(&key, spelling) == cell {
        true => (key, spelling),
        false => (cell.into(), SAME),
    }
}

/// The cell that [`split`] took apart.
pub fn join(key: &str, spelling: Spelling) -> Cow<'_, str> {
    if spelling == SAME {
        return key.into();
    }
    let [decimals, is_negative, exponent @ ..] = spelling.to_le_bytes();
    let exponent: String =
        exponent.into_iter().take_while(|&byte| byte != 0).map(char::from).collect();
    let unsigned = key.trim_start_matches('-');
    let mantissa = mantissa(unsigned, &exponent).unwrap_or_else(|| unsigned.to_owned());
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((&mantissa, ""));
    let (sign, point) =
        (if is_negative == 0 { "" } else { "-" }, if decimals == 0 { "" } else { "." });
    format!("{sign}{whole}{point}{fraction:0<width$}{exponent}", width = decimals.into()).into()
}

/// What stands before `exponent`, if there is one, to give the double `number`.
fn mantissa(number: &str, exponent: &str) -> Option<String> {
    let wanted: i32 = exponent.get(1..)?.parse().ok()?;
    let scientific = format!("{:e}", number.parse::<f64>().ok()?);
    let (digits, power) = scientific.split_once('e')?;
    Some(match power.parse::<i32>().ok()? - wanted {
        0 => digits.to_owned(),
        shift => format!("{digits}e{shift}").parse::<f64>().ok()?.to_string(),
    })
}
