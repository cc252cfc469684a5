//! Reads a whole column of short, plain numbers at once. One loop with no branch is several times as
//! quick as parsing each cell on the way through a row.

use super::Decimal;
use super::parse::{BYTES, is_digits_word, value_of_digits};
use crate::tuning::unrolled;

/// Where an entry has its scale. Eight digits fit below that.
const SCALE_SHIFT: u32 = 27;
/// The entry of a cell that is left to [`Decimal::parse`].
const OTHER: u32 = u32::MAX;

/// The cells that are up to eight digits, or up to seven with a point after the first.
pub(crate) struct ShortDecimals(Vec<u32>);

impl ShortDecimals {
    /// Cell `i` is `data[bounds[i]..bounds[i + 1]]`.
    ///
    /// # Safety
    /// `bounds` must ascend within `data`.
    #[inline(never)]
    pub unsafe fn read(data: &[u8], bounds: &[u32]) -> ShortDecimals {
        // SAFETY: the caller vouches for the bounds.
        ShortDecimals(unsafe {
            match memchr::memchr(b'.', data) {
                None => read_with(data, bounds, |digits, _| (digits, 0)),
                Some(_) => read_with(data, bounds, drop_point),
            }
        })
    }

    /// What [`Decimal::parse`] gives for cell `row`, if that is known.
    #[inline(always)]
    pub fn get(&self, row: usize, mark: Option<char>) -> Option<Decimal> {
        let entry = self.0[row];
        let (low, scale) = (entry % (1 << SCALE_SHIFT), entry >> SCALE_SHIFT);
        let is_known = scale == 0 || entry != OTHER && matches!(mark, None | Some('.'));
        is_known.then_some(Decimal { low: low.into(), high: 0, scale: scale.into() })
    }
}

/// `split` gets a cell's bytes less `'0'`, in the top of a word, and the number of bits below them.
/// It gives the digits and the scale.
///
/// # Safety
/// As for [`ShortDecimals::read`].
#[inline(always)]
unsafe fn read_with(
    data: &[u8],
    bounds: &[u32],
    split: impl Fn(u64, u32) -> (u64, u32),
) -> Vec<u32> {
    let mut entries = vec![OTHER; bounds.len() - 1];
    // Each cell is read together with the bytes before it, which the first few lack.
    let first = bounds[1..].partition_point(|&end| end < 8);
    let (bounds, slots) = (&bounds[first..], &mut entries[first..]);
    unrolled(
        slots.len(),
        #[inline(always)]
        |row| {
            // SAFETY: there is one more bound than slots, and they ascend from 8 on within `data`.
            let (start, end, word, slot) = unsafe {
                let [start, end] = *bounds.as_ptr().add(row).cast::<[u32; 2]>();
                let word = u64::from_le_bytes(*data.as_ptr().add(end as usize - 8).cast());
                (start, end, word, slots.get_unchecked_mut(row))
            };
            let below = 8u32.wrapping_sub(end - start).wrapping_mul(8) % 64;
            let (digits, scale) = split((word ^ (0x30 * BYTES)) >> below << below, below);
            let is_plain = is_digits_word(digits) & ((end - start).wrapping_sub(1) < 8);
            let entry = value_of_digits(digits) as u32 | scale << SCALE_SHIFT;
            *slot = std::hint::select_unpredictable(is_plain, entry, OTHER);
        },
    );
    entries
}

/// Moves the digits before the first point up into its place. A point that starts or ends the cell
/// stays, so that the cell is not taken for digits.
#[inline(always)]
fn drop_point(digits: u64, below: u32) -> (u64, u32) {
    let differences = digits ^ (u64::from(b'.' ^ b'0') * BYTES);
    let points = differences.wrapping_sub(BYTES) & !differences & (0x80 * BYTES);
    let at = points.trailing_zeros() / 8 * 8;
    let before = (1u64 << (at % 64)) - 1;
    let joined = (digits & before) << 8 | digits & (!before << 8);
    std::hint::select_unpredictable(
        (at > below) & (at < 56),
        (joined, 7u32.wrapping_sub(at / 8)),
        (digits, 0),
    )
}

#[test]
fn a_short_number_is_read_as_the_parser_reads_it() {
    let (mut rng, mut known) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..2_000 {
        let letters = ["0123456789", "0123456789.", "019./:-, e\u{1e}é"][round % 3];
        let letters: Vec<char> = letters.chars().collect();
        let mut cell =
            |_| (0..rng.usize(..11)).map(|_| letters[rng.usize(..letters.len())]).collect();
        let cells: Vec<String> = (0..round % 40).map(&mut cell).collect();
        let mut bounds = vec![0];
        cells.iter().for_each(|cell| bounds.push(bounds[bounds.len() - 1] + cell.len() as u32));
        // SAFETY: those are the bounds of the cells.
        let short = unsafe { ShortDecimals::read(cells.concat().as_bytes(), &bounds) };
        for (row, cell) in cells.iter().enumerate() {
            for mark in [None, Some('.'), Some(',')] {
                if let Some(number) = short.get(row, mark) {
                    assert_eq!(Decimal::parse(cell, mark).ok(), Some(number), "{cell} {mark:?}");
                    known += usize::from(number.scale > 0);
                }
            }
        }
    }
    assert!(known > 2_000, "{known}");
}
