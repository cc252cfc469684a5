//! Short byte strings, read a whole word at a time.

use std::ops::{Deref, Range};

/// A byte string together with whatever follows it in its buffer. Reading past its end and dropping
/// the excess needs no branch on its length, which the processor could not predict.
#[derive(Clone, Copy)]
pub struct Padded<'a> {
    rest: &'a [u8],
    len: usize,
}

impl<'a> Padded<'a> {
    pub const HEAD: usize = 16;
    /// What is copied at once of strings that are often longer than that.
    pub const WIDE: usize = 64;

    #[inline]
    pub fn within(buffer: &'a [u8], range: Range<usize>) -> Self {
        Padded { rest: &buffer[range.start..], len: range.end - range.start }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.rest[..self.len]
    }

    /// Its first [`HEAD`](Self::HEAD) bytes, little-endian, with zeros for those that it lacks.
    #[inline]
    pub fn head(self) -> u128 {
        static KEEP: [[u8; Padded::HEAD]; 2] = [[0xff; Padded::HEAD], [0; Padded::HEAD]];
        let load = |bytes: &[u8]| bytes.first_chunk().copied().map(u128::from_le_bytes);
        let short = || self.rest.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let keep = load(&KEEP.as_flattened()[Self::HEAD - self.len.min(Self::HEAD)..]);
        load(self.rest).unwrap_or_else(short) & keep.expect("the mask is twice as long")
    }

    /// Its bytes and those that follow, if one word holds it all.
    #[inline(always)]
    pub fn if_short(self) -> Option<&'a [u8; Padded::HEAD]> {
        if self.len <= Self::HEAD { self.rest.first_chunk() } else { None }
    }

    /// Copies it to `to[at..]`, which has [`HEAD`](Self::HEAD) bytes to spare, and gives its end.
    #[inline(always)]
    pub fn put(self, to: &mut [u8], at: usize) -> usize {
        self.put_as::<{ Padded::HEAD }>(to, at)
    }

    /// The same with `COPIED` bytes to spare. A string of up to that length is copied as that many.
    #[inline(always)]
    pub fn put_as<const COPIED: usize>(self, to: &mut [u8], at: usize) -> usize {
        match self.rest.first_chunk::<COPIED>().filter(|_| self.len <= COPIED) {
            Some(all) => *to[at..].first_chunk_mut().expect("there are bytes to spare") = *all,
            None => copy_apart(self.bytes(), &mut to[at..]),
        }
        at + self.len
    }

    #[inline(always)]
    pub fn append_to(self, to: &mut Vec<u8>) {
        match self.if_short() {
            Some(head) => {
                let end = to.len() + self.len;
                to.extend_from_slice(head);
                to.truncate(end);
            }
            None => to.extend_from_slice(&self),
        }
    }
}

/// If it were inlined, the compiler would make one call to `memcpy` of this and the short copy.
#[inline(never)]
fn copy_apart(bytes: &[u8], to: &mut [u8]) {
    to[..bytes.len()].copy_from_slice(bytes);
}

impl<'a> From<&'a [u8]> for Padded<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Padded { rest: bytes, len: bytes.len() }
    }
}

impl Deref for Padded<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}
