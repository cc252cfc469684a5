//! The machine code of the query runtime, which the wheel carries: compiling it takes a minute.

use super::engine;
use wasmtime::component::Component;

/// The BLAKE3 hash of the component, and then its code in zstd. Empty, but in the wheel.
const CARRIED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sql.code"));

/// The code of the component with this `digest`, unless it needs another processor or other settings.
pub fn code(digest: &blake3::Hash) -> Option<Vec<u8>> {
    let code = zstd::decode_all(CARRIED.strip_prefix(digest.as_bytes())?).ok()?;
    // SAFETY: our own compiler made these bytes, and they are part of this program.
    unsafe { Component::deserialize(engine::get(), &code) }.is_ok().then_some(code)
}
