//! The core modules that an app makes while it runs, as the Python runtime does of a script's
//! functions. A module can join a component only as that is instantiated, so a call that brings a new
//! one starts again with it. `wit/programs.wit` has the contract.

use super::child::{self, Stop};
use super::{clip, engine};
use crate::job::limits::{self, MESSAGE_BYTES};
use crate::job::{Phase, lock};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use wasmparser::Payload;
use wasmtime::Module;

/// The request to a child.
pub const COMPILE: &str = "compile-module";
/// The name by which a component imports its module.
pub const IMPORT: &str = "own-module";
const EMPTY: &[u8] = b"\0asm\x01\0\0\0";
/// At most what an instance takes for each byte of its module, in functions, imports and elements.
const OVERHEAD_PER_BYTE: u64 = 16;

/// A step, a phase and a source. Their tasks nearly always make the same module.
pub type Place = (u32, Phase, u32);

/// A component, linked as `P` with one of its modules.
pub struct Joined<P> {
    pub digest: blake3::Hash,
    pub pre: P,
    pub overhead: u64,
}

type Outcome<P> = Result<Arc<Joined<P>>, String>;
type Link<P> = dyn Fn(&Module) -> wasmtime::Result<P> + Send + Sync;

/// Those of one component. They stay out of the code cache, which a script could otherwise fill.
pub struct Modules<P> {
    link: Box<Link<P>>,
    /// The child that compiles them. Without one, this process does.
    program: Option<PathBuf>,
    made: Mutex<HashMap<blake3::Hash, Arc<OnceLock<Outcome<P>>>>>,
    latest: Mutex<HashMap<Place, Arc<Joined<P>>>>,
}

impl<P> Modules<P> {
    pub fn new(link: Box<Link<P>>, program: Option<PathBuf>) -> Self {
        Modules { link, program, made: Mutex::default(), latest: Mutex::default() }
    }

    /// The one that a task at `place` last asked for.
    pub fn latest(&self, place: Place) -> Option<Arc<Joined<P>>> {
        lock(&self.latest).get(&place).cloned()
    }

    /// Compiles `wasm`, unless another task has or is doing so. The error says why it cannot.
    pub fn join(&self, place: Place, wasm: &[u8]) -> Outcome<P> {
        let digest = blake3::hash(wasm);
        let made = {
            let mut all = lock(&self.made);
            if all.len() >= limits::MODULES && !all.contains_key(&digest) {
                return Err(format!("the app has made {} modules already", limits::MODULES));
            }
            all.entry(digest).or_default().clone()
        };
        let make = || {
            let pre = (self.link)(&self.compile(wasm)?)?;
            let overhead = OVERHEAD_PER_BYTE * wasm.len() as u64;
            wasmtime::error::Ok(Arc::new(Joined { digest, pre, overhead }))
        };
        let explain = |error| clip(format!("{error:#}").trim(), MESSAGE_BYTES);
        let joined = made.get_or_init(|| make().map_err(explain)).clone()?;
        lock(&self.latest).insert(place, joined.clone());
        Ok(joined)
    }

    fn compile(&self, wasm: &[u8]) -> wasmtime::Result<Module> {
        let code = match &self.program {
            None => compile(wasm)?,
            Some(program) => match child::ask(program, COMPILE, wasm)? {
                Ok(code) => code,
                Err(Stop::Failed(why)) => wasmtime::bail!("{why}"),
                Err(_) => wasmtime::bail!("it takes too much time or memory to compile"),
            },
        };
        // SAFETY: our own compiler has just made these bytes.
        unsafe { Module::deserialize(engine::get(), code) }
    }
}

/// What a component gets until it has made a module.
pub fn empty() -> wasmtime::Result<Module> {
    Module::new(engine::get(), EMPTY)
}

fn compile(wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    for payload in wasmparser::Parser::new(0).parse_all(wasm) {
        use Payload::{DataSection, GlobalSection, MemorySection, TableSection};
        let is_state = matches!(
            payload?,
            DataSection(_) | GlobalSection(_) | MemorySection(_) | TableSection(_)
        );
        wasmtime::ensure!(!is_state, "it has a memory, a table, a global or data of its own");
    }
    let code = engine::get().precompile_module(wasm)?;
    wasmtime::ensure!(code.len() <= limits::MODULE_CODE_BYTES, "its code is too large");
    Ok(code)
}

pub fn compile_as_child(wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    child::limit(limits::MODULE_SECONDS, limits::MODULE_MEMORY)?;
    compile(wasm)
}
