//! `urllib.parse`, for addresses of visible ASCII with no brackets in their hosts.

use super::{Owner, exactly};
use crate::bytes;
use crate::instructions::attributes::new_named_tuple;
use crate::python::class;
use crate::values::{Dict, DictClass, List, Value, text};
use std::arch::wasm32::{v128_not, v128_or};

pub fn install() {
    let module = Owner::module("urllib.parse");
    module.add("urlsplit", |[it]| {
        let parts = split(it)?.map(or_empty);
        new_named_tuple(Value::of_borrowed(class!("urllib.parse", "SplitResult")), &parts)
    });
    module.add("urlparse", |[it]| {
        let [scheme, host, path, query, fragment] = split(it)?.map(or_empty);
        let parts = [scheme, host, path, or_empty(Value::NONE), query, fragment];
        // A semicolon may begin parameters.
        (!path.as_text()?.contains(';')).then_some(())?;
        new_named_tuple(Value::of_borrowed(class!("urllib.parse", "ParseResult")), &parts)
    });
    module.add_named("quote", ["safe"], quote);
    module.add("unquote", |[it]| unquote(it.as_text()?, b'+'));
    module.add("unquote_plus", |[it]| unquote(it.as_text()?, b' '));
    module.add_any("parse_qsl", |it| {
        let pairs = List::empty();
        each_field(it, |name, value| Some(pairs.push(Value::tuple(&[name, value]))))
            .map(|()| pairs.0)
    });
    module.add_any("parse_qs", |it| {
        let fields = Dict::new(DictClass::Plain, 0);
        each_field(it, |name, value| {
            let entry = fields.entry(name)?;
            *entry = entry.given().unwrap_or_else(|| List::with_capacity(&[], 1).0);
            Some(List(*entry).push(value))
        })?;
        Some(fields.0)
    });
}

fn or_empty(part: Value) -> Value {
    part.unless_none().unwrap_or_else(|| text::lasting("", true))
}

/// Gives the scheme, host, path, query and fragment. A part that is absent is `None`.
pub fn split(address: Value) -> Option<[Value; 5]> {
    let is_other = |it| v128_not(bytes::is_within(b'!', b'~')(it));
    let url =
        address.as_text().filter(|it| bytes::places(it.as_bytes(), is_other).next().is_none())?;
    let (scheme, rest) = match cut(url, b':') {
        (scheme, Some(rest)) if is_scheme(scheme) => {
            (text::map_ascii(scheme, text::other_case(b'A')), rest)
        }
        _ => (Value::NONE, url),
    };
    let (rest, fragment) = cut(rest, b'#');
    let (rest, query) = cut(rest, b'?');
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => {
            let (host, path) = rest.split_at(cut(rest, b'/').0.len());
            (Some(host), path)
        }
        None => (None, rest),
    };
    if host.is_some_and(|host| host.contains(['[', ']'])) {
        return None;
    }
    let [host, path, query, fragment] = [host, Some(path), query, fragment]
        .map(|part| part.map_or(Value::NONE, |part| address.part(part)));
    Some([scheme, host, path, query, fragment])
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

#[inline(always)]
fn cut(text: &str, mark: u8) -> (&str, Option<&str>) {
    text::cut(text, mark).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn quote([text, safe]: [Value; 2]) -> Option<Value> {
    let safe = safe.given().map_or(Some("/"), Value::as_text).filter(|it| it.is_ascii())?;
    let is_safe = |byte: &u8| {
        byte.is_ascii_alphanumeric() || b"_.-~".contains(byte) || safe.as_bytes().contains(byte)
    };
    let digit = |number: u8| char::from(b"0123456789ABCDEF"[usize::from(number)]);
    text::build(|out| {
        Some(text.as_text()?.bytes().for_each(|byte| match is_safe(&byte) {
            true => out.push_char(byte.into()),
            false => _ = ['%', digit(byte >> 4), digit(byte & 15)].map(|it| out.push_char(it)),
        }))
    })
}

/// With `plus` for each plus sign. `None` unless it is ASCII, and what it stands for is UTF-8.
fn unquote(quoted: &'static str, plus: u8) -> Option<Value> {
    let is_special = |it| v128_or(bytes::is(b'%')(it), bytes::is(b'+')(it));
    if bytes::places(quoted.as_bytes(), is_special).next().is_none() {
        return Some(text::lasting(quoted, false));
    }
    let (mut rest, mut bytes) =
        (quoted.is_ascii().then_some(quoted.as_bytes())?, smallvec::SmallVec::<[u8; 128]>::new());
    while let Some(&byte) = rest.split_off_first() {
        let digit = |place: usize| char::from(*rest.get(place)?).to_digit(16);
        match (byte, digit(0), digit(1)) {
            (b'%', Some(high), Some(low)) => {
                bytes.push((16 * high + low) as u8);
                rest = &rest[2..];
            }
            _ => bytes.push(if byte == b'+' { plus } else { byte }),
        }
    }
    text::utf8(&bytes).map(text::new)
}

/// For each field of a query that has a value.
fn each_field(arguments: &[Value], mut take: impl FnMut(Value, Value) -> Option<()>) -> Option<()> {
    let mut rest = Some(exactly::<1>(arguments)?[0].as_text()?);
    while let Some((field, later)) = rest.map(|it| cut(it, b'&')) {
        if let (name, Some(value)) = cut(field, b'=')
            && !value.is_empty()
        {
            take(unquote(name, b' ')?, unquote(value, b' ')?)?;
        }
        rest = later;
    }
    Some(())
}
