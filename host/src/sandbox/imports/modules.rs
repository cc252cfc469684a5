//! Code that an app makes while it runs.

use super::Context;
use crate::job::limits::MODULE_BYTES;
use crate::sandbox::host::Host;
use wasmtime::component::{LinkerInstance, WasmList};

pub fn link(modules: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    modules.func_wrap("should-compile", |cx: Context, ()| Ok((cx.data().place().is_some(),)))?;
    modules.func_wrap("use-module", |mut cx: Context, (wasm,): (WasmList<u8>,)| {
        if wasm.len() > MODULE_BYTES {
            return Ok((Err(format!("its code has more than {MODULE_BYTES} bytes")),));
        }
        let wasm = wasm.as_le_slice(&cx).to_vec();
        Ok((cx.data_mut().use_module(&wasm)?,))
    })
}
