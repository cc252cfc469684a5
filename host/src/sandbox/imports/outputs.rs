//! An app's named outputs. `emit-to` is with the other ways to emit.

use super::{Context, args};
use crate::job::limits;
use crate::sandbox::bindings::mr::app::description::{ColumnKind, ColumnSpec};
use crate::sandbox::host::Host;
use crate::sandbox::plan::{self, Refusal};
use wasmtime::component::{ComponentType, Lift, LinkerInstance, WasmList, WasmStr};

/// A `column-spec` whose name is still in the app's memory.
#[derive(ComponentType, Lift)]
#[component(record)]
struct Column {
    name: WasmStr,
    kind: ColumnKind,
}

pub fn link(outputs: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    outputs.func_wrap("declare-output", declare_output)?;
    outputs.func_wrap("name-main-output", |mut cx: Context, (name,): (WasmStr,)| {
        if cx.data().is_planning() {
            let name = args::name(&mut cx, &name)?;
            let host = cx.data_mut();
            host.main_output = Some(plan::output_name(name).map_err(|why| refuse(host, why))?);
        }
        Ok(())
    })
}

fn declare_output(
    mut cx: Context,
    (name, columns): (WasmStr, WasmList<Column>),
) -> wasmtime::Result<()> {
    if !cx.data().is_planning() {
        return Ok(());
    }
    let name = args::name(&mut cx, &name)?;
    let mut specs = Vec::new();
    for Column { name, kind } in args::list(&mut cx, &columns, "columns")? {
        specs.push(ColumnSpec { name: args::name(&mut cx, &name)?, kind });
    }
    let host = cx.data_mut();
    host.at_most(host.named_outputs.len() + 1, limits::NAMED_OUTPUTS, "named outputs")?;
    let output = plan::named_output(name, specs).map_err(|why| refuse(host, why))?;
    host.named_outputs.push(output);
    Ok(())
}

fn refuse(host: &mut Host, why: Refusal) -> wasmtime::Error {
    host.stop(why.fault(host.title()))
}
