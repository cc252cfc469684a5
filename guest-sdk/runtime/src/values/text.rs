//! A `str` without lone surrogates. Its UTF-8 may lie in the heap, a batch, or an object that the heap keeps.

use super::heap::{self, BYTES, TEXT};
use super::{Kind, Value, py};
use crate::bytes::{self, copy, find_byte, is_ascii};
use crate::single::Single;
use pyo3::Borrowed;
use std::arch::wasm32::{u8x16_extract_lane, u8x16_splat, v128, v128_and, v128_not, v128_xor};

/// From this length on, joining leaves room, so that adding to a text in a loop takes linear time.
const GROWS_FROM: usize = 128;
/// In text that is not ASCII, a character that is further from both ends is left for CPython to find.
const NEAR: usize = 512;

/// Compiled code reads the first two fields.
#[repr(C)]
struct Text {
    start: *mut u8,
    length: usize,
    /// For text that is not ASCII: its characters, once they are counted.
    characters: usize,
    /// The free bytes after it, which only this text may use.
    room: usize,
}

static ASCII: [u8; 128] = {
    let (mut all, mut code) = ([0; 128], 0);
    while code < 128 {
        all[code] = code as u8;
        code += 1;
    }
    all
};

impl Value {
    #[inline(always)]
    pub fn char(character: char) -> Value {
        Value::new(Kind::Char, character.into())
    }

    #[inline(always)]
    pub fn as_char(self) -> Option<char> {
        // SAFETY: it was made of a `char`.
        self.is(Kind::Char).then(|| unsafe { char::from_u32_unchecked(self.low()) })
    }

    #[inline(always)]
    pub fn is_text(self) -> bool {
        (Kind::Char as u64..=Kind::Wide as u64).contains(&(self.bits() >> 32))
    }

    #[inline(always)]
    pub fn is_ascii(self) -> bool {
        self.is(Kind::Ascii) || (self.is(Kind::Char) && self.low() < 128)
    }

    #[inline(always)]
    pub fn as_text(self) -> Option<&'static str> {
        let (start, length) = if self.is(Kind::Ascii) || self.is(Kind::Wide) {
            (fields(self).start.cast_const(), fields(self).length)
        } else {
            match self.as_char()? {
                ascii @ ..'\u{80}' => (&raw const ASCII[ascii as usize], 1),
                other => encoded(other),
            }
        };
        // SAFETY: those bytes are UTF-8, and last as long as the value.
        Some(unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(start, length)) })
    }

    /// The bytes of text that is ASCII, and not one character.
    #[inline(always)]
    pub fn as_ascii(self) -> Option<&'static [u8]> {
        // SAFETY: they last as long as the value.
        self.is(Kind::Ascii)
            .then(|| unsafe { std::slice::from_raw_parts(fields(self).start, fields(self).length) })
    }

    #[inline(always)]
    fn byte_count(self) -> Option<usize> {
        self.as_char().map(char::len_utf8).or_else(|| self.is_text().then(|| fields(self).length))
    }

    /// For text: as [`bytes::copy_over`], and gives the end. It allocates nothing.
    #[inline(always)]
    unsafe fn copy_over(self, to: *mut u8) -> *mut u8 {
        // SAFETY: as there.
        unsafe {
            if let Some(character) = self.as_char() {
                return to.add(character.encode_utf8(&mut *to.cast::<[u8; 4]>()).len());
            }
            let Text { start, length, .. } = *fields(self);
            bytes::copy_over(std::slice::from_raw_parts(start, length), to);
            to.add(length)
        }
    }

    /// For text: its length in characters.
    #[inline(always)]
    pub fn characters(self) -> usize {
        match self.kind() {
            Kind::Ascii => fields(self).length,
            Kind::Wide if fields(self).characters == 0 => {
                fields(self).characters = self.as_text().map_or(0, |it| it.chars().count());
                fields(self).characters
            }
            Kind::Wide => fields(self).characters,
            _ => 1,
        }
    }

    /// For text: its characters from `start` up to `end`, which it has.
    #[inline(always)]
    pub fn between(self, start: usize, end: usize) -> Option<&'static str> {
        let all = self.as_text()?;
        if self.is(Kind::Ascii) {
            // SAFETY: each byte is a character.
            return Some(unsafe { str::from_utf8_unchecked(&all.as_bytes()[start..end]) });
        }
        let rest = &all[byte_at(all, start, self.characters() - start)?..];
        Some(&rest[..byte_at(rest, end - start, self.characters() - end)?])
    }

    /// For text: the value of `part` of it.
    #[inline(always)]
    pub fn part(self, part: &'static str) -> Value {
        lasting(part, self.is(Kind::Ascii))
    }
}

#[inline(always)]
fn fields(text: Value) -> &'static mut Text {
    // SAFETY: every caller has checked its kind.
    unsafe { &mut *text.content() }
}

/// The place in `text` that has this many characters `before` and `after` it, if it is near an end.
fn byte_at(text: &str, before: usize, after: usize) -> Option<usize> {
    let mut left = Some(before.min(after)).filter(|&it| it <= NEAR)?;
    if left == 0 {
        return Some(if before == 0 { 0 } else { text.len() });
    }
    let (windows, is_forwards) = (text.len().div_ceil(32), before <= after);
    let begins_one = |it| v128_not(bytes::is_within(0x80, 0xbf)(it));
    left += usize::from(is_forwards);
    for passed in 0..windows {
        let at = 32 * if is_forwards { passed } else { windows - 1 - passed };
        let starts = bytes::window(text.as_bytes(), at, begins_one);
        let count = starts.count_ones() as usize;
        if left <= count {
            let skipped = if is_forwards { left - 1 } else { count - left };
            return Some(
                at + (0..skipped).fold(starts, |it, _| it & (it - 1)).trailing_zeros() as usize,
            );
        }
        left -= count;
    }
    None
}

#[inline(never)]
fn encoded(character: char) -> (*const u8, usize) {
    let mut bytes = [0; 4];
    let length = character.encode_utf8(&mut bytes).len();
    let block = heap::allocate(Kind::Block, BYTES, 4);
    // SAFETY: it has room for four bytes.
    unsafe { block.content::<[u8; 4]>().write(bytes) };
    (block.content(), length)
}

/// The kind of value for `text`, unless that is one character.
#[inline(always)]
fn kind_of(text: &str, is_known_ascii: bool) -> Result<Kind, Value> {
    if let [only] = text.as_bytes() {
        Err(Value::new(Kind::Char, (*only).into()))
    } else if is_known_ascii || is_ascii(text.as_bytes()) {
        Ok(Kind::Ascii)
    } else {
        let first = text.chars().next().filter(|first| first.len_utf8() == text.len());
        first.map_or(Ok(Kind::Wide), |only| Err(Value::char(only)))
    }
}

#[inline(always)]
fn pointing(kind: Kind, start: *const u8, length: usize, room: usize) -> Value {
    let value = heap::allocate(kind, TEXT, size_of::<Text>());
    *fields(value) = Text { start: start.cast_mut(), length, characters: 0, room };
    value
}

/// Text that has its bytes itself, which the caller must fill.
#[inline(always)]
fn owning(kind: Kind, length: usize, room: usize) -> (Value, &'static mut [u8]) {
    let value = heap::allocate(kind, TEXT, size_of::<Text>() + length + room);
    let start = value.content::<Text>().wrapping_add(1).cast();
    *fields(value) = Text { start, length, characters: 0, room };
    // SAFETY: it has room for that.
    (value, unsafe { std::slice::from_raw_parts_mut(start, length) })
}

/// For `text` that stays where it is until the record ends.
#[inline(always)]
pub fn lasting(text: &str, is_known_ascii: bool) -> Value {
    let kind = kind_of(text, is_known_ascii);
    kind.map_or_else(|only| only, |kind| pointing(kind, text.as_ptr(), text.len(), 0))
}

/// As [`lasting`], in constant time, for `text` that has this many `characters`.
pub fn counted(text: &str, characters: usize) -> Value {
    if characters < 2 || characters == text.len() {
        return lasting(text, characters == text.len());
    }
    let value = pointing(Kind::Wide, text.as_ptr(), text.len(), 0);
    fields(value).characters = characters;
    value
}

/// As [`lasting`], if `bytes` are UTF-8.
#[inline(always)]
pub fn decode(bytes: &[u8], is_known_ascii: bool) -> Option<Value> {
    match is_known_ascii || is_ascii(bytes) {
        // SAFETY: ASCII is UTF-8.
        true => Some(lasting(unsafe { str::from_utf8_unchecked(bytes) }, true)),
        false => decode_wide(bytes),
    }
}

#[inline(never)]
fn decode_wide(bytes: &[u8]) -> Option<Value> {
    simdutf8::basic::from_utf8(bytes).ok().map(|text| lasting(text, false))
}

#[inline(always)]
pub fn utf8(bytes: &[u8]) -> Option<&str> {
    match is_ascii(bytes) {
        // SAFETY: ASCII is UTF-8.
        true => Some(unsafe { str::from_utf8_unchecked(bytes) }),
        false => simdutf8::basic::from_utf8(bytes).ok(),
    }
}

/// A copy of `text`.
#[inline(never)]
pub fn new(text: &str) -> Value {
    kind_of(text, false).map_or_else(|only| only, |kind| copied(kind, text))
}

#[inline(always)]
fn copied(kind: Kind, text: &str) -> Value {
    let (value, bytes) = owning(kind, text.len(), 0);
    // SAFETY: it is the last value in the heap.
    unsafe { bytes::copy_over(text.as_bytes(), bytes.as_mut_ptr()) };
    value
}

/// For the collector: the same text, with its object's bytes or else with its own.
pub(super) fn relocate(text: Value) -> Value {
    // SAFETY: it is null, or an object that the collector keeps.
    let object = unsafe { Borrowed::from_ptr_or_opt(py(), text.header().object) };
    match object.as_deref().and_then(crate::python::as_str) {
        Some(shared) => pointing(text.kind(), shared.as_ptr(), shared.len(), 0),
        None => copied(text.kind(), text.as_text().unwrap_or_default()),
    }
}

/// `text`, which is ASCII, with each byte changed by `change`, which gives ASCII.
#[inline(always)]
pub fn map_ascii(text: &str, change: impl Fn(v128) -> v128) -> Value {
    if let [only] = text.as_bytes() {
        return Value::char(u8x16_extract_lane::<0>(change(u8x16_splat(*only))).into());
    }
    let (value, bytes) = owning(Kind::Ascii, text.len(), 0);
    // SAFETY: it is the last value in the heap.
    unsafe { bytes::map_over(text.as_bytes(), bytes.as_mut_ptr(), change) };
    value
}

/// For [`map_ascii`]: gives the letters from `first` on the other case.
#[inline(always)]
pub fn other_case(first: u8) -> impl Fn(v128) -> v128 {
    move |it| v128_xor(it, v128_and(bytes::is_within(first, first + 25)(it), u8x16_splat(32)))
}

/// `text` backwards. It is ASCII, and not one character.
pub fn reversed_ascii(text: &str) -> Value {
    let (value, bytes) = owning(Kind::Ascii, text.len(), 0);
    bytes.iter_mut().zip(text.bytes().rev()).for_each(|(to, from)| *to = from);
    value
}

/// All the `parts`, with `between` each two. `None` unless all are text.
#[inline(always)]
pub fn join(between: Value, parts: &[Value]) -> Option<Value> {
    let (mark, Some((&first, later))) = (between.as_text()?.as_bytes(), parts.split_first()) else {
        return Some(lasting("", true));
    };
    let mut length = later.len().checked_mul(mark.len())?;
    let mut is_ascii = between.is_ascii() || later.is_empty();
    for part in parts {
        (length, is_ascii) = (length.checked_add(part.byte_count()?)?, is_ascii & part.is_ascii());
    }
    (length < isize::MAX as usize / 2).then_some(())?;
    let (value, all) = owning(if is_ascii { Kind::Ascii } else { Kind::Wide }, length, 0);
    let mut to = all.as_mut_ptr();
    // SAFETY: it has room for them all, and stays the last value in the heap.
    unsafe {
        to = first.copy_over(to);
        for part in later {
            bytes::copy_over(mark, to);
            to = part.copy_over(to.add(mark.len()));
        }
    }
    let only = || kind_of(value.as_text()?, is_ascii).err();
    Some(if length <= 4 { only().unwrap_or(value) } else { value })
}

/// `None` unless both are text.
pub fn concatenate(left: Value, right: Value) -> Option<Value> {
    let (first, second) = (left.as_text()?.as_bytes(), right.as_text()?.as_bytes());
    if first.is_empty() || second.is_empty() {
        return Some(if first.is_empty() { right } else { left });
    }
    let kind = if left.is_ascii() && right.is_ascii() { Kind::Ascii } else { Kind::Wide };
    let length = first.len() + second.len();
    if length < GROWS_FROM {
        let (value, all) = owning(kind, length, 0);
        // SAFETY: it is the last value in the heap.
        unsafe { right.copy_over(left.copy_over(all.as_mut_ptr())) };
        return Some(value);
    }
    let (value, bytes) = if first.len() >= GROWS_FROM && fields(left).room >= second.len() {
        let (start, room) = (fields(left).start, std::mem::take(&mut fields(left).room));
        // SAFETY: the room follows the text, and now belongs to the new one.
        let all = unsafe { std::slice::from_raw_parts_mut(start, length) };
        (pointing(kind, start, length, room - second.len()), all)
    } else {
        let (value, bytes) = owning(kind, length, length / 2);
        copy(first, &mut bytes[..first.len()]);
        (value, bytes)
    };
    copy(second, &mut bytes[first.len()..]);
    if left.is(Kind::Wide) && fields(left).characters != 0 {
        fields(value).characters = fields(left).characters + right.characters();
    }
    Some(value)
}

/// Text in the making.
pub struct Writer(Vec<u8>);

static SPARE: Single<Vec<Vec<u8>>> = Single::new(Vec::new());

/// The text that `write` writes, unless that gives `None`.
#[inline(always)]
pub fn build(write: impl FnOnce(&mut Writer) -> Option<()>) -> Option<Value> {
    let mut writer = Writer::spare();
    write(&mut writer).map(|()| new(writer.since(0)))
}

impl Drop for Writer {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.capacity() <= heap::LARGE {
            self.0.clear();
            SPARE.get().push(std::mem::take(&mut self.0));
        }
    }
}

impl Writer {
    /// An empty one, with the memory of an earlier one.
    #[inline(always)]
    pub fn spare() -> Writer {
        Writer(SPARE.get().pop().unwrap_or_default())
    }

    #[inline(always)]
    pub fn push(&mut self, text: &str) {
        bytes::append(text.as_bytes(), &mut self.0);
    }

    /// As [`map_ascii`].
    #[inline(always)]
    pub fn push_changed(&mut self, ascii: &str, change: impl Fn(v128) -> v128) {
        self.0.reserve(ascii.len() + bytes::SLACK);
        // SAFETY: the room is reserved.
        unsafe {
            bytes::map_over(ascii.as_bytes(), self.0.as_mut_ptr().add(self.0.len()), change);
            self.0.set_len(self.0.len() + ascii.len());
        }
    }

    #[inline(always)]
    pub fn push_char(&mut self, character: char) {
        match character {
            ..'\u{80}' => self.0.push(character as u8),
            _ => self.push(character.encode_utf8(&mut [0; 4])),
        }
    }

    #[inline(always)]
    pub fn repeat(&mut self, character: char, count: usize) {
        (0..count).for_each(|_| self.push_char(character));
    }

    /// With zeros before it, up to `width` digits.
    #[inline(always)]
    pub fn push_number(&mut self, number: u64, width: usize) {
        match (number, width) {
            (..100, 2) => self.0.extend([number as u8 / 10, number as u8 % 10].map(|it| b'0' + it)),
            _ => self.push_any_number(number, width),
        }
    }

    fn push_any_number(&mut self, number: u64, width: usize) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number);
        self.repeat('0', width.saturating_sub(digits.len()));
        self.push(digits);
    }

    pub fn length(&self) -> usize {
        self.0.len()
    }

    /// What was written after an earlier [`length`](Writer::length).
    pub fn since(&self, start: usize) -> &str {
        // SAFETY: only whole characters are written.
        unsafe { str::from_utf8_unchecked(&self.0[start..]) }
    }
}

/// As `split_once`, for a `mark` of ASCII.
#[inline(always)]
pub fn cut(text: &str, mark: u8) -> Option<(&str, &str)> {
    find_byte(text.as_bytes(), mark).map(|at| (&text[..at], &text[at + 1..]))
}

/// Where `needle` first is, in bytes.
#[inline(always)]
pub fn find(text: &str, needle: &str) -> Option<usize> {
    bytes::find(text.as_bytes(), needle.as_bytes())
}
