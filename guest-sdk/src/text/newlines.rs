//! Finds line ends 64 bytes at a time. A search that starts anew for each line spends most of its
//! time starting.

/// The offset of the `\n` that ends each record of a batch from `next-records`: of every one in
/// `bytes`, if no `ends` are listed.
#[inline(always)]
pub fn record_ends(bytes: &[u8], ends: &[u32]) -> impl Iterator<Item = usize> {
    // The list is looked at only once the search has ended, so that it costs single lines nothing.
    let (bytes, mut ends) = (if ends.is_empty() { bytes } else { &[] }, ends.iter());
    let (mut next, mut found) = (0, 0u64);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while found == 0 {
                let Some(rest) = bytes.get(next..) else {
                    return ends.next().map(|&end| end as usize - 1);
                };
                found = match rest.first_chunk() {
                    Some(window) => mask(window),
                    None => mask_tail(rest),
                };
                next += 64;
            }
            let at = next - 64 + found.trailing_zeros() as usize;
            found &= found - 1;
            Some(at)
        },
    )
}

#[cold]
#[inline(never)]
fn mask_tail(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(byte == b'\n'))
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
#[inline(always)]
fn mask(window: &[u8; 64]) -> u64 {
    use std::arch::wasm32::*;
    window.as_chunks::<16>().0.iter().rfold(0, |bits, lane| {
        // SAFETY: the load reads the 16 bytes of `lane`, and needs no alignment.
        let bytes = unsafe { v128_load(lane.as_ptr().cast()) };
        bits << 16 | u64::from(u8x16_bitmask(u8x16_eq(bytes, u8x16_splat(b'\n'))))
    })
}

#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
fn mask(window: &[u8; 64]) -> u64 {
    memchr::memchr_iter(b'\n', window).fold(0, |bits, at| bits | 1 << at)
}

#[test]
fn newlines_are_those_of_a_plain_search() {
    let mut rng = fastrand::Rng::with_seed(1);
    for len in 0..400 {
        let bytes: Vec<_> = (0..len).map(|_| b'\n' + rng.u8(..=len as u8 % 90)).collect();
        assert!(record_ends(&bytes, &[]).eq(memchr::memchr_iter(b'\n', &bytes)), "{bytes:?}");
    }
}
