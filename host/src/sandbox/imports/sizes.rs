//! What an app may learn of the size of an input.

use super::job::input_columns;
use super::{Context, args};
use crate::job::ColumnQuery;
use crate::sandbox::host::Host;
use wasmtime::component::LinkerInstance;

pub fn link(sizes: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    sizes.func_wrap("table-is-small", |mut cx: Context, asked: args::InputAndFields| {
        let (input, wanted) = args::input_and_fields(&mut cx, asked)?;
        let query = ColumnQuery {
            input,
            wanted,
            own_kinds: true,
            peeks: true,
            if_small: true,
            ..Default::default()
        };
        let host = cx.data_mut();
        let columns = input_columns(host, &query).map_err(|fault| host.stop(fault))?;
        Ok((columns.is_some_and(|all| !all.is_empty()),))
    })
}
