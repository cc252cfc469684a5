//! A Delta deletion vector: the numbers of a file's deleted rows, as a 64-bit Roaring bitmap.
//!
//! Rows are in blocks of 65,536. Only one block is unpacked at a time, so a small vector that stands
//! for very many rows takes little memory.

use std::ops::Range;

const MAGIC: u32 = 1_681_511_377;
const COOKIE: u32 = 12_346;
const COOKIE_WITH_RUNS: u32 = 12_347;
/// A bitmap with runs lists where its blocks start only if it has this many.
const BLOCKS_WITH_OFFSETS: usize = 4;
/// A block with more rows than this has a bit for each row, and not a list.
const LISTED_ROWS: usize = 4096;
const BLOCK_BYTES: usize = 8192;

pub struct DeletedRows {
    bytes: Vec<u8>,
    /// In ascending order.
    blocks: Vec<Block>,
    /// The number of the block that `bits` stands for.
    unpacked: Option<u64>,
    bits: Vec<u8>,
}

struct Block {
    number: u64,
    rows: usize,
    layout: Layout,
    /// Its place among the bytes.
    at: Range<usize>,
}

enum Layout {
    List,
    Bits,
    /// Each is a first row, and how many more follow it.
    Runs,
}

impl DeletedRows {
    /// `None` if the vector is malformed.
    pub fn parse(bytes: &[u8]) -> Option<DeletedRows> {
        let (mut input, mut blocks) = (Cursor { bytes, at: 0 }, Vec::new());
        (input.u32()? == MAGIC).then_some(())?;
        for _ in 0..u64::from_le_bytes(input.take(8)?.try_into().ok()?) {
            input.bitmap(&mut blocks)?;
        }
        let is_whole = input.at == bytes.len() && blocks.is_sorted_by(|a, b| a.number < b.number);
        is_whole.then(|| DeletedRows {
            bytes: bytes.into(),
            blocks,
            unpacked: None,
            bits: vec![0; BLOCK_BYTES],
        })
    }

    /// How many rows it says that it has.
    pub fn count(&self) -> u64 {
        self.blocks.iter().map(|block| block.rows as u64).sum()
    }

    pub fn has(&mut self, row: u64) -> bool {
        if self.unpacked != Some(row >> 16) {
            self.unpack(row >> 16);
        }
        self.bits[usize::from(row as u16) / 8] >> (row % 8) & 1 == 1
    }

    fn unpack(&mut self, number: u64) {
        self.unpacked = Some(number);
        self.bits.fill(0);
        let Ok(place) = self.blocks.binary_search_by_key(&number, |it| it.number) else { return };
        let Block { layout, at, .. } = &self.blocks[place];
        let (bytes, bits) = (&self.bytes[at.clone()], &mut self.bits);
        let set = |row: usize| bits[row / 8] |= 1 << (row % 8);
        match layout {
            Layout::List => bytes.chunks(2).map(short).for_each(set),
            Layout::Runs => runs(bytes).flatten().for_each(set),
            Layout::Bits => self.bits.copy_from_slice(bytes),
        }
    }
}

fn short(bytes: &[u8]) -> usize {
    u16::from_le_bytes([bytes[0], bytes[1]]).into()
}

fn runs(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    bytes.chunks(4).map(|run| short(run)..short(run) + short(&run[2..]) + 1)
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let taken = self.bytes[self.at..].get(..count)?;
        self.at += count;
        Some(taken)
    }

    fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?))
    }

    /// Reads the upper half of some rows' numbers, and the 32-bit bitmap of their lower halves.
    fn bitmap(&mut self, blocks: &mut Vec<Block>) -> Option<()> {
        let (upper, cookie) = (u64::from(self.u32()?), self.u32()?);
        let (count, run_marks) = match cookie {
            COOKIE => (self.u32()? as usize, &[][..]),
            _ if cookie & 0xffff == COOKIE_WITH_RUNS => {
                let count = (cookie >> 16) as usize + 1;
                (count, self.take(count.div_ceil(8))?)
            }
            _ => return None,
        };
        let headers = self.take(count.checked_mul(4)?)?;
        if cookie == COOKIE || count >= BLOCKS_WITH_OFFSETS {
            self.take(headers.len())?;
        }
        for (place, header) in headers.chunks(4).enumerate() {
            let rows = short(&header[2..]) + 1;
            let has_runs = run_marks.get(place / 8).is_some_and(|it| it >> (place % 8) & 1 == 1);
            let (layout, length) = match rows {
                _ if has_runs => (Layout::Runs, 4 * short(self.take(2)?)),
                ..=LISTED_ROWS => (Layout::List, 2 * rows),
                _ => (Layout::Bits, BLOCK_BYTES),
            };
            let (start, bytes) = (self.at, self.take(length)?);
            if has_runs {
                let fits = runs(bytes).all(|run| run.end <= 8 * BLOCK_BYTES);
                (fits && runs(bytes).map(|run| run.len()).sum::<usize>() == rows).then_some(())?;
            }
            let number = upper << 16 | short(header) as u64;
            blocks.push(Block { number, rows, layout, at: start..self.at });
        }
        Some(())
    }
}

#[test]
fn each_layout_gives_its_rows_and_no_cut_vector_parses() {
    let shorts = |all: &[u16]| all.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    let start = [&MAGIC.to_le_bytes()[..], &1u64.to_le_bytes(), &[0; 4], &shorts(&[12_347, 2])];
    let (headers, list, run) =
        (shorts(&[0, 1, 1, 8191, 3, 2]), shorts(&[5, 9]), shorts(&[1, 7, 2]));
    let bytes = [&start.concat()[..], &[0b100], &headers, &list, &[1; BLOCK_BYTES], &run].concat();
    let mut deleted = DeletedRows::parse(&bytes).unwrap();
    let found: Vec<_> = (0..5 << 16).filter(|&row| deleted.has(row)).collect();
    let expected = [5, 9].into_iter().chain((1 << 16..2 << 16).step_by(8));
    assert_eq!(found, expected.chain((7..10).map(|row| (3 << 16) + row)).collect::<Vec<_>>());
    assert_eq!(deleted.count(), found.len() as u64);
    assert!((0..bytes.len()).all(|end| DeletedRows::parse(&bytes[..end]).is_none()));
}
