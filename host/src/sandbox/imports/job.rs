//! What an app may ask about its job.

use super::{Context, args};
use crate::job::{ColumnQuery, ColumnSpec, During, Fault, Result, limits};
use crate::sandbox::host::Host;
use crate::sandbox::{clip, plan, trap};
use std::io::Read;
use wasmtime::component::{LinkerInstance, WasmStr};

pub const NOT_PLANNED: &str = "the columns of an input must first be asked for in `plan`";

pub fn link(job: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    job.func_wrap("param", |mut cx: Context, (name,): (WasmStr,)| {
        let name = args::name(&mut cx, &name)?;
        Ok((cx.data().environment().settings.params.get(&name).cloned(),))
    })?;
    for (name, own_kinds) in [("input-columns", false), ("input-kinds", true)] {
        job.func_wrap(name, move |mut cx: Context, asked: args::InputAndFields| {
            let (input, wanted) = args::input_and_fields(&mut cx, asked)?;
            let (host, query) =
                (cx.data_mut(), ColumnQuery { input, wanted, own_kinds, ..Default::default() });
            let columns = input_columns(host, &query).map_err(|fault| host.stop(fault))?;
            let columns = columns.map(|all| all.iter().map(plan::lower).collect::<Vec<_>>());
            Ok((columns.ok_or(NOT_PLANNED),))
        })?;
    }
    job.func_wrap("refuse", |mut cx: Context, (reason,): (WasmStr,)| {
        let reason = clip(&reason.to_str(&cx)?, limits::MESSAGE_BYTES + 1);
        let host = cx.data_mut();
        let fault = trap::refused(host.title(), &reason);
        Err::<(), _>(host.stop(fault))
    })?;
    job.func_wrap("read-file", |mut cx: Context, (name, offset, len): (WasmStr, u64, u32)| {
        let name = args::name(&mut cx, &name)?;
        let host = cx.data_mut();
        Ok((read_file(host, &name, offset, len).map_err(|fault| host.stop(fault))?,))
    })
}

pub fn input_columns(host: &mut Host, query: &ColumnQuery) -> Result<Option<Vec<ColumnSpec>>> {
    if let Some(columns) = host.environment().columns {
        let columns = columns(query)?;
        note_question(host);
        return Ok(Some(columns));
    }
    Ok(host.environment().settings.columns_of(query).cloned())
}

/// Reading an input is not the app's time, but asking again and again is.
pub fn note_question(host: &mut Host) {
    host.tables_asked += 1;
    if host.tables_asked <= limits::TABLES {
        host.progress();
    }
}

/// The outer error ends the task; the inner one is the app's to handle.
fn read_file(
    host: &mut Host,
    name: &str,
    offset: u64,
    len: u32,
) -> Result<Result<Vec<u8>, String>> {
    let Some(file) = host.environment().settings.files.get(name) else {
        return Ok(Err(format!("no side file `{name}`: pass --file {name}=PATH")));
    };
    let start = offset.min(file.size);
    let size = (file.size - start).min(len.into());
    if size > host.environment().limits.memory.min(limits::RECORD_BYTES as u64) {
        return Ok(Err("too many bytes at once: read the side file in pieces".into()));
    }
    if !host.memory.has_room(size) {
        return Err(Fault::records_too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    let mut reader = host.environment().files.read(file, start..start + size)?;
    reader.read_to_end(&mut bytes).during(|| format!("read {}", file.name))?;
    Ok(Ok(bytes))
}
