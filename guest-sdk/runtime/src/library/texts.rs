//! The methods of `str` that search, cut, join and pad.

use super::characters::is_space;
use super::{Owner, exactly, format, int_or, padded};
use crate::bytes;
use crate::instructions::iterators::{self, is_plainly_iterable};
use crate::instructions::{calls, items};
use crate::values::text::{self, find};
use crate::values::{Kind, List, Value, constants};
use std::arch::wasm32::v128_or;

/// Wider padding is left to CPython, which knows when to refuse.
const WIDEST: usize = 1 << 16;

pub fn install() {
    let text = Owner::class("builtins", "str");
    text.add_any("strip", |it| strip(it, true, true));
    text.add_any("lstrip", |it| strip(it, true, false));
    text.add_any("rstrip", |it| strip(it, false, true));
    text.add_any("removeprefix", |it| {
        two(it).map(|(all, end)| it[0].part(after(all, end).unwrap_or(all)))
    });
    text.add_any("removesuffix", |it| {
        two(it).map(|(all, end)| it[0].part(before(all, end).unwrap_or(all)))
    });
    text.add_any("startswith", |it| has_end(it, after));
    text.add_any("endswith", |it| has_end(it, before));

    text.add_any("find", |it| search(it, find).map(Value::int));
    text.add_any("rfind", |it| search(it, find_last).map(Value::int));
    text.add_any("index", |it| search(it, find).filter(|&it| it >= 0).map(Value::int));
    text.add_any("rindex", |it| search(it, find_last).filter(|&it| it >= 0).map(Value::int));
    text.add_any("count", |it| {
        let (all, part) = two(it).filter(|it| !it.1.is_empty())?;
        let mut count = 0;
        each_piece(all, part, usize::MAX, |_| count += 1);
        Some(Value::count(count))
    });
    text.add_any("replace", replace);
    text.add("translate", translate);

    text.add_named("split", ["sep", "maxsplit"], split);
    text.add_named("rsplit", ["sep", "maxsplit"], split_from_end);
    text.add_any("splitlines", split_lines);
    text.add_any("partition", |it| partition(it, find, false));
    text.add_any("rpartition", |it| partition(it, find_last, true));
    text.add_any("join", join);

    text.add("zfill", zero_fill);
    text.add_any("ljust", |it| justify(it, |_, _| 0));
    text.add_any("rjust", |it| justify(it, |missing, _| missing));
    text.add_any("center", |it| justify(it, |missing, width| missing / 2 + (missing & width & 1)));
    text.add_any("format", |it| format::template(it, &[], &[])).with_any_names(format::template);
}

#[inline(always)]
pub fn only(arguments: &[Value]) -> Option<&'static str> {
    exactly::<1>(arguments)?[0].as_text()
}

#[inline(always)]
fn two(arguments: &[Value]) -> Option<(&'static str, &'static str)> {
    let [a, b] = exactly(arguments)?;
    a.as_text().zip(b.as_text())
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

fn translate([value, table]: [Value; 2]) -> Option<Value> {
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
            let spaces = bytes::places(text.as_bytes(), is_space);
            add_words(value, spaces.map(|at| (at, 1)), most, parts)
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
    let mark = mark.as_text().filter(|it| !it.is_empty())?;
    for _ in 0..limit(count)? {
        let Some(at) = find_last(rest, mark) else { break };
        parts.push(value.part(&rest[at + mark.len()..]));
        rest = &rest[..at];
    }
    parts.push(value.part(rest));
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

fn zero_fill([value, width]: [Value; 2]) -> Option<Value> {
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
