//! Builds the query runtime and its machine code, for the wheel's binary to carry.

#[path = "../src/sandbox/compiler_settings.rs"]
mod compiler_settings;
#[path = "../src/toolchain/query_build.rs"]
mod query_build;

use std::path::Path;
use std::{env, fs, io};

const ZSTD_LEVEL: i32 = 9;

pub fn build(out: &Path) -> io::Result<()> {
    let (mut cargo, built) = query_build::command(Path::new("../query"), &out.join("query"));
    if !cargo.status()?.success() {
        return Err(io::Error::other("cannot build the query runtime"));
    }
    let wasm = fs::read(built)?;
    let code = machine_code(&wasm).map_err(|error| io::Error::other(format!("{error:#}")))?;
    let packed = zstd::encode_all(&code[..], ZSTD_LEVEL)?;
    fs::write(out.join("sql.code"), [blake3::hash(&wasm).as_bytes(), &packed[..]].concat())?;
    fs::write(out.join("sql.wasm"), wasm)
}

/// For any processor of the wheel's family; on x86-64, any with AVX2.
fn machine_code(wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    let (mut config, target) = (compiler_settings::config(), env::var("TARGET")?);
    config.target(&target)?;
    if target.starts_with("x86_64") {
        // SAFETY: wasmtime refuses to load the code on a processor that lacks these instructions.
        unsafe { config.cranelift_flag_enable("x86-64-v3") };
    }
    wasmtime::Engine::new(&config)?.precompile_component(wasm)
}
