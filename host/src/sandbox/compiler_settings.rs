//! The settings that decide what machine code a component becomes. The build script uses them too,
//! for the code that the wheel carries.

use wasmtime::{Config, WasmBacktraceDetails};

pub fn config() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        // `symbols` finds the source lines.
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        // Relaxed SIMD gives other results on other processors.
        .wasm_relaxed_simd(false)
        .wasm_memory64(false)
        .wasm_tail_call(false)
        .native_unwind_info(false)
        // Copy-on-write images need wasmtime's own mappings.
        .memory_init_cow(false);
    config
}
