//! Comparing, searching and copying short runs of bytes.
//!
//! In the sandbox each round of a loop checks for a timeout, and `memory.copy` is a call to the host.
//! So these take up to 32 bytes at once, whatever the length, and drop what lies past the end. All of
//! the memory can be read, and neither `malloc` nor `allocator.rs` hands out its last [`SLACK`] bytes.

use std::arch::wasm32::*;
use std::hash::BuildHasher;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// How far past their end bytes are read, and by [`copy_over`] written.
pub const SLACK: usize = 32;

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<T>(T);

/// What lies `at` this place of `bytes`, which is at most 16 past their end.
#[inline(always)]
fn load<T: Copy>(bytes: &[u8], at: usize) -> T {
    static ZERO: usize = 0;
    // SAFETY: it is in the memory. The compiler takes a read that is larger than a small array for one
    // of something else. So the address escapes and is hidden, and the fence has the array written.
    unsafe {
        let address = bytes.as_ptr().expose_provenance() + (&raw const ZERO).read_volatile() + at;
        compiler_fence(SeqCst);
        std::ptr::with_exposed_provenance::<Unaligned<T>>(address).read_volatile().0
    }
}

/// A bit for each of the first `count` places, up to 32.
#[inline(always)]
fn below(count: usize) -> u32 {
    ((1u64 << count.min(32)) - 1) as u32
}

/// A bit for each of the 32 `bytes` from `at` on that passes `test`, which sets the top bit of its lane.
#[inline(always)]
pub fn window(bytes: &[u8], at: usize, test: impl Fn(v128) -> v128) -> u32 {
    let half = |at| u32::from(u8x16_bitmask(test(load(bytes, at))));
    (half(at) | half(at + 16) << 16) & below(bytes.len() - at)
}

/// The test for a `byte`.
#[inline(always)]
pub fn is(byte: u8) -> impl Fn(v128) -> v128 + Copy {
    move |lanes| u8x16_eq(lanes, u8x16_splat(byte))
}

/// The test for the bytes from `first` to `last`.
#[inline(always)]
pub fn is_within(first: u8, last: u8) -> impl Fn(v128) -> v128 + Copy {
    move |lanes| u8x16_le(u8x16_sub(lanes, u8x16_splat(first)), u8x16_splat(last - first))
}

/// Some characters of ASCII. The low four bits of each pick a byte, and the others a bit in that.
#[derive(Clone, Copy)]
pub struct AsciiSet([u8; 16]);

impl AsciiSet {
    pub const ALL: AsciiSet = AsciiSet([0xff; 16]);

    /// Other bytes are left out.
    pub fn of(members: impl IntoIterator<Item = u8>) -> AsciiSet {
        let mut bits = [0; 16];
        let members = members.into_iter().filter(u8::is_ascii);
        members.for_each(|it| bits[usize::from(it & 15)] |= 1 << (it >> 4));
        AsciiSet(bits)
    }

    pub fn add(&mut self, more: AsciiSet) {
        self.0 = (u128::from_ne_bytes(self.0) | u128::from_ne_bytes(more.0)).to_ne_bytes();
    }

    pub fn overlaps(self, other: AsciiSet) -> bool {
        u128::from_ne_bytes(self.0) & u128::from_ne_bytes(other.0) != 0
    }

    #[inline(always)]
    pub fn has(&self, byte: u8) -> bool {
        u32::from(self.0[usize::from(byte & 15)]) >> (byte >> 4) & 1 == 1
    }

    /// The test for its members.
    #[inline(always)]
    pub fn has_each(&self, lanes: v128) -> v128 {
        // SAFETY: it has that many bytes, and a load needs no alignment.
        let own = unsafe { v128_load(self.0.as_ptr().cast()) };
        let bits = u8x16(1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0);
        let byte = u8x16_swizzle(own, v128_and(lanes, u8x16_splat(15)));
        u8x16_ne(v128_and(byte, u8x16_swizzle(bits, u8x16_shr(lanes, 4))), u8x16_splat(0))
    }

    /// The test for its members, and for the first byte of each character that is not ASCII.
    #[inline(always)]
    pub fn may_have_each(&self, lanes: v128) -> v128 {
        v128_or(self.has_each(lanes), u8x16_ge(lanes, u8x16_splat(0xc0)))
    }
}

/// The places of the `bytes` that pass `test`.
#[inline(always)]
pub fn places(bytes: &[u8], test: impl Fn(v128) -> v128 + Copy) -> impl Iterator<Item = usize> {
    let (mut at, mut found) = (0, window(bytes, 0, test));
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while found == 0 {
                at = Some(at + 32).filter(|&it| it < bytes.len())?;
                found = window(bytes, at, test);
            }
            let place = at + found.trailing_zeros() as usize;
            found &= found - 1;
            Some(place)
        },
    )
}

/// The first eight `bytes`, with zeros for those that are missing.
#[inline(always)]
pub fn head(bytes: &[u8]) -> u64 {
    load::<u64>(bytes, 0) & if bytes.len() < 8 { (1 << (8 * bytes.len())) - 1 } else { u64::MAX }
}

/// As [`head`], for sixteen.
#[inline(always)]
pub fn words(bytes: &[u8]) -> [u64; 2] {
    let numbers = u8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    let own = v128_and(load(bytes, 0), u8x16_lt(numbers, u8x16_splat(bytes.len().min(16) as u8)));
    [u64x2_extract_lane::<0>(own), u64x2_extract_lane::<1>(own)]
}

#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    #[inline(never)]
    fn same_long(a: &[u8], b: &[u8]) -> bool {
        (0..a.len().div_ceil(16)).all(|it| differences(a, b, 16 * it) == 0)
    }
    #[inline(always)]
    fn differences(a: &[u8], b: &[u8], at: usize) -> u32 {
        u32::from(u8x16_bitmask(u8x16_ne(load(a, at), load(b, at)))) & below(a.len() - at)
    }
    ((a.len() == b.len()) & (differences(a, b, 0) == 0)) && (a.len() <= 16 || same_long(a, b))
}

#[inline(always)]
pub fn is_ascii(bytes: &[u8]) -> bool {
    #[inline(never)]
    fn is_long_ascii(bytes: &[u8]) -> bool {
        places(bytes, |lanes| lanes).next().is_none()
    }
    window(bytes, 0, |lanes| lanes) == 0 && (bytes.len() <= 32 || is_long_ascii(&bytes[32..]))
}

#[inline(always)]
pub fn mix(bits: u64) -> u64 {
    (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Its high bits are the best.
#[inline(always)]
pub fn hash(bytes: &[u8]) -> u64 {
    #[inline(never)]
    fn hash_long(bytes: &[u8]) -> u64 {
        foldhash::fast::FixedState::default().hash_one(bytes)
    }
    let add = |hash: u64, [low, high]: [u64; 2]| mix(mix(hash ^ low) ^ high);
    match bytes.len() {
        ..=16 => add(0, words(bytes)),
        17..=32 => add(add(0, words(bytes)), words(&bytes[16..])),
        _ => hash_long(bytes),
    }
}

#[inline(always)]
pub fn find_byte(bytes: &[u8], byte: u8) -> Option<usize> {
    #[inline(never)]
    fn find_later(bytes: &[u8], byte: u8) -> Option<usize> {
        places(&bytes[32..], is(byte)).next().map(|it| it + 32)
    }
    match window(bytes, 0, is(byte)) {
        0 if bytes.len() <= 32 => None,
        0 => find_later(bytes, byte),
        found => Some(found.trailing_zeros() as usize),
    }
}

/// The last place of the `bytes` that passes `test`.
#[inline(always)]
pub fn find_last(mut bytes: &[u8], test: impl Fn(v128) -> v128 + Copy) -> Option<usize> {
    loop {
        let start = bytes.len().saturating_sub(32);
        match window(bytes, start, test) {
            0 if start == 0 => return None,
            0 => bytes = &bytes[..start],
            found => return Some(start + found.ilog2() as usize),
        }
    }
}

/// Where `needle` first is.
#[inline(always)]
pub fn find(bytes: &[u8], needle: &[u8]) -> Option<usize> {
    /// Up to here, setting a search up costs more than the worst case without.
    const SHORT: usize = 256;
    #[inline(never)]
    fn find_anywhere(bytes: &[u8], needle: &[u8]) -> Option<usize> {
        if bytes.len() > SHORT {
            return memchr::memmem::find(bytes, needle);
        }
        places(&bytes[..=bytes.len() - needle.len()], is(needle[0]))
            .find(|&at| same(&bytes[at..][..needle.len()], needle))
    }
    let (Some(&first), Some(&last)) = (needle.first(), needle.last()) else { return Some(0) };
    let ends = bytes.get(needle.len() - 1..)?;
    let found = window(bytes, 0, is(first)) & window(ends, 0, is(last));
    let at = found.trailing_zeros() as usize;
    match found {
        0 if ends.len() <= 32 => None,
        1.. if same(&bytes[at..][..needle.len()], needle) => Some(at),
        _ => find_anywhere(bytes, needle),
    }
}

/// Writes `from`, with each 16 changed by `change`, to `to`.
///
/// # Safety
/// There must be room for them, and [`SLACK`] more bytes that are not in use.
#[inline(always)]
pub unsafe fn map_over(from: &[u8], to: *mut u8, change: impl Fn(v128) -> v128) {
    // SAFETY: as above.
    let put = |at| unsafe { v128_store(to.add(at).cast(), change(load(from, at))) };
    put(0);
    put(16);
    (2..from.len().div_ceil(16)).for_each(|it| put(16 * it));
}

/// As [`map_over`], with no change.
#[inline(always)]
pub unsafe fn copy_over(from: &[u8], to: *mut u8) {
    // SAFETY: as there.
    unsafe {
        match from.len() {
            ..=32 => map_over(from, to, |lanes| lanes),
            length => to.copy_from_nonoverlapping(from.as_ptr(), length),
        }
    }
}

/// As `extend_from_slice`.
#[inline(always)]
pub fn append(bytes: &[u8], to: &mut Vec<u8>) {
    to.reserve(bytes.len() + SLACK);
    // SAFETY: the room is reserved.
    unsafe {
        copy_over(bytes, to.as_mut_ptr().add(to.len()));
        to.set_len(to.len() + bytes.len());
    }
}

/// As `copy_from_slice`.
#[inline(always)]
pub fn copy(from: &[u8], to: &mut [u8]) {
    #[inline(always)]
    fn both_ends<const SIZE: usize>(from: &[u8], to: &mut [u8]) {
        to[..SIZE].copy_from_slice(&from[..SIZE]);
        to[from.len() - SIZE..][..SIZE].copy_from_slice(&from[from.len() - SIZE..]);
    }
    match from.len() {
        0 => {}
        1 => to[0] = from[0],
        2..4 => both_ends::<2>(from, to),
        4..8 => both_ends::<4>(from, to),
        8..=16 => both_ends::<8>(from, to),
        17..=32 => both_ends::<16>(from, to),
        _ => to.copy_from_slice(from),
    }
}
