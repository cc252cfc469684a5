//! The builtins that take no iterable.

use super::{Owner, decimals, exactly, format, int_or, padded};
use crate::bytes;
use crate::instructions::arithmetic::{self, Operator};
use crate::instructions::{attributes, compare, items};
use crate::python::class;
use crate::values::{Kind, Range, Value, constants, heap, text};
use pyo3::ffi;
use pyo3::prelude::*;

pub fn install() {
    let builtins = Owner::module("builtins");
    builtins.add("len", |[it]| items::length(it));
    builtins.add("bool", |[it]| compare::truth(it));
    builtins.add_any("int", int);
    builtins.add_any("float", float);
    builtins.add("str", |[it]| format::string(it));
    builtins.add("repr", |[it]| format::representation(it));
    builtins.add_any("format", |it| {
        let [value, spec] = exactly(it).filter(|it| it[1].is_text())?;
        format::with_spec(value, spec)
    });
    builtins.add("abs", abs);
    builtins.add_named("round", ["ndigits"], round);
    builtins.add("divmod", |[a, b]| {
        let (quotient, rest) = arithmetic::divide_wholes(a.as_whole()?, b.as_whole()?)?;
        Some(Value::tuple(&[Value::big(quotient), Value::big(rest)]))
    });
    builtins.add("pow", |[a, b]| arithmetic::binary(a, b, Operator::Power as u32));
    builtins.add("ord", |[it]| Some(Value::count(it.as_char()? as usize)));
    builtins.add("chr", |[it]| char::from_u32(it.as_small()?.try_into().ok()?).map(Value::char));
    builtins.add_any("bin", |it| in_radix(it, "0b", "b"));
    builtins.add_any("hex", |it| in_radix(it, "0x", "x"));
    builtins.add_any("range", range);
    builtins.add("isinstance", |[value, classes]| is_instance(value, classes).map(Value::bool));
    builtins.add("type", |[it]| {
        let class = (&raw const *attributes::class(it)?).cast_mut().cast();
        // SAFETY: a class is an object.
        Some(Value::foreign(unsafe { Bound::from_borrowed_ptr(crate::values::py(), class) }))
    });
    builtins.add("getattr", |[value, name]| {
        attributes::get(value, constants::short_name(name.as_text()?)?)
    });
    Owner::class("builtins", "object").add("__setattr__", |[instance, name, content]| {
        attributes::set_field(instance, constants::short_name(name.as_text()?)?, content)
    });
    Owner::class("builtins", "tuple")
        .add("__new__", |[class, items]| attributes::new_named_tuple(class, items.as_items()?));
    let int = Owner::class("builtins", "int");
    let size = |it: Value| it.as_whole().map(i128::unsigned_abs);
    int.add("bit_length", move |[it]| Some(Value::int((128 - size(it)?.leading_zeros()).into())));
    int.add("bit_count", move |[it]| Some(Value::int(size(it)?.count_ones().into())));
    Owner::class("builtins", "float").add("is_integer", |[it]| {
        let number = it.as_float()?;
        Some(Value::bool(number.is_finite() && number.trunc() == number))
    });
}

fn int(arguments: &[Value]) -> Option<Value> {
    let [value, radix] = padded(arguments, 0)?;
    match value.kind() {
        Kind::Marker => Some(Value::count(0)),
        Kind::Char if radix == Value::UNSET => {
            value.as_char()?.to_digit(10).map(|it| Value::int(it.into()))
        }
        Kind::Ascii
            if radix == Value::UNSET
                && let Some(number) = short_number(value.as_text()?) =>
        {
            Some(number)
        }
        Kind::Char | Kind::Ascii => {
            let (digits, radix) = (value.as_text()?.trim_ascii(), int_or(radix, 10)?);
            // CPython's limit on digits counts leading zeros too.
            (digits.len() <= 640).then_some(())?;
            match radix {
                10 => digits.parse().ok().map(Value::int),
                2..=36 if let Ok(number) = u64::from_str_radix(digits, radix as u32) => {
                    Some(Value::big(number.into()))
                }
                2..=36 => i128::from_str_radix(digits, radix as u32).ok().map(Value::big),
                _ => None,
            }
        }
        _ if radix != Value::UNSET => None,
        Kind::Float => whole(value.as_float()?.trunc()),
        Kind::Decimal => decimals::truncated(value.as_decimal()?),
        _ => value.as_whole().map(Value::big),
    }
}

/// Up to eight digits, with no loop.
#[inline(always)]
fn short_number(digits: &str) -> Option<Value> {
    const EACH: u64 = u64::MAX / 0xff;
    let missing = 8 * 8usize.checked_sub(digits.len()).filter(|&it| it < 8)?;
    let word = (bytes::head(digits.as_bytes()) ^ (0x30 * EACH)) << missing;
    ((word.wrapping_add(0x76 * EACH) | word) & (0x80 * EACH) == 0).then_some(())?;
    let pairs = (word * 10 + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100).wrapping_add(pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(Value::count((fours as u32 * 10_000 + (fours >> 32) as u32) as usize))
}

/// `number`, which has no fraction, as an `int`.
#[inline(always)]
pub fn whole(number: f64) -> Option<Value> {
    (number.abs() < i64::MAX as f64).then(|| Value::int(number as i64))
}

fn float(arguments: &[Value]) -> Option<Value> {
    let [value] = padded(arguments, 0)?;
    Some(Value::float(match value.kind() {
        Kind::Marker => 0.0,
        Kind::Char | Kind::Ascii => {
            value.as_text()?.trim_ascii().parse().ok().filter(|it: &f64| !it.is_nan())?
        }
        Kind::Decimal => decimals::as_float(value.as_decimal()?)?,
        Kind::Big => value.as_whole()? as f64,
        _ => value.as_real()?,
    }))
}

fn abs([value]: [Value; 1]) -> Option<Value> {
    match value.kind() {
        Kind::Float => Some(Value::float(value.as_float()?.abs())),
        Kind::Delta => value.as_delta()?.checked_abs().map(Value::delta),
        Kind::Decimal => {
            let sign = if value.as_decimal()?.units < 0 { -1 } else { 1 };
            decimals::binary(value, Value::int(sign), Operator::Multiply)
        }
        _ => value.as_whole()?.checked_abs().map(Value::big),
    }
}

fn round([value, places]: [Value; 2]) -> Option<Value> {
    match (value.kind(), places.unless_none()) {
        (Kind::Float, None) => whole(value.as_float()?.round_ties_even()),
        (Kind::Float, Some(places)) => {
            let (number, places) = (value.as_float()?, places.as_small()?.try_into().ok()?);
            let units = format::scaled(number, places).filter(|&it| it < 1 << 53)?;
            Some(Value::float((units as f64 / 10u64.pow(places) as f64).copysign(number)))
        }
        (Kind::Decimal, Some(places)) => decimals::round(value.as_decimal()?, places.as_small()?),
        (Kind::Int, places) if places.is_none_or(|it| it.as_small() >= Some(0)) => Some(value),
        _ => None,
    }
}

fn in_radix(arguments: &[Value], prefix: &str, spec: &str) -> Option<Value> {
    let value = exactly::<1>(arguments)?[0];
    (value.as_int()? >= 0).then_some(())?;
    text::build(|out| {
        out.push(prefix);
        format::write(out, value, spec)
    })
}

fn range(arguments: &[Value]) -> Option<Value> {
    let (start, stop, step) = match *arguments {
        [stop] => (0, stop.as_small()?, 1),
        [start, stop] => (start.as_small()?, stop.as_small()?, 1),
        [start, stop, step] => (start.as_small()?, stop.as_small()?, step.as_small()?),
        _ => return None,
    };
    // So the number after its last is small too.
    let is_small = [start, stop, step].iter().all(|it| it.abs() < 1 << 45);
    (step != 0 && is_small).then(|| heap::plain(Kind::Range, Range { start, stop, step }))
}

/// `None` if only CPython can tell.
pub fn is_instance(value: Value, classes: Value) -> Option<bool> {
    if let Some(all) = classes.as_tuple() {
        return all.iter().try_fold(false, |is, &class| Some(is || is_instance(value, class)?));
    }
    let (own, class) = (attributes::class(value)?, attributes::as_class(classes)?);
    if std::ptr::eq(own, class) {
        return Some(true);
    }
    // Other classes of classes may have their own test, and an object may claim another class.
    let is_plain = classes.as_foreign()?.is_exact_instance(class!("builtins", "type"));
    let [own, class] = [own, class].map(|it| (&raw const *it).cast_mut());
    // SAFETY: both are classes.
    match unsafe { ffi::PyType_IsSubtype(own, class) } != 0 {
        _ if !is_plain => None,
        false if value.state() == Kind::Object => None,
        is_subclass => Some(is_subclass),
    }
}
