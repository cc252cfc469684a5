//! Decimals as their digits, in an `i128`, and a scale: how many of them are after the point.

use datafusion::arrow::datatypes::DataType;

pub const DIGITS: u8 = 38;

/// `power` is at most `DIGITS`.
pub fn ten_to(power: u32) -> i128 {
    10_i128.pow(power)
}

pub fn fits(digits: i128) -> bool {
    digits.unsigned_abs() < const { 10_u128.pow(DIGITS as u32) }
}

pub fn scale(data_type: &DataType) -> i8 {
    if let DataType::Decimal128(_, scale) = data_type { *scale } else { 0 }
}

/// Much faster than a cast for the usual, small numbers.
pub fn to_float(digits: i128) -> f64 {
    i64::try_from(digits).map_or_else(|_| digits as f64, |small| small as f64)
}

/// Moves the point `by` places to the right. A half is rounded away from zero.
pub fn shift(digits: i128, by: i32) -> Option<i128> {
    if by == 0 {
        return Some(digits);
    }
    let factor = 10_i128.checked_pow(by.unsigned_abs());
    match factor {
        _ if digits == 0 => Some(0),
        _ if by >= 0 => digits.checked_mul(factor?),
        None => Some(0),
        Some(factor) => {
            let away = (digits % factor).abs() >= factor / 2;
            Some(digits / factor + if away { digits.signum() } else { 0 })
        }
    }
}

/// The digits and scale of a number such as `-1.50` or `2e9`. The scale may be negative.
/// Digits after the point that do not fit are left out.
pub fn parse(text: &str) -> Option<(i128, i32)> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all = || whole.bytes().chain(fraction.bytes());
    if all().next().is_none() || !all().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let append = |digits: i128, byte: u8| {
        // `checked_mul` of 128 bits is slow in WebAssembly.
        match u64::try_from(digits) {
            Ok(small) if small < 1 << 60 => Some((small * 10 + u64::from(byte - b'0')).into()),
            _ => digits.checked_mul(10)?.checked_add((byte - b'0').into()).filter(|it| fits(*it)),
        }
    };
    let (mut digits, mut scale) = (whole.bytes().try_fold(0, append)?, -i32::from(exponent));
    for byte in fraction.bytes() {
        let Some(longer) = append(digits, byte) else { break };
        (digits, scale) = (longer, scale + 1);
    }
    Some((if mantissa.starts_with('-') { -digits } else { digits }, scale))
}

pub fn parse_with_scale(text: &str, scale: i8) -> Option<i128> {
    let (digits, own_scale) = parse(text)?;
    shift(digits, i32::from(scale) - own_scale)
}

/// Beyond this a float has no digits after the point that can be trusted.
pub const FLOAT_EXACT_BELOW: f64 = 1e14;

/// `number` times ten to `power`, without the error that would make 1.005 round to 1.00.
pub fn shift_float(number: f64, power: i32) -> f64 {
    let factor = 10_f64.powi(power.abs());
    let shifted = if power < 0 { number / factor } else { number * factor };
    let nearest_half = (shifted * 2.0).round() / 2.0;
    if (shifted - nearest_half).abs() <= shifted.abs() * 1e-15 { nearest_half } else { shifted }
}

pub fn from_float(number: f64, scale: i8) -> Option<i128> {
    let shifted = shift_float(number, scale.into());
    if shifted.abs() < FLOAT_EXACT_BELOW {
        return Some(i128::from(shifted.round() as i64));
    }
    parse_with_scale(&format!("{number:e}"), scale)
}

/// The nearest short decimal, if `number` differs from it by no more than the rounding error of a
/// float as large as `size`.
pub fn without_error(number: f64, size: f64) -> f64 {
    // Each bit of the exponent is worth 0.3 of a digit.
    let places = 12 - ((size.to_bits() >> 52) as i32 - 1023) * 3 / 10;
    if !(0..=22).contains(&places) {
        return number + 0.0;
    }
    let factor = 10_f64.powi(places);
    let short = (number * factor).round_ties_even() / factor;
    (if (short - number).abs() <= size * 5e-16 { short } else { number }) + 0.0
}
