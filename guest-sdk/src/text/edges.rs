//! Lists where the words of a stretch of text start and end, with no branch for each word.

use super::letters::{WINDOW, letters};
use crate::tuning::Aligned;
use std::mem::MaybeUninit;

/// Long enough that starting costs little, short enough that its edges stay in the nearest cache.
const STRETCH: usize = 32 * WINDOW;

/// For each byte, the places of its set bits.
static PLACES: Aligned<[[u16; 8]; 256]> = {
    let (mut places, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let (mut bits, mut count) = (byte, 0);
        while bits != 0 {
            places[byte][count] = bits.trailing_zeros() as u16;
            (bits, count) = (bits & (bits - 1), count + 1);
        }
        byte += 1;
    }
    Aligned(places)
};

/// Room for an edge at each byte of a stretch, and of a window that starts at its end.
pub(super) struct Edges([MaybeUninit<u16>; STRETCH + WINDOW]);

impl Edges {
    #[inline(always)]
    pub fn new() -> Edges {
        Edges([MaybeUninit::uninit(); _])
    }

    /// The start and end of each word in the first part of `text`, and that part's length. It is
    /// zero if `text` starts with a word whose end was not seen.
    #[inline(never)]
    pub fn find(&mut self, text: &str) -> (&[[u16; 2]], usize) {
        // Two loops, since the processor overlaps more turns of a short one. A window that would
        // cut a character is up to three bytes shorter.
        let mut windows = [MaybeUninit::<(u64, u16)>::uninit(); STRETCH.div_ceil(WINDOW - 3)];
        let (mut base, mut count, mut before) = (0, 0, 0);
        while base < text.len().min(STRETCH) {
            let (letters, len) = letters(text, base);
            let flips = (letters ^ (letters << 1 | before)) & u64::MAX >> (WINDOW - len);
            before = letters >> (len - 1) & 1;
            windows[count].write((flips, base as u16));
            (base, count) = (base + len, count + 1);
        }
        let first = self.0.as_mut_ptr();
        let mut next = first;
        // SAFETY: that many were written.
        for &(flips, base) in unsafe { windows[..count].assume_init_ref() } {
            let mut offset = [base; 8];
            for byte in flips.to_le_bytes() {
                // SAFETY: there are no more edges before these 8 bytes than bytes, so 8 more fit.
                unsafe {
                    next.cast::<[u16; 8]>().write(add(PLACES.0[usize::from(byte)], offset));
                    next = next.add(byte.count_ones() as usize);
                }
                offset = add(offset, [8; 8]);
            }
        }
        // SAFETY: `next` has moved on from `first`, past edges that were written.
        let edges = unsafe { self.0[..next.offset_from_unsigned(first)].assume_init_ref() };
        let (words, open) = edges.as_chunks();
        (words, open.first().map_or(base.min(text.len()), |&start| start.into()))
    }
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
#[inline(always)]
fn add(a: [u16; 8], b: [u16; 8]) -> [u16; 8] {
    use std::arch::wasm32::{u16x8_add, v128};
    use std::mem::transmute;
    // SAFETY: both types are any 16 bytes.
    unsafe {
        let [a, b] = transmute::<[[u16; 8]; 2], [v128; 2]>([a, b]);
        transmute::<v128, [u16; 8]>(u16x8_add(a, b))
    }
}

#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
#[inline(always)]
fn add(a: [u16; 8], b: [u16; 8]) -> [u16; 8] {
    std::array::from_fn(|at| a[at] + b[at])
}
