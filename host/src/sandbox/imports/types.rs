//! The types of columns: an input's, and those that an app declares for its outputs.

use super::job::{NOT_PLANNED, input_columns};
use super::{Context, args};
use crate::job::{ColumnQuery, ColumnSpec, limits};
use crate::sandbox::host::Host;
use crate::sandbox::plan;
use wasmtime::component::{LinkerInstance, WasmStr};

pub fn link(types: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    types.func_wrap("peek-kinds", |mut cx: Context, asked: args::InputAndFields| {
        let (input, wanted) = args::input_and_fields(&mut cx, asked)?;
        let (host, query) = (
            cx.data_mut(),
            ColumnQuery { input, wanted, own_kinds: true, peeks: true, ..Default::default() },
        );
        let columns = input_columns(host, &query).map_err(|fault| host.stop(fault))?;
        let columns = columns.filter(|all| !all.is_empty());
        Ok((columns.map(|all| Vec::from_iter(all.iter().map(plan::lower))),))
    })?;
    types.func_wrap("input-types", |mut cx: Context, asked: args::InputAndFields| {
        let (input, wanted) = args::input_and_fields(&mut cx, asked)?;
        let (host, query) = (cx.data_mut(), ColumnQuery { input, wanted, ..Default::default() });
        let columns = input_columns(host, &query).map_err(|fault| host.stop(fault))?;
        let text = |column: &ColumnSpec| column.column_type().to_string();
        Ok((columns.map(|all| Vec::from_iter(all.iter().map(text))).ok_or(NOT_PLANNED),))
    })?;
    types.func_wrap("declare-type", |mut cx: Context, (output, column, text): (_, _, WasmStr)| {
        if !cx.data().is_planning() {
            return Ok((Ok(()),));
        }
        let (output, column) = (args::name(&mut cx, &output)?, args::name(&mut cx, &column)?);
        let text = args::text(&mut cx, &text, limits::PLAN_BYTES, "bytes in a type")?;
        Ok((cx.data_mut().declared_types.add(output, column, &text),))
    })
}
