//! Passing quickly over plain JSON: strict, on one line, and not deeply nested. Each function takes
//! a place in text that is UTF-8, and gives the end of what starts there. `None` leaves the line to
//! the parser, which has the last word.

use wide::u8x16;

const DEPTH: usize = 32;

/// An object that has members, and the end of its line. `visit` gets each key, which has no escape,
/// and its value.
#[inline(always)]
pub fn line(text: &[u8], mut visit: impl FnMut(&[u8], &[u8]) -> Option<()>) -> Option<usize> {
    let mut at = byte(text, spaces(text, 0), b'{')?;
    loop {
        let quote = spaces(text, at);
        let (key_end, start) = key(text, quote)?;
        let name = Some(&text[quote + 1..key_end - 1]).filter(|name| !name.contains(&b'\\'))?;
        let end = value(text, start)?;
        visit(name, &text[start..end])?;
        at = spaces(text, end);
        match byte(text, at, b',') {
            Some(next) => at = next,
            None => return byte(text, spaces(text, byte(text, at, b'}')?), b'\n'),
        }
    }
}

#[inline(always)]
pub fn value(text: &[u8], at: usize) -> Option<usize> {
    match *text.get(at)? {
        b'"' => string(text, at),
        b'-' | b'0'..=b'9' => number(text, at),
        _ => any_value(text, at, 0),
    }
}

/// A key and its colon, up to the value. Also gives the end of the key.
pub fn key(text: &[u8], at: usize) -> Option<(usize, usize)> {
    byte(text, at, b'"')?;
    let end = string(text, at)?;
    Some((end, spaces(text, byte(text, spaces(text, end), b':')?)))
}

#[inline(always)]
pub fn byte(text: &[u8], at: usize, wanted: u8) -> Option<usize> {
    (text.get(at) == Some(&wanted)).then_some(at + 1)
}

#[inline(always)]
pub fn spaces(text: &[u8], mut at: usize) -> usize {
    // The first test is quicker, and mostly settles it.
    while text.get(at).is_some_and(|&byte| byte <= b' ' && b" \t\r".contains(&byte)) {
        at += 1;
    }
    at
}

fn any_value(text: &[u8], at: usize, depth: usize) -> Option<usize> {
    let word = |word: &[u8]| text[at..].starts_with(word).then_some(at + word.len());
    let close = match *text.get(at)? {
        b'"' => return string(text, at),
        b't' => return word(b"true"),
        b'f' => return word(b"false"),
        b'n' => return word(b"null"),
        b'{' if depth < DEPTH => b'}',
        b'[' if depth < DEPTH => b']',
        _ => return number(text, at),
    };
    let mut at = spaces(text, at + 1);
    if let Some(end) = byte(text, at, close) {
        return Some(end);
    }
    loop {
        if close == b'}' {
            at = key(text, at)?.1;
        }
        at = spaces(text, any_value(text, at, depth + 1)?);
        match byte(text, at, b',') {
            Some(next) => at = spaces(text, next),
            None => return byte(text, at, close),
        }
    }
}

/// One that ends within 32 bytes of the end of `text` may not be found.
#[inline(always)]
fn string(text: &[u8], mut at: usize) -> Option<usize> {
    at += 1;
    loop {
        let stops = |bytes: &[u8; 16]| {
            let bytes = u8x16::from_array(*bytes);
            let is = |byte| bytes.simd_eq(u8x16::splat(byte));
            let is_control = bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
            (is(b'"') | is(b'\\') | is_control).to_bitmask()
        };
        // Most strings end in the first turn, so that the processor can predict it.
        let [first, second, ..] = text.get(at..)?.as_chunks().0 else { return None };
        match stops(first) | stops(second) << 16 {
            0 => at += 32,
            found => {
                at += found.trailing_zeros() as usize;
                if text[at] == b'"' {
                    return Some(at + 1);
                }
                at = escape(text, at)?;
            }
        }
    }
}

fn escape(text: &[u8], at: usize) -> Option<usize> {
    match text[at..] {
        [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => Some(at + 2),
        [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
            Some(at + 6)
        }
        _ => None,
    }
}

#[inline(always)]
fn number(text: &[u8], at: usize) -> Option<usize> {
    let first = byte(text, at, b'-').unwrap_or(at);
    let mut at = byte(text, first, b'0').or_else(|| digits(text, first))?;
    if let Some(fraction) = byte(text, at, b'.') {
        at = digits(text, fraction)?;
    }
    if matches!(text.get(at), Some(b'e' | b'E')) {
        at = digits(text, at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// One or more. As for [`string`], they must not end `text`.
#[inline(always)]
fn digits(text: &[u8], first: usize) -> Option<usize> {
    let mut at = first;
    loop {
        let values = u8x16::from_array(*text.get(at..)?.first_chunk()?) - u8x16::splat(b'0');
        let count = values.min(u8x16::splat(9)).simd_eq(values).to_bitmask().trailing_ones();
        at += count as usize;
        if count < 16 {
            return (at > first).then_some(at);
        }
    }
}
