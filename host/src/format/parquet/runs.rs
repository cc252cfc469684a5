//! The two encodings in which a few bytes stand for any number of integers. They are walked here
//! without being stored. `None` means that the bytes are bad.

use crate::format::thrift::Input;

/// Calls `visit` with each of `count` levels, and how often it comes in a row.
pub fn levels(
    mut input: Input,
    width: u32,
    mut count: u64,
    visit: &mut impl FnMut(u64, u64),
) -> Option<()> {
    while count > 0 {
        let header = u32::try_from(input.varint()?).ok().filter(|&header| header > 0)?;
        let (is_packed, length) = (header & 1 == 1, u64::from(header >> 1));
        let length = count.min(if is_packed { 8 * length } else { length });
        if is_packed {
            packed_levels(&mut input, width, length, visit)?;
        } else {
            visit(bits(input.take(width.div_ceil(8).into())?, 0, width), length);
        }
        count -= length;
    }
    Some(())
}

/// As [`levels`], for levels of `width` bits that follow each other.
pub fn packed_levels(
    input: &mut Input,
    width: u32,
    count: u64,
    visit: &mut impl FnMut(u64, u64),
) -> Option<()> {
    let bytes = input.take((count * u64::from(width)).div_ceil(8))?;
    (0..count).for_each(|index| visit(bits(bytes, index, width), 1));
    Some(())
}

/// How many integers a run of deltas claims to hold.
pub fn delta_count(mut input: Input) -> Option<u64> {
    input.varint()?;
    input.varint()?;
    input.varint()
}

/// Calls `visit` with each integer of a run of deltas, and leaves `input` after it.
pub fn deltas(input: &mut Input, mut visit: impl FnMut(i32)) -> Option<()> {
    let (block, miniblocks, count) = (input.varint()?, input.varint()?, input.varint()?);
    let miniblock = block.checked_div(miniblocks).filter(|&values| values > 0)?;
    let mut value = input.integer()? as i32;
    let Some(mut left) = count.checked_sub(1) else { return Some(()) };
    visit(value);
    while left > 0 {
        let least = input.integer()? as i32;
        for &width in input.take(miniblocks)? {
            if left == 0 {
                break;
            }
            let width = Some(u32::from(width)).filter(|&width| width <= i32::BITS)?;
            let bytes = input.take(miniblock.checked_mul(width.into())?.div_ceil(8))?;
            for index in 0..left.min(miniblock) {
                value = value.wrapping_add(least).wrapping_add(bits(bytes, index, width) as i32);
                visit(value);
            }
            left = left.saturating_sub(miniblock);
        }
    }
    Some(())
}

/// The number at `index` among those of `width` bits, up to 32, that `bytes` hold, lowest bit first.
#[inline]
fn bits(bytes: &[u8], index: u64, width: u32) -> u64 {
    let start = index * u64::from(width);
    let bytes = &bytes[(start / 8) as usize..(start + u64::from(width)).div_ceil(8) as usize];
    let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    word >> (start % 8) & ((1 << width) - 1)
}
