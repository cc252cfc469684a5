//! The framing of shuffled pairs: the same in memory, on disk and between workers.
//!
//! A pair is two lengths, the key and the value. A block is a header and whole pairs.

use crate::job::Padded;
use crate::job::limits::RECORD_BYTES;
use std::hash::Hasher;
use std::io::{self, Read};
use twox_hash::XxHash3_64;

/// A length below this takes one byte. Any other is this byte and four more.
const LONG: u8 = u8::MAX;
/// The most that the lengths of one pair take, and what copying it may write past its end.
pub const SLACK: usize = 2 + 2 * Padded::HEAD;
/// No block is longer: a run, and then the largest pair.
pub const MAX_BLOCK: usize = (32 << 20) + 2 * RECORD_BYTES;
/// No block has more pairs: a run of empty ones. Each takes memory to sort.
const MAX_PAIRS: u32 = 1 << 20;

pub type Pair<'a> = (Padded<'a>, Padded<'a>);

/// Writes a pair at `to[at..]`, which has [`SLACK`] beside its key and value, and gives its end.
#[inline(always)]
pub fn put((key, value): Pair, to: &mut [u8], mut at: usize) -> usize {
    if let Some(key_head) = key.if_short()
        && let Some(value_head) = value.if_short()
    {
        let (key_len, value_len) = (key.len(), value.len());
        let room = &mut to[at..at + SLACK];
        room[..2].copy_from_slice(&[key_len as u8, value_len as u8]);
        room[2..][..Padded::HEAD].copy_from_slice(key_head);
        room[2 + key_len..][..Padded::HEAD].copy_from_slice(value_head);
        return at + 2 + key_len + value_len;
    }
    if key.len().max(value.len()) < LONG.into() {
        to[at..at + 2].copy_from_slice(&[key.len() as u8, value.len() as u8]);
        at += 2;
    } else {
        for len in [key.len(), value.len()] {
            to[at] = len.min(LONG.into()) as u8;
            to[at + 1..at + 5].copy_from_slice(&(len as u32).to_le_bytes());
            at += if len < LONG.into() { 1 } else { 5 };
        }
    }
    let at = key.put(to, at);
    value.put(to, at)
}

/// Where a pair's key starts, where its value starts, and where it ends.
#[derive(Clone, Copy, Default)]
pub struct PairOffsets {
    pub key: usize,
    pub value: usize,
    pub end: usize,
}

impl PairOffsets {
    /// Of the pair that starts at `at`.
    #[inline(always)]
    pub fn of(bytes: &[u8], at: usize) -> PairOffsets {
        match bytes[at..] {
            [key, value, ..] if key.max(value) < LONG => {
                PairOffsets::with(at + 2, key.into(), value.into())
            }
            _ => PairOffsets::of_long(bytes, at),
        }
    }

    #[inline(always)]
    fn with(at: usize, key: usize, value: usize) -> PairOffsets {
        PairOffsets { key: at, value: at + key, end: at + key + value }
    }

    #[inline]
    fn of_long(bytes: &[u8], mut at: usize) -> PairOffsets {
        let mut length = || {
            at += 1;
            match bytes[at - 1] {
                LONG => {
                    at += 4;
                    u32::from_le_bytes(bytes[at - 4..at].try_into().expect("four bytes")) as usize
                }
                short => short.into(),
            }
        };
        let (key, value) = (length(), length());
        PairOffsets::with(at, key, value)
    }

    #[inline]
    pub fn pair(self, bytes: &[u8]) -> Pair<'_> {
        (Padded::within(bytes, self.key..self.value), Padded::within(bytes, self.value..self.end))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Header {
    pub len: u32,
    pub pairs: u32,
    pub checksum: u64,
}

impl Header {
    pub const SIZE: usize = 16;
    /// Ends a whole section.
    pub const END: Header = Header { len: 0, pairs: 0, checksum: 1 };
    /// Stands for a section whose map output could not be opened.
    pub const MISSING: Header = Header { len: 0, pairs: 0, checksum: 2 };

    pub fn of(payload: &[u8], pairs: u32) -> Header {
        Header {
            len: payload.len() as u32,
            pairs,
            checksum: XxHash3_64::oneshot_with_seed(pairs.into(), payload),
        }
    }

    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        (u128::from(self.len) | u128::from(self.pairs) << 32 | u128::from(self.checksum) << 64)
            .to_le_bytes()
    }

    /// The next block's header, or `None` at the end of a section.
    pub fn read(from: &mut (impl Read + ?Sized)) -> io::Result<Option<Header>> {
        let mut bytes = [0; Self::SIZE];
        from.read_exact(&mut bytes)?;
        let bits = u128::from_le_bytes(bytes);
        match (Header {
            len: bits as u32,
            pairs: (bits >> 32) as u32,
            checksum: (bits >> 64) as u64,
        }) {
            Header::END => Ok(None),
            Header::MISSING => Err(io::Error::other("it is missing or its index is corrupt")),
            header
                if header.len as usize <= MAX_BLOCK
                    && (1..=MAX_PAIRS.min(header.len / 2)).contains(&header.pairs) =>
            {
                Ok(Some(header))
            }
            _ => Err(corrupt()),
        }
    }

    /// Reads and checks the block's pairs; `payload` has their length.
    pub fn read_payload(
        self,
        from: &mut (impl Read + ?Sized),
        payload: &mut [u8],
    ) -> io::Result<()> {
        from.read_exact(payload)?;
        if Header::of(payload, self.pairs) == self { Ok(()) } else { Err(corrupt()) }
    }
}

/// The size of the largest of the `count` pairs that `payload` must consist of. A checksum shows
/// only that a block is as its sender made it.
pub fn check_pairs(payload: &[u8], count: u32) -> io::Result<usize> {
    let (mut at, mut largest) = (0, 0);
    for _ in 0..count {
        let size = match payload.get(at..) {
            Some(&[key, value, ..]) if key.max(value) < LONG => 2 + key as usize + value as usize,
            rest => rest.and_then(size_of_long).ok_or_else(corrupt)?,
        };
        (at, largest) = (at + size, largest.max(size));
    }
    if at == payload.len() { Ok(largest) } else { Err(corrupt()) }
}

/// Reads and checks a block, and appends its pairs. Gives `false` at the end of a section.
pub fn append_block(from: &mut impl Read, to: &mut Vec<u8>) -> io::Result<bool> {
    let Some(header) = Header::read(from)? else { return Ok(false) };
    let start = to.len();
    to.resize(start + header.len as usize, 0);
    header.read_payload(from, &mut to[start..])?;
    check_pairs(&to[start..], header.pairs).map(|_| true)
}

/// Where each pair starts, in payloads that have been checked.
pub fn offsets(payloads: &[u8]) -> impl Iterator<Item = usize> {
    let within = |at: usize| (at < payloads.len()).then_some(at);
    std::iter::successors(within(0), move |&at| within(PairOffsets::of(payloads, at).end))
}

/// The pairs of such payloads.
pub fn pairs(payloads: &[u8]) -> impl Iterator<Item = Pair<'_>> {
    offsets(payloads).map(|at| PairOffsets::of(payloads, at).pair(payloads))
}

fn size_of_long(bytes: &[u8]) -> Option<usize> {
    let width = |at: usize| bytes.get(at).map(|&first| if first == LONG { 5 } else { 1 });
    let lengths = width(0)? + width(width(0)?)?;
    (lengths <= bytes.len()).then(|| PairOffsets::of_long(bytes, 0).end)
}

/// Writes a block of one pair, without a copy of it.
pub fn write_alone((key, value): Pair, to: &mut impl io::Write) -> io::Result<Header> {
    let lengths = [key.len(), value.len()].map(|len| {
        let [a, b, c, d] = (len as u32).to_le_bytes();
        [LONG, a, b, c, d]
    });
    let (pieces, mut hash) = ([lengths.as_flattened(), &key, &value], XxHash3_64::with_seed(1));
    pieces.iter().for_each(|piece| hash.write(piece));
    let len = pieces.iter().map(|piece| piece.len() as u32).sum();
    let header = Header { len, pairs: 1, checksum: hash.finish() };
    to.write_all(&header.to_bytes())?;
    pieces.iter().try_for_each(|piece| to.write_all(piece)).map(|()| header)
}

fn corrupt() -> io::Error {
    io::Error::other("a block is corrupt")
}

/// Pairs on their way into a block.
#[derive(Default)]
pub struct BlockBuilder {
    /// The first `len` bytes count. One check for room costs less than one for each piece.
    room: Vec<u8>,
    pub len: usize,
    pub pairs: u32,
}

impl BlockBuilder {
    #[inline(always)]
    pub fn push(&mut self, pair: Pair) {
        let most = self.len + pair.0.len() + pair.1.len() + SLACK;
        if most > self.room.len() {
            self.grow(most);
        }
        (self.len, self.pairs) = (put(pair, &mut self.room, self.len), self.pairs + 1);
    }

    #[cold]
    fn grow(&mut self, least: usize) {
        self.room.resize(least + self.len / 4, 0);
    }

    pub fn memory(&self) -> usize {
        self.room.capacity()
    }

    /// Gives the block's payload and its number of pairs, and starts another.
    pub fn take(&mut self) -> (&[u8], u32) {
        (&self.room[..std::mem::take(&mut self.len)], std::mem::take(&mut self.pairs))
    }

    /// Writes the block and starts another.
    pub fn write(&mut self, to: &mut impl io::Write) -> io::Result<Header> {
        let (payload, pairs) = self.take();
        let header = Header::of(payload, pairs);
        to.write_all(&header.to_bytes())?;
        to.write_all(payload)?;
        Ok(header)
    }
}
