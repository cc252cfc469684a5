//! The methods of `str`. Beyond ASCII, a character's class and case come from CPython's own tables.

use super::{Owner, exactly, format, int_or, merged, padded};
use crate::bytes;
use crate::instructions::iterators::{self, is_plainly_iterable};
use crate::instructions::{calls, items};
use crate::values::text::{self, Writer, find};
use crate::values::{Kind, List, Value, constants};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::arch::wasm32::v128_or;
use std::ffi::c_int;

/// Wider padding is left to CPython, which knows when to refuse.
const WIDEST: usize = 1 << 16;

unsafe extern "C" {
    safe fn _PyUnicode_IsAlpha(character: u32) -> c_int;
    safe fn _PyUnicode_IsDecimalDigit(character: u32) -> c_int;
    safe fn _PyUnicode_IsDigit(character: u32) -> c_int;
    safe fn _PyUnicode_IsNumeric(character: u32) -> c_int;
    safe fn _PyUnicode_IsLowercase(character: u32) -> c_int;
    safe fn _PyUnicode_IsUppercase(character: u32) -> c_int;
    safe fn _PyUnicode_IsTitlecase(character: u32) -> c_int;
    safe fn _PyUnicode_IsWhitespace(character: u32) -> c_int;
    safe fn _PyUnicode_ToLowercase(character: u32) -> u32;
    safe fn _PyUnicode_ToUppercase(character: u32) -> u32;
    safe fn _PyUnicode_ToTitlecase(character: u32) -> u32;
}

macro_rules! classes {
    ($($name:ident: $ascii:pat, $other:ident;)+) => {$(
        #[inline(always)]
        fn $name(character: char) -> bool {
            if character.is_ascii() { matches!(character, $ascii) } else { $other(character.into()) != 0 }
        }
    )+};
}

classes! {
    is_letter: 'a'..='z' | 'A'..='Z', _PyUnicode_IsAlpha;
    is_decimal: '0'..='9', _PyUnicode_IsDecimalDigit;
    is_digit: '0'..='9', _PyUnicode_IsDigit;
    is_numeric: '0'..='9', _PyUnicode_IsNumeric;
    is_lower: 'a'..='z', _PyUnicode_IsLowercase;
    is_upper: 'A'..='Z', _PyUnicode_IsUppercase;
    is_space: '\t'..='\r' | '\x1c'..=' ', _PyUnicode_IsWhitespace;
}

fn is_title(character: char) -> bool {
    !character.is_ascii() && _PyUnicode_IsTitlecase(character.into()) != 0
}

pub fn install() {
    let text = Owner::class("builtins", "str");
    text.add("isalpha", |it| all(it, is_letter));
    text.add("isdecimal", |it| all(it, is_decimal));
    text.add("isdigit", |it| all(it, is_digit));
    text.add("isnumeric", |it| all(it, is_numeric));
    text.add("isalnum", |it| all(it, |it| is_letter(it) || is_numeric(it) || is_digit(it)));
    text.add("isspace", |it| all(it, is_space));
    text.add("islower", |it| has_only_case(it, is_lower, is_upper));
    text.add("isupper", |it| has_only_case(it, is_upper, is_lower));
    text.add("isascii", |it| only(it).map(|_| Value::bool(it[0].is_ascii())));

    text.add("lower", |it| recase(it, b'A', lower));
    text.add("upper", |it| recase(it, b'a', upper));
    text.add("casefold", |it| recase(it, b'A', fold_case));
    text.add("istitle", |it| {
        let (mut follows, mut has_case) = (false, false);
        let is_right = only(it)?.chars().all(|it| {
            let (is_first, is_later) = (is_upper(it) || is_title(it), is_lower(it));
            has_case |= is_first;
            let was = std::mem::replace(&mut follows, is_first || is_later);
            if is_first { !was } else { was || !is_later }
        });
        Some(Value::bool(is_right && has_case))
    });
    text.add("encode", |it| encode(padded(it, 1)?))
        .with_names(&["encoding", "errors"], |it, named| encode(merged(it, named)?));
    Owner::class("builtins", "bytes")
        .add("decode", |it| decode(padded(it, 1)?))
        .with_names(&["encoding", "errors"], |it, named| decode(merged(it, named)?));
    text.add("capitalize", |it| titled(it, |_| true));
    text.add("title", |it| titled(it, |it| is_lower(it) || is_upper(it) || is_title(it)));

    text.add("strip", |it| strip(it, true, true));
    text.add("lstrip", |it| strip(it, true, false));
    text.add("rstrip", |it| strip(it, false, true));
    text.add("removeprefix", |it| {
        two(it).map(|(all, end)| it[0].part(after(all, end).unwrap_or(all)))
    });
    text.add("removesuffix", |it| {
        two(it).map(|(all, end)| it[0].part(before(all, end).unwrap_or(all)))
    });
    text.add("startswith", |it| has_end(it, after));
    text.add("endswith", |it| has_end(it, before));

    text.add("find", |it| search(it, find).map(Value::int));
    text.add("rfind", |it| search(it, find_last).map(Value::int));
    text.add("index", |it| search(it, find).filter(|&it| it >= 0).map(Value::int));
    text.add("rindex", |it| search(it, find_last).filter(|&it| it >= 0).map(Value::int));
    text.add("count", |it| {
        let (all, part) = two(it).filter(|it| !it.1.is_empty())?;
        let mut count = 0;
        each_piece(all, part, usize::MAX, |_| count += 1);
        Some(Value::count(count))
    });
    text.add("replace", replace);
    text.add("translate", translate);
    text.add("expandtabs", |it| text::cut(only(it)?, b'\t').is_none().then(|| it[0]));

    text.add("split", |it| split(padded(it, 1)?))
        .with_names(&["sep", "maxsplit"], |it, named| split(merged(it, named)?));
    text.add("rsplit", |it| split_from_end(padded(it, 1)?))
        .with_names(&["sep", "maxsplit"], |it, named| split_from_end(merged(it, named)?));
    text.add("splitlines", split_lines);
    text.add("partition", |it| partition(it, find, false));
    text.add("rpartition", |it| partition(it, find_last, true));
    text.add("join", join);

    text.add("zfill", zero_fill);
    text.add("ljust", |it| justify(it, |_, _| 0));
    text.add("rjust", |it| justify(it, |missing, _| missing));
    text.add("center", |it| justify(it, |missing, width| missing / 2 + (missing & width & 1)));
    text.add("format", |it| format::template(it, &[], &[])).with_any_names(format::template);
    text.add("format_map", |it| {
        // Each name is searched for one by one.
        let fields = exactly::<2>(it)?[1].as_dict().filter(|it| it.length() <= 256)?;
        format::template(&it[..1], fields.keys(), fields.values())
    });

    let unicode = Owner::module("unicodedata");
    unicode.add("normalize", |it| {
        let [form, text] = exactly(it)?;
        (matches!(form.as_text()?, "NFC" | "NFD" | "NFKC" | "NFKD") && text.is_ascii())
            .then_some(text)
    });
    unicode
        .add("combining", |it| exactly::<1>(it)?[0].as_char()?.is_ascii().then(|| Value::count(0)));
}

/// For a method that tests characters: a bit for each one of ASCII that passes.
pub fn ascii_class(method: &str) -> Option<u128> {
    let test = match method {
        "isalpha" => is_letter,
        "isdecimal" | "isdigit" | "isnumeric" => is_digit,
        "isalnum" => |it| is_letter(it) || is_digit(it),
        "isspace" => is_space,
        "islower" => is_lower,
        "isupper" => is_upper,
        _ => return None,
    };
    Some(('\0'..='\x7f').filter(|&it| test(it)).fold(0, |all, it| all | 1 << it as u32))
}

#[inline(always)]
fn only(arguments: &[Value]) -> Option<&'static str> {
    exactly::<1>(arguments)?[0].as_text()
}

#[inline(always)]
fn two(arguments: &[Value]) -> Option<(&'static str, &'static str)> {
    let [a, b] = exactly(arguments)?;
    a.as_text().zip(b.as_text())
}

#[inline(always)]
fn all(arguments: &[Value], test: impl Fn(char) -> bool) -> Option<Value> {
    let [value] = exactly(arguments)?;
    Some(Value::bool(match value.as_char() {
        Some(character) => test(character),
        None => value.as_text().map(|text| !text.is_empty() && text.chars().all(test))?,
    }))
}

#[inline(always)]
fn has_only_case(
    arguments: &[Value],
    is: fn(char) -> bool,
    is_other: fn(char) -> bool,
) -> Option<Value> {
    let mut characters = only(arguments)?.chars();
    Some(Value::bool(
        !characters.clone().any(|it| is_other(it) || is_title(it)) && characters.any(is),
    ))
}

/// `None` where that is not one character, or depends on those around it.
fn lower(character: char) -> Option<char> {
    match character {
        ..'\u{80}' => Some(character.to_ascii_lowercase()),
        'İ' | 'Σ' => None,
        _ => char::from_u32(_PyUnicode_ToLowercase(character.into())),
    }
}

/// For Latin letters that fold as they are lowered, and for punctuation.
fn fold_case(character: char) -> Option<char> {
    let is_plain = matches!(character, '\0'..='´' | '¶'..='Þ' | 'à'..='ň' | 'Ŋ'..='ž' | '\u{2000}'..'\u{2070}');
    lower(character).filter(|_| is_plain)
}

fn is_utf8(encoding: Value) -> bool {
    encoding == Value::UNSET || matches!(encoding.as_text(), Some("utf-8" | "utf8" | "UTF-8"))
}

/// For bytes that are valid, so that `errors` plays no part.
fn decode([bytes, name, errors]: [Value; 3]) -> Option<Value> {
    let bytes = bytes.as_exactly::<PyBytes>()?;
    let is_ascii = name.as_text() == Some("ascii") && bytes.as_bytes().is_ascii();
    let is_usual = errors == Value::UNSET || matches!(errors.as_text(), Some("ignore" | "replace"));
    ((is_utf8(name) || is_ascii) && is_usual).then_some(())?;
    text::utf8(bytes.as_bytes()).map(text::new)
}

fn encode([value, name, errors]: [Value; 3]) -> Option<Value> {
    let (mut text, is_ascii) = (value.as_text()?, name.as_text() == Some("ascii"));
    let ignores = errors.as_text() == Some("ignore");
    ((is_utf8(name) || is_ascii) && (ignores || errors == Value::UNSET)).then_some(())?;
    if is_ascii && !value.is_ascii() {
        let write = |out: &mut Writer| {
            ignores.then(|| text.chars().filter(char::is_ascii).for_each(|it| out.push_char(it)))
        };
        text = text::build(write)?.as_text()?;
    }
    Some(Value::foreign(PyBytes::new(crate::values::py(), text.as_bytes()).into_any()))
}

fn upper(character: char) -> Option<char> {
    match character {
        ..'\u{80}' => Some(character.to_ascii_uppercase()),
        _ if character.to_uppercase().len() > 1 => None,
        _ => char::from_u32(_PyUnicode_ToUppercase(character.into())),
    }
}

/// Of ASCII, the letters from `first` on change.
#[inline(always)]
fn recase(arguments: &[Value], first: u8, of_any: fn(char) -> Option<char>) -> Option<Value> {
    #[inline(never)]
    fn of_wide(text: &str, first: u8, of_any: fn(char) -> Option<char>) -> Option<Value> {
        text::build(|out| {
            let mut start = 0;
            for at in bytes::places(text.as_bytes(), bytes::is_within(0xc0, 0xff)) {
                let character = text[at..].chars().next()?;
                out.push_changed(&text[start..at], text::other_case(first));
                out.push_char(of_any(character)?);
                start = at + character.len_utf8();
            }
            Some(out.push_changed(&text[start..], text::other_case(first)))
        })
    }
    match (only(arguments)?, arguments[0].is_ascii()) {
        (text, true) => Some(text::map_ascii(text, text::other_case(first))),
        (text, false) => of_wide(text, first, of_any),
    }
}

/// A character after one that is `within_word` is lowered, and any other is a word's first.
#[inline(always)]
fn titled(arguments: &[Value], is_within_word: impl Fn(char) -> bool) -> Option<Value> {
    let (text, mut follows) = (only(arguments)?, false);
    let first = |it: char| match it {
        ..'\u{80}' => upper(it),
        _ => upper(it).and_then(|_| char::from_u32(_PyUnicode_ToTitlecase(it.into()))),
    };
    text::build(|out| {
        text.chars().try_for_each(|it| {
            let is_later = std::mem::replace(&mut follows, is_within_word(it));
            Some(out.push_char(if is_later { lower(it) } else { first(it) }?))
        })
    })
}

#[inline(always)]
fn strip(arguments: &[Value], at_start: bool, at_end: bool) -> Option<Value> {
    let [value, unwanted] = padded(arguments, 1)?;
    let unwanted = unwanted.unless_none().map_or(Some(None), |it| it.as_text().map(Some))?;
    let all = value.as_text()?;
    let stays = |edge: Option<&u8>| match (edge, unwanted) {
        (Some(&byte @ ..0x80), None) => !is_space(byte.into()),
        (Some(&byte @ ..0x80), Some(all)) => bytes::find_byte(all.as_bytes(), byte).is_none(),
        _ => false,
    };
    let at_start = at_start && !stays(all.as_bytes().first());
    let at_end = at_end && !stays(all.as_bytes().last());
    Some(if at_start || at_end {
        value.part(stripped(all, unwanted, at_start, at_end))
    } else {
        value
    })
}

#[inline(never)]
fn stripped(
    mut text: &'static str,
    unwanted: Option<&str>,
    at_start: bool,
    at_end: bool,
) -> &'static str {
    let is_unwanted = |it: &char| match unwanted {
        None => is_space(*it),
        Some(all) => find(all, it.encode_utf8(&mut [0; 4])).is_some(),
    };
    while let Some(first) = text.chars().next().filter(|it| at_start && is_unwanted(it)) {
        text = &text[first.len_utf8()..];
    }
    while let Some(last) = text.chars().next_back().filter(|it| at_end && is_unwanted(it)) {
        text = &text[..text.len() - last.len_utf8()];
    }
    text
}

#[inline(always)]
fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    text.split_at_checked(start.len())
        .filter(|it| bytes::same(it.0.as_bytes(), start.as_bytes()))
        .map(|it| it.1)
}

#[inline(always)]
fn before<'a>(text: &'a str, end: &str) -> Option<&'a str> {
    let parts = text.split_at_checked(text.len().checked_sub(end.len())?);
    parts.filter(|it| bytes::same(it.1.as_bytes(), end.as_bytes())).map(|it| it.0)
}

/// What a search from `start` to `stop` looks at, and where that begins. Nothing, if it is backwards.
#[inline(always)]
fn window(value: Value, start: Value, stop: Value) -> Option<Option<(usize, &'static str)>> {
    let text = value.as_text()?;
    if start == Value::UNSET {
        return Some(Some((0, text)));
    }
    let (from, to) = items::bounds(value.characters(), start, stop)?;
    let is_backwards = from > to || start.as_index().is_some_and(|it| it > to as i64);
    if is_backwards { Some(None) } else { Some(Some((from, value.between(from, to)?))) }
}

#[inline(always)]
fn has_end(
    arguments: &[Value],
    cut: for<'a> fn(&'a str, &str) -> Option<&'a str>,
) -> Option<Value> {
    let [value, ends, start, stop] = padded(arguments, 2)?;
    let (window, one) = (window(value, start, stop)?, [ends]);
    for end in ends.as_tuple().unwrap_or(&one) {
        let end = end.as_text()?;
        if window.is_some_and(|(_, text)| cut(text, end).is_some()) {
            return Some(Value::TRUE);
        }
    }
    Some(Value::FALSE)
}

fn find_last(text: &str, part: &str) -> Option<usize> {
    match part.as_bytes() {
        [byte] => bytes::find_last(text.as_bytes(), bytes::is(*byte)),
        _ => text.rfind(part),
    }
}

#[inline(always)]
fn search(arguments: &[Value], find: fn(&str, &str) -> Option<usize>) -> Option<i64> {
    let [value, part, start, stop] = padded(arguments, 2)?;
    let part = part.as_text()?;
    let found = window(value, start, stop)?.and_then(|(from, text)| {
        let at = find(text, part)?;
        Some(match value.kind() {
            Kind::Ascii => from + at,
            _ if at <= text.len() / 2 => from + text[..at].chars().count(),
            _ => items::bounds(value.characters(), start, stop)?.1 - text[at..].chars().count(),
        })
    });
    Some(found.map_or(-1, |it| it as i64))
}

/// Calls `take` on what comes before each of the first `most` occurrences of `mark`, which is not
/// empty, and gives what comes after the last.
#[inline(always)]
fn each_piece(
    text: &'static str,
    mark: &str,
    mut most: usize,
    mut take: impl FnMut(&'static str),
) -> &'static str {
    let mut start = 0;
    // SAFETY: UTF-8 can be found only at the edges of characters.
    let part = |places| unsafe { text.get_unchecked::<std::ops::Range<usize>>(places) };
    if let &[byte] = mark.as_bytes() {
        for end in bytes::places(text.as_bytes(), bytes::is(byte)).take(most) {
            take(part(std::mem::replace(&mut start, end + 1)..end));
        }
    } else {
        while most > 0
            && let Some(length) = find(part(start..text.len()), mark)
        {
            take(part(start..start + length));
            (start, most) = (start + length + mark.len(), most - 1);
        }
    }
    part(start..text.len())
}

/// An optional count, of which a negative one is no limit.
fn limit(count: Value) -> Option<usize> {
    i32::try_from(int_or(count, -1)?).ok().map(|it| usize::try_from(it).unwrap_or(usize::MAX))
}

fn replace(arguments: &[Value]) -> Option<Value> {
    let [value, old, new, count] = padded(arguments, 3)?;
    let (text, old, new) =
        (value.as_text()?, old.as_text().filter(|it| !it.is_empty())?, new.as_text()?);
    let most = limit(count)?;
    if find(text, old).is_none() {
        return Some(value);
    }
    text::build(|out| {
        let rest = each_piece(
            text,
            old,
            most,
            #[inline(always)]
            |piece| {
                out.push(piece);
                out.push(new);
            },
        );
        Some(out.push(rest))
    })
}

fn translate(arguments: &[Value]) -> Option<Value> {
    let [value, table] = exactly(arguments)?;
    let own = table.as_dict().filter(|it| it.class() == crate::values::DictClass::Plain);
    let (text, table) = (value.as_text()?, own.or_else(|| constants::mirror(table))?);
    // Most characters of ASCII are in no table, and one pass over a small one says which.
    let mut listed = [if table.length() < text.len() { 0 } else { u64::MAX }; 2];
    for key in table.keys().iter().take_while(|_| table.length() < text.len()) {
        match key.as_small() {
            Some(code @ 0..128) => listed[code as usize / 64] |= 1 << (code % 64),
            Some(_) => {}
            None => listed = [u64::MAX; 2],
        }
    }
    text::build(|out| {
        text.chars().try_for_each(|character| {
            if character.is_ascii()
                && listed[character as usize / 64] >> (character as u32 % 64) & 1 == 0
            {
                return Some(out.push_char(character));
            }
            match table.get(Value::count(character as usize))? {
                Value::UNSET => out.push_char(character),
                Value::NONE => {}
                text if text.is_text() => out.push(text.as_text()?),
                code => out.push_char(char::from_u32(code.as_small()?.try_into().ok()?)?),
            }
            Some(())
        })
    })
}

fn split([value, mark, count]: [Value; 3]) -> Option<Value> {
    let (text, most) = (value.as_text()?, limit(count)?);
    let parts = List::with_capacity(&[], (text.len() / 5).min(most).min(62) + 2);
    match mark.unless_none() {
        Some(mark) => split_at(value, mark.as_text().filter(|it| !it.is_empty())?, most, parts),
        None if value.is_ascii() || !has_wide_space(text) => {
            let is_space = |it| v128_or(bytes::is_within(9, 13)(it), bytes::is_within(28, 32)(it));
            add_words(
                value,
                bytes::places(text.as_bytes(), is_space).map(|at| (at, 1)),
                most,
                parts,
            )
        }
        None => {
            add_words(value, text.match_indices(is_space).map(|it| (it.0, it.1.len())), most, parts)
        }
    }
}

#[inline(never)]
fn split_at(value: Value, mark: &str, most: usize, parts: List) -> Option<Value> {
    let rest = each_piece(
        value.as_text()?,
        mark,
        most,
        #[inline(always)]
        |piece| parts.push(value.part(piece)),
    );
    parts.push(value.part(rest));
    Some(parts.0)
}

fn has_wide_space(text: &str) -> bool {
    let may_begin_one = |it| v128_or(bytes::is(0xc2)(it), bytes::is_within(0xe1, 0xe3)(it));
    bytes::places(text.as_bytes(), may_begin_one).any(|at| text[at..].starts_with(is_space))
}

/// `spaces` are the place and the length of each in the text `value`.
#[inline(never)]
fn add_words(
    value: Value,
    mut spaces: impl Iterator<Item = (usize, usize)>,
    most: usize,
    parts: List,
) -> Option<Value> {
    let (text, mut start) = (value.as_text()?, 0);
    while start < text.len() {
        let (end, length) = spaces.next().unwrap_or((text.len(), 0));
        let end = if end > start && parts.length() == most { text.len() } else { end };
        if end > start {
            // SAFETY: both are at the edges of characters.
            parts.push(value.part(unsafe { text.get_unchecked(start..end) }));
        }
        start = end + length;
    }
    Some(parts.0)
}

fn split_from_end([value, mark, count]: [Value; 3]) -> Option<Value> {
    let (mut rest, parts) = (value.as_text()?, List::empty());
    let mark = mark
        .unless_none()
        .map_or(Some(None), |it| it.as_text().filter(|it| !it.is_empty()).map(Some))?;
    let trim =
        |text: &'static str| if mark.is_none() { text.trim_end_matches(is_space) } else { text };
    for _ in 0..limit(count)? {
        let cut = match mark {
            Some(mark) => find_last(rest, mark).map(|at| (&rest[..at], &rest[at + mark.len()..])),
            None => trim(rest).rsplit_once(is_space),
        };
        let Some((earlier, last)) = cut else { break };
        parts.push(value.part(last));
        rest = earlier;
    }
    if mark.is_some() || !trim(rest).is_empty() {
        parts.push(value.part(trim(rest)));
    }
    parts.items().reverse();
    Some(parts.0)
}

fn split_lines(arguments: &[Value]) -> Option<Value> {
    let (mut rest, lines) = (only(arguments)?, List::empty());
    let ends_line =
        |it| matches!(it, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    while !rest.is_empty() {
        let (line, later) = rest.split_at(rest.find(ends_line).unwrap_or(rest.len()));
        lines.push(arguments[0].part(line));
        rest = after(later, "\r\n").or_else(|| later.strip_prefix(ends_line)).unwrap_or(later);
    }
    Some(lines.0)
}

#[inline(always)]
fn partition(
    arguments: &[Value],
    find: fn(&str, &str) -> Option<usize>,
    is_last: bool,
) -> Option<Value> {
    let (text, mark) = two(arguments).filter(|it| !it.1.is_empty())?;
    let (value, part) = (arguments[0], |part| arguments[0].part(part));
    Some(Value::tuple(&match find(text, mark) {
        Some(at) => [part(&text[..at]), arguments[1], part(&text[at + mark.len()..])],
        None if is_last => [part(""), part(""), value],
        None => [value, part(""), part("")],
    }))
}

fn join(arguments: &[Value]) -> Option<Value> {
    let [between, items] =
        exactly(arguments).filter(|it| it[0].is_text() && is_plainly_iterable(it[1]))?;
    let items = iterators::items_of(items)?;
    text::join(between, items)
        .or_else(|| calls::method_in_python("join", &[between, Value::tuple(items)]))
}

/// The text, its width, and the characters that it lacks of that.
fn shortfall(value: Value, width: Value) -> Option<(&'static str, usize, usize)> {
    let width = usize::try_from(width.as_small()?).ok().filter(|&it| it <= WIDEST)?;
    Some((value.as_text()?, width, width.saturating_sub(value.characters())))
}

fn zero_fill(arguments: &[Value]) -> Option<Value> {
    let [value, width] = exactly(arguments)?;
    let (text, _, missing) = shortfall(value, width)?;
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    text::build(|out| {
        out.push(sign);
        out.repeat('0', missing);
        Some(out.push(digits))
    })
}

/// `at_start` says how many of the missing characters come first.
fn justify(arguments: &[Value], at_start: fn(usize, usize) -> usize) -> Option<Value> {
    let [value, width, fill] = padded(arguments, 2)?;
    let ((text, width, missing), fill) =
        (shortfall(value, width)?, fill.given().map_or(Some(' '), Value::as_char)?);
    text::build(|out| {
        out.repeat(fill, at_start(missing, width));
        out.push(text);
        Some(out.repeat(fill, missing - at_start(missing, width)))
    })
}
