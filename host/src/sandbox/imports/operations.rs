//! What an app tells of its operations.

use super::{Context, args};
use crate::job::limits::OPERATION_TEXT_BYTES;
use crate::job::{self, clip};
use crate::sandbox::host::Host;
use wasmtime::component::{ComponentType, Lift, LinkerInstance, WasmList, WasmStr};

/// An `operation` whose text is still in the app's memory.
#[derive(ComponentType, Lift)]
#[component(record)]
struct Operation {
    name: WasmStr,
    #[component(name = "is-of-reduce")]
    is_of_reduce: bool,
    file: WasmStr,
    line: u32,
    code: WasmStr,
    compilation: Option<Compilation>,
}

#[derive(ComponentType, Lift)]
#[component(record)]
struct Compilation {
    #[component(name = "is-compiled")]
    is_compiled: bool,
    reason: Option<WasmStr>,
}

pub fn link(operations: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    operations.func_wrap("declare-operations", declare)?;
    operations.func_wrap("watch-operation", watch)?;
    operations.func_wrap("count-rows", count_rows)?;
    operations.func_wrap("note-compilation", note_compilation)
}

fn declare(mut cx: Context, (step, list): (u32, WasmList<Operation>)) -> wasmtime::Result<()> {
    let room = if cx.data().is_planning() { cx.data().operations.room() } else { 0 };
    let lifted: Vec<_> = list.iter(&mut cx)?.take(room).collect::<wasmtime::Result<_>>()?;
    let copy = |it: Operation| {
        Ok(job::Operation {
            name: text(&mut cx, &it.name)?,
            is_of_reduce: it.is_of_reduce,
            file: text(&mut cx, &it.file)?,
            line: it.line,
            code: text(&mut cx, &it.code)?,
            compilation: it.compilation.map(|it| compilation(&mut cx, it)).transpose()?,
        })
    };
    let copied = lifted.into_iter().map(copy).collect::<wasmtime::Result<_>>()?;
    cx.data_mut().operations.declare(step, copied);
    Ok(())
}

fn watch(
    mut cx: Context,
    (running, reads, writes): (WasmList<u32>, u32, u32),
) -> wasmtime::Result<()> {
    let host = cx.data_mut();
    if running.len() != 1 {
        return Err(host.protocol("its running operation is not a list of one number"));
    }
    host.operations.watch(running, (reads, writes));
    Ok(())
}

fn count_rows(
    mut cx: Context,
    (number, rows_in, rows_out): (u32, u64, u64),
) -> wasmtime::Result<()> {
    if let Some(rows) = cx.data_mut().operations.rows(number) {
        rows.rows_in = rows.rows_in.saturating_add(rows_in);
        rows.rows_out = rows.rows_out.saturating_add(rows_out);
    }
    Ok(())
}

fn note_compilation(
    mut cx: Context,
    (number, noted, fallback_rows): (u32, Compilation, u64),
) -> wasmtime::Result<()> {
    let mut noted = compilation(&mut cx, noted)?;
    let number = cx.data().operations.calling.unwrap_or(number);
    if let Some(rows) = cx.data_mut().operations.rows(number) {
        rows.fallback_rows = rows.fallback_rows.saturating_add(fallback_rows);
        noted.reason = rows.compilation.take().and_then(|earlier| earlier.reason).or(noted.reason);
        rows.compilation = Some(noted);
    }
    Ok(())
}

fn compilation(cx: &mut Context, it: Compilation) -> wasmtime::Result<job::Compilation> {
    let reason = it.reason.map(|reason| text(cx, &reason)).transpose()?;
    Ok(job::Compilation { is_compiled: it.is_compiled, reason })
}

fn text(cx: &mut Context, text: &WasmStr) -> wasmtime::Result<String> {
    Ok(clip(&args::name(cx, text)?, OPERATION_TEXT_BYTES))
}
