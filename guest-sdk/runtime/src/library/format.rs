//! Values as text: `str`, f-strings, `format` and `%`.

use super::dates;
use crate::instructions::{binary_in_python, unary_in_python};
use crate::values::text::{self, Writer};
use crate::values::{Kind, Value};
use pyo3::ffi;
use std::ops::Range;

/// The floats that Python writes without an exponent, as `zmij` does too.
pub const PLAIN_FLOATS: Range<f64> = 1e-4..1e15;
/// Wider padding is left to CPython, which knows when to refuse.
const WIDEST: usize = 1 << 12;

/// `str(value)`.
pub extern "C" fn string(value: Value) -> Option<Value> {
    known(value, "").or_else(|| unary_in_python(ffi::PyObject_Str, value))
}

pub extern "C" fn representation(value: Value) -> Option<Value> {
    let needs_no_escape = |it: u8| matches!(it, b' '..=b'~') && it != b'\'' && it != b'\\';
    let plain = match value.as_text() {
        Some(text) if text.bytes().all(needs_no_escape) => {
            text::build(|out| Some(["'", text, "'"].iter().for_each(|it| out.push(it))))
        }
        _ if value.as_real().is_some() || value == Value::NONE => known(value, ""),
        _ => None,
    };
    plain.or_else(|| unary_in_python(ffi::PyObject_Repr, value))
}

pub extern "C" fn ascii(value: Value) -> Option<Value> {
    unary_in_python(ffi::PyObject_ASCII, value)
}

/// `f"{value}"`.
pub extern "C" fn simple(value: Value) -> Option<Value> {
    known(value, "").or_else(|| binary_in_python(ffi::PyObject_Format, value, text::new("")))
}

/// `f"{value:spec}"`.
pub extern "C" fn with_spec(value: Value, spec: Value) -> Option<Value> {
    let known = spec.as_text().and_then(|spec| known(value, spec));
    known.or_else(|| binary_in_python(ffi::PyObject_Format, value, spec))
}

/// `None` if only CPython can format it.
#[inline(always)]
pub fn known(value: Value, spec: &str) -> Option<Value> {
    if value.is_text() && spec.is_empty() { Some(value) } else { built(value, spec) }
}

#[inline(never)]
fn built(value: Value, spec: &str) -> Option<Value> {
    text::build(|out| write(out, value, spec))
}

/// `None` if only CPython can. Then it may have written a part.
pub fn write(out: &mut Writer, value: Value, spec: &str) -> Option<()> {
    match value.kind() {
        Kind::Date | Kind::Time if !spec.is_empty() => dates::write_formatted(out, value, spec),
        _ if !spec.is_empty() => Spec::parse(spec)?.write(out, value),
        Kind::Int | Kind::Big => Some(match value.as_int() {
            Some(number) => out.push(itoa::Buffer::new().format(number)),
            None => out.push(itoa::Buffer::new().format(value.as_whole()?)),
        }),
        Kind::Float => {
            let number =
                value.as_float().filter(|it| *it == 0.0 || PLAIN_FLOATS.contains(&it.abs()))?;
            Some(out.push(zmij::Buffer::new().format_finite(number)))
        }
        Kind::None => Some(out.push("None")),
        Kind::Bool => Some(out.push(if value == Value::TRUE { "True" } else { "False" })),
        Kind::Decimal => value.as_decimal()?.write(out),
        Kind::Date | Kind::Time => dates::write_iso(out, value, ' ', "auto"),
        _ => Some(out.push(value.as_text()?)),
    }
}

/// The size of `number` times ten to the power of `places`, rounded exactly, and to even from halfway.
pub fn scaled(number: f64, places: u32) -> Option<u64> {
    (places <= 15 && number.abs() < (1u64 << 52) as f64).then_some(())?;
    let (exponent, fraction) = (number.abs().to_bits() >> 52, number.to_bits() & ((1 << 52) - 1));
    let shift = 1075 - exponent as u32;
    if shift >= 127 {
        return Some(0);
    }
    let exact = u128::from(fraction | 1 << 52) * u128::from(10u64.pow(places));
    let (units, rest, half) = (exact >> shift, exact & ((1 << shift) - 1), 1 << (shift - 1));
    (units + u128::from(rest > half || (rest == half && units & 1 == 1))).try_into().ok()
}

/// The usual parts of a format's specification.
#[derive(Default)]
struct Spec {
    fill: Option<char>,
    align: Option<u8>,
    has_plus: bool,
    has_zeros: bool,
    width: usize,
    has_commas: bool,
    precision: Option<usize>,
    kind: Option<u8>,
}

fn take_if(text: &mut &[u8], wanted: &[u8]) -> Option<u8> {
    let first = *text.first().filter(|it| wanted.contains(it))?;
    *text = &text[1..];
    Some(first)
}

fn take_number(text: &mut &[u8]) -> Option<usize> {
    let digits =
        text.split_off(..text.iter().take(5).take_while(|it| it.is_ascii_digit()).count())?;
    (!digits.is_empty()).then(|| digits.iter().fold(0, |all, it| 10 * all + usize::from(it - b'0')))
}

impl Spec {
    fn parse(spec: &str) -> Option<Spec> {
        let text = &mut spec.is_ascii().then_some(spec.as_bytes())?;
        let has_fill = text.get(1).is_some_and(|it| b"<>^".contains(it));
        let fill = has_fill.then(|| text.split_off_first()).flatten().map(|&it| it.into());
        let (align, has_plus) = (take_if(text, b"<>^"), take_if(text, b"+").is_some());
        let mut spec = Spec { fill, align, has_plus, ..Spec::default() };
        spec.has_zeros = take_if(text, b"0").is_some();
        spec.width = take_number(text).unwrap_or(0);
        spec.has_commas = take_if(text, b",").is_some();
        spec.take_ending(text, b"dfxXbs%")?;
        let is_usual = !spec.has_zeros || (align.is_none() && !spec.has_commas);
        (text.is_empty() && is_usual).then_some(spec)
    }

    fn take_ending(&mut self, text: &mut &[u8], kinds: &[u8]) -> Option<()> {
        if take_if(text, b".").is_some() {
            self.precision = Some(take_number(text)?);
        }
        self.kind = take_if(text, kinds);
        (self.width <= WIDEST).then_some(())
    }

    fn write(&self, out: &mut Writer, value: Value) -> Option<()> {
        if value.is_text() {
            let is_usual = !(self.has_plus || self.has_zeros || self.has_commas);
            (is_usual && matches!(self.kind, None | Some(b's'))).then_some(())?;
            let text = value.as_text()?;
            let cut = self.precision.and_then(|it| text.char_indices().nth(it));
            return Some(self.pad(out, "", cut.map_or(text, |it| &text[..it.0]), b'<'));
        }
        let (mut digits, is_percent) = (Writer::spare(), self.kind == Some(b'%'));
        let is_negative = match (self.kind, value.kind()) {
            (None | Some(b'd'), Kind::Int | Kind::Big) if self.precision.is_none() => {
                self.write_units(&mut digits, value.as_int()?.unsigned_abs(), 0);
                value.as_int()? < 0
            }
            (Some(kind @ (b'x' | b'X' | b'b')), Kind::Int | Kind::Big)
                if self.precision.is_none() && !self.has_commas =>
            {
                let (size, bits) =
                    (value.as_int()?.unsigned_abs(), if kind == b'b' { 1 } else { 4 });
                let all = if kind == b'X' { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
                let places = (0..(64 - size.leading_zeros()).div_ceil(bits).max(1)).rev();
                places.for_each(|at| {
                    digits.push_char(all[(size >> (at * bits)) as usize & ((1 << bits) - 1)].into())
                });
                value.as_int()? < 0
            }
            (Some(b'f' | b'%'), Kind::Int | Kind::Float) => {
                let places = self.precision.unwrap_or(6) as u32;
                let number = value.as_real()? * if is_percent { 100.0 } else { 1.0 };
                self.write_units(&mut digits, scaled(number, places)?, places);
                number.is_sign_negative()
            }
            (Some(b'f' | b'%'), Kind::Decimal) => {
                let mut number = value.as_decimal()?;
                number.exponent += 2 * i32::from(is_percent);
                let places = self.precision.filter(|&it| it <= 15)? as u32;
                let units = super::decimals::rounded(number, -(places as i32))?.units;
                self.write_units(&mut digits, units.unsigned_abs().try_into().ok()?, places);
                units < 0
            }
            _ => return None,
        };
        digits.repeat('%', is_percent.into());
        let sign = if is_negative { "-" } else { ["", "+"][usize::from(self.has_plus)] };
        Some(self.pad(out, sign, digits.since(0), b'>'))
    }

    fn write_units(&self, out: &mut Writer, units: u64, places: u32) {
        let (unit, mut buffer) = (10u64.pow(places), itoa::Buffer::new());
        let whole = buffer.format(units / unit);
        for (place, digit) in whole.chars().enumerate() {
            let begins_group = place > 0 && (whole.len() - place) % 3 == 0;
            out.repeat(',', usize::from(self.has_commas && begins_group));
            out.push_char(digit);
        }
        if places > 0 {
            out.push_char('.');
            out.push_number(units % unit, places as usize);
        }
    }

    fn pad(&self, out: &mut Writer, sign: &str, text: &str, usual_align: u8) {
        let missing = self.width.saturating_sub(sign.len() + text.chars().take(self.width).count());
        let (zeros, missing) = if self.has_zeros { (missing, 0) } else { (0, missing) };
        let first = match self.align.unwrap_or(usual_align) {
            b'<' => 0,
            b'^' => missing / 2,
            _ => missing,
        };
        out.repeat(self.fill.unwrap_or(' '), first);
        out.push(sign);
        out.repeat('0', zeros);
        out.push(text);
        out.repeat(self.fill.unwrap_or(' '), missing - first);
    }
}

/// `str.format`, for fields that have no conversion, attribute or index. The first argument is the template.
pub fn template(arguments: &[Value], names: &[Value], named: &[Value]) -> Option<Value> {
    let (template, values) = arguments.split_first()?;
    let (mut rest, mut next, mut is_numbered) = (template.as_text()?, 0.., None);
    let mut value_of = |name: &str| {
        if name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_').then_some(())?;
            return Some(named[names.iter().position(|it| it.as_text() == Some(name))?]);
        }
        (*is_numbered.get_or_insert(!name.is_empty()) != name.is_empty()).then_some(())?;
        let digits = &mut name.as_bytes();
        values.get(take_number(digits).or(next.next()).filter(|_| digits.is_empty())?).copied()
    };
    text::build(|out| {
        while let Some((before, later)) = text::cut(rest, b'{') {
            let (field, after) =
                text::cut(later, b'}').filter(|it| !it.0.contains('{') && !before.contains('}'))?;
            let (name, spec) = field.split_once(':').unwrap_or((field, ""));
            out.push(before);
            write(out, value_of(name)?, spec)?;
            rest = after;
        }
        (!rest.contains('}')).then(|| out.push(rest))
    })
}

/// `template % values`.
pub fn percent(template: Value, values: Value) -> Option<Value> {
    let (mut rest, one) = (template.as_text()?, [values]);
    let mut values = values.as_tuple().unwrap_or(&one).iter().copied();
    text::build(|out| {
        while let Some((before, later)) = text::cut(rest, b'%') {
            out.push(before);
            let text = &mut later.as_bytes();
            if take_if(text, b"%").is_some() {
                out.push_char('%');
            } else {
                let align = take_if(text, b"-").map_or(b'>', |_| b'<');
                let has_zeros = align == b'>' && take_if(text, b"0").is_some();
                let width = take_number(text).unwrap_or(0);
                let mut spec = Spec { align: Some(align), has_zeros, width, ..Spec::default() };
                spec.take_ending(text, b"dfxXs")?;
                let value =
                    values.next().filter(|it| !it.is(Kind::Decimal) || spec.kind == Some(b's'))?;
                spec.write(out, if spec.kind? == b's' { known(value, "")? } else { value })?;
            }
            rest = &later[later.len() - text.len()..];
        }
        values.next().is_none().then(|| out.push(rest))
    })
}
