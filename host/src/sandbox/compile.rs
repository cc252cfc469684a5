//! From a component's bytes to machine code. A component can be built to make the compiler slow or
//! huge, or its code costly to load, so each is done first in a child process with limits.

use super::child::{self, Stop};
use super::link::link;
use super::{cache, clip, engine, overhead, prebuilt, trap};
use crate::job::limits::{self, MIB};
use crate::job::{During, ErrorKind, Fault, Result};
use crate::platform;
use std::path::Path;
use wasmtime::component::Component;

/// The requests to a child.
pub const COMPILE: &str = "compile";
pub const LOAD: &str = "load";

pub struct Compiled {
    pub component: Component,
    /// See [`overhead`]. It is the last eight bytes of the code, where wasmtime does not look.
    pub overhead: u64,
    /// Why the code could not be cached.
    pub warning: Option<String>,
}

/// Without a `program` to run as the child, compiles in this process.
pub fn component(
    name: &str,
    wasm: &[u8],
    digest: &blake3::Hash,
    program: Option<&Path>,
    announce: &dyn Fn(),
) -> Result<Compiled> {
    check_header(name, wasm)?;
    let entry = cache::Entry::of(digest);
    if let Some((component, overhead)) = entry.as_ref().ok().and_then(cache::Entry::load) {
        return Ok(Compiled { component, overhead, warning: None });
    }
    let prebuilt = prebuilt::code(digest);
    prebuilt.is_none().then(announce);
    let refuse = |error| invalid(name, &format!("{error:#}"));
    let code = match (prebuilt, program) {
        (Some(code), _) => with_overhead(code, wasm).map_err(refuse)?,
        (None, Some(program)) => in_children(name, wasm, program)?,
        (None, None) => compile(wasm).map_err(refuse)?,
    };
    let warning = entry.and_then(|entry| entry.store(&code)).err().map(|why| {
        format!("compiled code cannot be cached, so each run compiles the app again: {why}; set MR_CACHE_DIR to a folder of your own")
    });
    // SAFETY: our own compiler has just made these bytes.
    let component = unsafe { Component::deserialize(engine::get(), &code) }.map_err(|error| {
        Fault::engine(format!("cannot load the code of app `{name}`: {error:#}"))
    })?;
    let overhead = u64::from_le_bytes(*code.last_chunk().expect("code that loads is longer"));
    Ok(Compiled { component, overhead, warning })
}

fn compile(wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    with_overhead(engine::get().precompile_component(wasm)?, wasm)
}

fn with_overhead(mut code: Vec<u8>, wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    wasmtime::ensure!(code.len() as u64 <= limits::COMPILED_BYTES, "its code is too large");
    code.reserve_exact(size_of::<u64>());
    code.extend(overhead::of(wasm)?.to_le_bytes());
    Ok(code)
}

fn check_header(name: &str, wasm: &[u8]) -> Result<()> {
    let how = "build it with `mr build`, or `cargo build --release --target wasm32-wasip2`";
    if wasmparser::Parser::is_core_wasm(wasm) {
        Err(Fault::usage(format!("`{name}` is a core WebAssembly module, not a component"))
            .help(how))
    } else if !wasmparser::Parser::is_component(wasm) {
        Err(Fault::usage(format!("`{name}` is not a WebAssembly component")).help(how))
    } else {
        Ok(())
    }
}

fn invalid(name: &str, why: &str) -> Fault {
    Fault::usage(format!("`{name}` is not a valid component"))
        .detail(clip(why.trim(), limits::MESSAGE_BYTES))
}

fn cpu_seconds(wasm: &[u8]) -> u64 {
    let share = limits::COMPILE_SECONDS_PER_MIB * wasm.len() as u64 / MIB;
    (limits::COMPILE_SECONDS + share).min(limits::COMPILE_SECONDS_MAX)
}

fn in_children(name: &str, wasm: &[u8], program: &Path) -> Result<Vec<u8>> {
    let ask = |request: &str, input: &[u8], seconds: u64, memory: u64| {
        let answer = child::ask(program, request, input);
        let answer =
            answer.during(|| format!("start {} to {request} the app", program.display()))?;
        let past = |kind, limit: String| {
            Fault::new(kind, format!("app `{name}` takes more than {limit} to {request}"))
        };
        let has_few_addresses =
            platform::address_limit().is_some_and(|it| it < memory + limits::PROCESS_ADDRESSES);
        answer.map_err(|stop| match stop {
            Stop::Time => past(ErrorKind::Timeout, format!("{seconds} s of CPU time")),
            Stop::Memory if has_few_addresses => {
                trap::refused_memory(&format!("{request} app `{name}`"))
            }
            Stop::Memory => past(ErrorKind::Memory, format!("{} MiB of memory", memory / MIB)),
            Stop::Interrupted => Fault::interrupted(),
            Stop::Failed(why) => invalid(name, &why),
        })
    };
    let code = ask(COMPILE, wasm, cpu_seconds(wasm), limits::COMPILE_MEMORY)?;
    ask(LOAD, &code, limits::LOAD_SECONDS, limits::LOAD_MEMORY)?;
    Ok(code)
}

pub fn compile_as_child(wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    child::limit(cpu_seconds(wasm), limits::COMPILE_MEMORY)?;
    compile(wasm)
}

/// Does what the parent is about to do with the code, to see that it stays within limits.
pub fn load_as_child(code: &[u8]) -> wasmtime::Result<()> {
    child::limit(limits::LOAD_SECONDS, limits::LOAD_MEMORY + code.len() as u64)?;
    // SAFETY: the parent has these bytes from our own compiler.
    let component = unsafe { Component::deserialize(engine::get(), code) }?;
    // The parent will meet the same error, and explain it.
    let _ = link(&component, None);
    Ok(())
}
