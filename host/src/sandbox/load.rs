//! From a component's bytes to code that is ready to run.

use super::bundle::{Bundle, Wasm};
use super::compile::{self, Compiled};
use super::host::Linked;
use super::modules::Modules;
use super::symbols::Symbols;
use super::{child_main, link};
use crate::job::{Fault, Result};
use std::path::Path;

pub struct Loaded {
    pub linked: Linked,
    /// The BLAKE3 hash of the component, in hex.
    pub digest: String,
    /// What went wrong, short of failing.
    pub warning: Option<String>,
}

/// Compiles `wasm`, or takes it from the code cache. If it is not there, `announce` is first called.
pub fn load(name: &str, wasm: &Wasm, helper: Option<&Path>, announce: &dyn Fn()) -> Result<Loaded> {
    // Scripts differ only in their files, so all share the compiled code of one runtime.
    let (code, bundle) = Bundle::split(wasm)
        .map_err(|why| Fault::usage(format!("`{name}` is not a valid component: {why}")))?;
    let mut hasher = blake3::Hasher::new();
    let code_digest = hasher.update(&code).finalize();
    let digest = hasher.update(&wasm.component[code.len()..]).update(&wasm.added_files).finalize();
    let program = helper.map(Path::to_owned).or_else(child_main::own_program);
    let Compiled { component, overhead, warning } =
        compile::component(name, &code, &code_digest, program.as_deref(), announce)?;
    let pre =
        link::link(&component, None).map_err(|error| link::refusal(name, &component, &error))?;
    let (modules, symbols) = (Modules::new(program.clone()), Symbols::new(code, program));
    let linked = Linked { component, overhead, symbols, bundle, pre, modules };
    Ok(Loaded { linked, digest: digest.to_hex().to_string(), warning })
}
