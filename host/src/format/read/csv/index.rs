//! Finding the fields of many rows at once, 64 bytes at a time.
//!
//! A byte is within quotes if an odd number of quotes come before it. That holds only while quotes
//! stand at the edges of fields, so the index stops before the first row where one does not, or
//! that may hold an escape or a comment.

use super::row::{Dialect, Flaw, Row, Scanner};

/// The blocks that are classified before any is indexed. The processor overlaps more turns of two
/// short loops than of one long one.
const BLOCKS_AT_ONCE: usize = 16;

#[derive(Default)]
pub struct Index {
    /// The end of each field; past those of the last row, only room.
    ends: Vec<u32>,
    /// For each of `len` rows, how many of `ends` belong to it and to those before it; then room.
    rows: Vec<u32>,
    len: usize,
}

/// What a block needs to know of the byte before it; each is 0 or 1.
struct Carry {
    quoted: u64,
    /// A quote may open next: the byte ended a field or closed a quote.
    may_open: u64,
    closed: u64,
}

impl Index {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Row `number` of the `bytes` that were indexed.
    #[inline]
    pub fn row<'a>(&'a self, bytes: &'a [u8], number: usize) -> Row<'a> {
        let first = number.checked_sub(1).map_or(0, |before| self.rows[before] as usize);
        let start = first.checked_sub(1).map_or(0, |before| self.ends[before] as usize + 1);
        Row { bytes, start, ends: &self.ends[first..self.rows[number] as usize] }
    }

    /// The rows from `number` on, up to `most`, that have just `width` fields and start with a byte
    /// that no blank row does, and not as `is_odd` text does: where the first starts, and the ends of their fields.
    pub fn even_rows(
        &self,
        bytes: &[u8],
        number: usize,
        most: usize,
        width: usize,
        is_odd: impl Fn(&[u8]) -> bool,
    ) -> (usize, &[u32]) {
        let first = number.checked_sub(1).map_or(0, |before| self.rows[before] as usize);
        let start = self.row(bytes, number).start;
        let (mut last, mut at) = (first, start);
        for &count in self.rows[number..self.len].iter().take(most) {
            if count as usize != last + width
                || self.ends[last] as usize == at
                || bytes[at] <= b' '
                || is_odd(&bytes[at..])
            {
                break;
            }
            (last, at) = (last + width, self.ends[last + width - 1] as usize + 1);
        }
        (start, &self.ends[first..last])
    }

    /// The length of all the rows, with the newline of the last, even if the file lacks it.
    pub fn length(&self) -> usize {
        self.rows[..self.len].last().map_or(0, |&count| self.ends[count as usize - 1] as usize + 1)
    }

    /// Indexes the first row of `bytes`, whatever its quotes, if it ends within them.
    pub fn scan_one(&mut self, dialect: Dialect, bytes: &[u8], last: bool) -> Option<Flaw> {
        let mut scanner = Scanner::default();
        self.len = scanner.scan(dialect, bytes, last, &mut self.ends).is_some().into();
        self.rows.clear();
        self.rows.push(self.ends.len() as u32);
        scanner.flaw
    }

    /// Indexes the whole, regular rows that `bytes` start with.
    pub fn scan(&mut self, dialect: Dialect, bytes: &[u8]) {
        #[cfg(target_arch = "x86_64")]
        if avx2::is_there() {
            // SAFETY: the processor has the features that this is compiled for.
            return unsafe { avx2::scan(self, dialect, bytes) };
        }
        self.scan_with(dialect, bytes, matches, parity);
    }

    #[inline(always)]
    fn scan_with(
        &mut self,
        dialect: Dialect,
        bytes: &[u8],
        matches: impl Fn(&[u8; 64], u8) -> u64,
        parity: impl Fn(u64) -> u64,
    ) {
        match dialect {
            // The usual dialect gets a loop of its own, which need not ask what it has.
            Dialect { quote: Some(_), escape: None, comment: None, .. } => {
                let dialect = Dialect { escape: None, comment: None, ..dialect };
                self.scan_blocks(dialect, bytes, matches, parity);
            }
            _ => self.scan_blocks(dialect, bytes, matches, parity),
        }
    }

    #[inline(always)]
    fn scan_blocks(
        &mut self,
        dialect: Dialect,
        bytes: &[u8],
        matches: impl Fn(&[u8; 64], u8) -> u64,
        parity: impl Fn(u64) -> u64,
    ) {
        let mut carry = Carry { quoted: 0, may_open: 1, closed: 0 };
        let (blocks, rest) = bytes.as_chunks::<64>();
        let mut tail = [b'x'; 64];
        tail[..rest.len()].copy_from_slice(rest);
        let (mut found, mut base, mut masks) = (Counts::default(), 0, [(0, 0, 0); BLOCKS_AT_ONCE]);
        // The first goes alone, since in some files most scans end there.
        let (first, others) = blocks.split_at(blocks.len().min(1));
        'scan: for blocks in
            [first].into_iter().chain(others.chunks(BLOCKS_AT_ONCE)).chain([&[tail][..]])
        {
            for (masks, block) in masks.iter_mut().zip(blocks) {
                *masks = classify(dialect, |byte| matches(block, byte), &parity, &mut carry);
            }
            let ends = with_room(&mut self.ends, found.ends + 64 * blocks.len());
            let rows = with_room(&mut self.rows, found.rows + 64 * blocks.len());
            for &(fields, newlines, odd) in &masks[..blocks.len()] {
                if odd == 0 && base + 64 <= bytes.len() {
                    found.add(base as u32, (fields, ends), (newlines, rows));
                } else {
                    let regular = before_irregular(odd, &bytes[base..]) & below(bytes.len() - base);
                    found.add(base as u32, (fields & regular, ends), (newlines & regular, rows));
                    if regular != u64::MAX {
                        break 'scan;
                    }
                }
                base += 64;
            }
        }
        self.len = found.rows;
    }
}

fn with_room(list: &mut Vec<u32>, len: usize) -> &mut [u32] {
    list.resize(list.len().max(len), 0);
    list
}

/// How much of an index is filled.
#[derive(Default)]
struct Counts {
    ends: usize,
    rows: usize,
}

impl Counts {
    /// Notes the fields and rows that end in a block. Writing a few past the last costs less than a
    /// branch on each.
    #[inline(always)]
    fn add(
        &mut self,
        base: u32,
        (fields, ends): (u64, &mut [u32]),
        (newlines, rows): (u64, &mut [u32]),
    ) {
        let (ends, rows) =
            (&mut ends[self.ends..self.ends + 64], &mut rows[self.rows..self.rows + 64]);
        let before = self.ends as u32;
        self.ends += fields.count_ones() as usize;
        self.rows += newlines.count_ones() as usize;
        fill::<2>(rows, newlines, |left| {
            before + (fields & (left ^ left.wrapping_sub(1))).count_ones()
        });
        fill::<8>(ends, fields, |left| base + left.trailing_zeros());
    }
}

/// Fills a slot for each of `bits`, `N` at a time. `value` gets the bits that are left.
#[inline(always)]
fn fill<const N: usize>(slots: &mut [u32], mut bits: u64, value: impl Fn(u64) -> u32) {
    let mut write = |slots: &mut [u32; N]| {
        for slot in slots {
            // SAFETY: it is a reference. Volatile keeps these out of a vector, which is slower.
            unsafe { std::ptr::write_volatile(slot, value(bits)) };
            bits &= bits.wrapping_sub(1);
        }
        bits == 0
    };
    let (first, rest) = slots.as_chunks_mut().0.split_first_mut().expect("there is room");
    if !write(first) {
        rest.iter_mut().any(write);
    }
}

/// A bit for each byte: it ends a field; it ends a row; it makes its row irregular.
#[inline(always)]
fn classify(
    dialect: Dialect,
    matches: impl Fn(u8) -> u64,
    parity: impl Fn(u64) -> u64,
    carry: &mut Carry,
) -> (u64, u64, u64) {
    let optional = |byte: Option<u8>| match byte {
        Some(byte) => matches(byte),
        None => 0,
    };
    let (quotes, newlines) = (optional(dialect.quote), matches(dialect.newline));
    let quoted = parity(quotes) ^ carry.quoted.wrapping_neg();
    let ends = (matches(dialect.delimiter) | newlines) & !quoted;
    let (opens, closes) = (quotes & quoted, quotes & !quoted);
    let may_open = ends | closes;
    let odd = (opens & !(may_open << 1 | carry.may_open))
        | ((closes << 1 | carry.closed) & !(ends | quotes))
        | optional(dialect.escape)
        | optional(dialect.comment);
    *carry = Carry { quoted: quoted >> 63, may_open: may_open >> 63, closed: closes >> 63 };
    (ends, newlines & !quoted, odd)
}

/// The bits before the first of `odd` that is not just the CR of a CRLF after a closing quote.
#[inline(always)]
fn before_irregular(mut odd: u64, bytes: &[u8]) -> u64 {
    while odd != 0 {
        let place = odd.trailing_zeros() as usize;
        if bytes.get(place..place + 2) != Some(b"\r\n") {
            return below(place);
        }
        odd &= odd - 1;
    }
    u64::MAX
}

#[inline(always)]
fn below(place: usize) -> u64 {
    if place < 64 { (1 << place) - 1 } else { u64::MAX }
}

/// Each bit says whether an odd number of `bits` are set, up to its own place.
#[inline(always)]
fn parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ (bits << shift))
}

/// A bit for each byte of `block` that equals `byte`.
#[inline(always)]
fn matches(block: &[u8; 64], byte: u8) -> u64 {
    let flags = block.map(|found| u8::from(found == byte));
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080);
    flags.as_chunks::<8>().0.iter().rfold(0, |bits, flags| bits << 8 | gather(flags) >> 56)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::{Dialect, Index};
    use std::arch::x86_64::*;

    pub fn is_there() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("pclmulqdq")
    }

    #[target_feature(enable = "avx2,bmi1,popcnt,pclmulqdq")]
    pub fn scan(index: &mut Index, dialect: Dialect, bytes: &[u8]) {
        let parity = |bits: u64| {
            let product =
                _mm_clmulepi64_si128::<0>(_mm_set_epi64x(0, bits as i64), _mm_set1_epi8(-1));
            _mm_cvtsi128_si64(product) as u64
        };
        let matches = |block: &[u8; 64], byte: u8| {
            let half = |half: &[u8]| {
                // SAFETY: the load needs no alignment, and reads just the 32 bytes of `half`.
                let half = unsafe { _mm256_loadu_si256(half.as_ptr().cast()) };
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(half, _mm256_set1_epi8(byte as i8))) as u32
            };
            u64::from(half(&block[..32])) | u64::from(half(&block[32..])) << 32
        };
        index.scan_with(dialect, bytes, matches, parity);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMAS: Dialect = Dialect {
        has_guards: false,
        delimiter: b',',
        newline: b'\n',
        spaced: false,
        quote: Some(b'"'),
        escape: None,
        comment: None,
    };

    fn noise(rng: &mut fastrand::Rng, length: usize) -> Vec<u8> {
        let parts = [",", ",", "\n", "\r\n", "ab", "\"x,\ny\",", "\"\"\"\"\r\n", " ", "\"", "\r"];
        let kinds = rng.usize(5..=parts.len());
        (0..length).flat_map(|_| parts[rng.usize(..kinds)].bytes()).collect()
    }

    #[test]
    fn the_index_agrees_with_the_scanner() {
        let (mut index, mut one, mut compared) = (Index::default(), Index::default(), 0);
        for seed in 0..3_000 {
            let bytes = noise(&mut fastrand::Rng::with_seed(seed), seed as usize % 200);
            let dialect = Dialect {
                spaced: seed % 2 == 0,
                quote: COMMAS.quote.filter(|_| seed % 7 > 0),
                escape: (seed % 11 == 0).then_some(b' '),
                comment: (seed % 13 == 0).then_some(b'a'),
                ..COMMAS
            };
            index.scan(dialect, &bytes);
            for row in (0..index.len()).map(|number| index.row(&bytes, number)) {
                assert_eq!(one.scan_one(dialect, &bytes[row.start..], false), None, "seed {seed}");
                let ends: Vec<_> = row.ends.iter().map(|end| end - row.start as u32).collect();
                assert_eq!(one.row(&bytes, 0).ends, ends, "seed {seed}");
                compared += 1;
            }
        }
        assert!(compared > 10_000);
    }

    #[test]
    fn every_processor_finds_the_same_rows() {
        let (mut here, mut anywhere) = (Index::default(), Index::default());
        for seed in 0..100 {
            let bytes = noise(&mut fastrand::Rng::with_seed(seed), 200);
            here.scan(COMMAS, &bytes);
            anywhere.scan_with(COMMAS, &bytes, matches, parity);
            assert_eq!((here.len, &here.rows), (anywhere.len, &anywhere.rows));
            assert_eq!(here.ends, anywhere.ends);
        }
    }
}
