//! Typed batches, on their way into the app and out of it.

use super::emit::deliver;
use super::job::input_columns;
use super::next::expect;
use super::{Context, args};
use crate::format::columns::{Flaw, TextBatches};
use crate::job::{ColumnQuery, ColumnSpec, ColumnType, ErrorKind, Fault, FlatArray, Output};
use crate::job::{Records, Shape, TypedRows, limits, most_arrays, quoted};
use crate::sandbox::host::Host;
use arrow_buffer::Buffer;
use std::collections::HashMap;
use std::sync::Arc;
use wasmtime::component::{ComponentType, Lift, LinkerInstance, Lower, WasmList, WasmStr};

#[derive(ComponentType, Lower)]
#[component(record)]
struct TypedColumn {
    name: String,
    #[component(name = "column-type")]
    column_type: String,
    doubt: Option<String>,
    #[component(name = "is-blank")]
    is_blank: bool,
}

#[derive(ComponentType, Lift, Lower)]
#[component(record)]
struct Array<Bytes, Offsets> {
    rows: u32,
    validity: Bytes,
    offsets: Offsets,
    values: Bytes,
    #[component(name = "has-dictionary")]
    has_dictionary: bool,
}

#[derive(ComponentType, Lift, Lower)]
#[component(record)]
struct Batch<Arrays> {
    rows: u32,
    arrays: Arrays,
}

type Lent = Array<&'static [u8], &'static [i32]>;
type Emitted = Array<WasmList<u8>, WasmList<i32>>;

pub fn link(batches: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    batches.func_wrap("table-schema", |mut cx: Context, asked: args::InputAndFields| {
        let (input, wanted) = args::input_and_fields(&mut cx, asked)?;
        Ok((table_schema(cx.data_mut(), input, wanted)?,))
    })?;
    batches.func_wrap("stored-types", |mut cx: Context, asked: args::InputAndFields| {
        let (input, fields) = args::input_and_fields(&mut cx, asked)?;
        Ok((stored_types(cx.data_mut(), input, fields)?,))
    })?;
    batches.func_wrap("declare-batches", declare_batches)?;
    batches.func_wrap("next-batch", |mut cx: Context, ()| Ok((next_batch(cx.data_mut())?,)))?;
    batches.func_wrap("emit-batch", emit_batch)
}

fn table_schema(
    host: &mut Host,
    input: String,
    wanted: Vec<String>,
) -> wasmtime::Result<Option<Vec<TypedColumn>>> {
    let query = ColumnQuery { input, wanted, own_kinds: true, schema: true, ..Default::default() };
    if host.environment().facts.is_some_and(|facts| !facts.has_input(&query)) {
        return Ok(None);
    }
    let columns = input_columns(host, &query).map_err(|fault| host.stop(fault))?;
    let typed = |column: ColumnSpec| TypedColumn {
        column_type: column.column_type().in_batches().to_string(),
        name: column.name,
        doubt: column.doubt,
        is_blank: column.is_blank,
    };
    Ok(columns.map(|all| all.into_iter().map(typed).collect()))
}

fn stored_types(
    host: &mut Host,
    input: String,
    wanted: Vec<String>,
) -> wasmtime::Result<Vec<Option<String>>> {
    let query = ColumnQuery { input, wanted, peeks: true, stored: true, ..Default::default() };
    let columns = input_columns(host, &query).map_err(|fault| host.stop(fault))?;
    let mut types: HashMap<_, _> =
        columns.iter().flatten().filter_map(|it| Some((&it.name, it.exact.as_ref()?))).collect();
    // A type may be long, and a name may be asked for many times: each type is given once.
    Ok(query.wanted.iter().map(|name| Some(types.remove(name)?.in_batches().to_string())).collect())
}

fn declare_batches(
    mut cx: Context,
    (step, source, types): (u32, u32, WasmList<WasmStr>),
) -> wasmtime::Result<()> {
    if !cx.data().is_planning() {
        return Ok(());
    }
    let mut parsed = Vec::new();
    for text in args::list(&mut cx, &types, "columns")? {
        let text = args::text(&mut cx, &text, limits::PLAN_BYTES, "bytes in a type")?;
        let host = cx.data_mut();
        parsed.push(host.declared_types.of_field(&text).map_err(|why| host.protocol(&why))?);
    }
    let host = cx.data_mut();
    host.declared_types.scans.batches(step, source, parsed).map_err(|why| host.protocol(why))
}

fn next_batch(host: &mut Host) -> wasmtime::Result<Option<Batch<Vec<Lent>>>> {
    expect(host, "next-batch")?;
    host.lent.clear();
    let Some(batch) = host.advance()? else { return Ok(None) };
    let Records::Typed(typed) = &batch.records else {
        return Err(host.protocol("its plan does not fit its records"));
    };
    let (rows, size, flat) = (typed.rows as u32, typed.size(), typed.flatten());
    host.consumed += size as u64;
    host.lent = flat;
    // SAFETY: `host.lent` keeps the arrays until the next call. wasmtime copies them into the guest
    // before this one returns to it, and until then it can call no import.
    let flat: &'static [FlatArray] = unsafe { &*std::ptr::from_ref(&host.lent[..]) };
    let lend = |array: &'static FlatArray| Lent {
        rows: array.rows,
        validity: &array.validity,
        offsets: &array.offsets,
        values: &array.values,
        has_dictionary: array.has_dictionary,
    };
    Ok(Some(Batch { rows, arrays: flat.iter().map(lend).collect() }))
}

fn emit_batch(
    mut cx: Context,
    (name, batch): (WasmStr, Batch<WasmList<Emitted>>),
) -> wasmtime::Result<()> {
    let name = args::name(&mut cx, &name)?;
    let (output, columns) = output_named(cx.data_mut(), &name)?;
    let typed = copy_out(&mut cx, &batch, &columns)?;
    let size = typed.size() as u64;
    if size <= limits::DIRECT_BATCH_BYTES as u64 {
        cx.data_mut().count_output_copies(size)?;
        let is_taken = Host::with_output(&mut cx, |_, sink| sink.arrays(output, &typed));
        if is_taken.map_err(|fault| cx.data_mut().stop(fault))? {
            return cx.data_mut().charge(size);
        }
    }
    for cells in TextBatches::new(&typed) {
        let cells =
            cells.map_err(|(column, flaw)| refuse(cx.data_mut(), &columns[column], flaw))?;
        let size = cells.iter().map(|it| it.values.data.len() + 4 * it.values.len()).sum::<usize>();
        cx.data_mut().count_output_copies(size as u64)?;
        let cells: Vec<_> = cells.iter().map(|field| field.view()).collect();
        deliver(&mut cx, size as u64, |_, sink| {
            Ok(if output == Output::MAIN {
                sink.rows(&cells)
            } else {
                sink.named_rows(output, &cells)
            })
        })?;
    }
    Ok(())
}

/// Its index in the plan, and its columns.
fn output_named(host: &mut Host, name: &str) -> wasmtime::Result<(usize, Vec<ColumnSpec>)> {
    let role = host.role()?;
    let writes_rows =
        role.step.writes_parts(role.id.phase) && matches!(role.step.output, Shape::Rows(_));
    let output = match name {
        "" => {
            writes_rows.then_some(Output::MAIN).ok_or("it emitted a batch where its plan has pairs")
        }
        _ => (1..role.outputs.len())
            .find(|&index| role.outputs[index].name == name)
            .ok_or("it wrote to an output that it did not declare"),
    };
    let found = output.map(|index| (index, role.outputs[index].shape.columns()));
    found.map_err(|why| host.protocol(why))
}

/// Checks a batch, and copies it. Its size is counted first: many arrays may be the same bytes of the
/// app's memory, and nulls take none.
fn copy_out(
    cx: &mut Context,
    batch: &Batch<WasmList<Emitted>>,
    columns: &[ColumnSpec],
) -> wasmtime::Result<TypedRows> {
    let types: Arc<[ColumnType]> = columns.iter().map(|it| it.column_type().in_batches()).collect();
    if batch.arrays.len() > types.iter().map(most_arrays).sum() {
        return Err(cx.data_mut().protocol("a batch has more arrays than its columns take"));
    }
    let arrays: Vec<Emitted> = batch.arrays.iter(&mut *cx)?.collect::<Result<_, _>>()?;
    let size = |it: &Emitted| {
        (it.validity.len() + 4 * it.offsets.len() + it.values.len()).max(it.rows as usize)
    };
    let (size, host) = (arrays.iter().map(size).sum(), cx.data_mut());
    host.at_most(size, limits::EMITTED_BATCH_BYTES, "bytes in a batch")?;
    host.memory.make_room(size as u64)?;
    let bytes = |list: &WasmList<u8>| Buffer::from_slice_ref(list.as_le_slice(&*cx));
    let flat = arrays.iter().map(|array| FlatArray {
        rows: array.rows,
        validity: bytes(&array.validity),
        offsets: array.offsets.as_le_slice(&*cx).to_vec().into(),
        values: bytes(&array.values),
        has_dictionary: array.has_dictionary,
    });
    let checked = TypedRows::checked(batch.rows, types, flat.collect());
    checked.map_err(|why| cx.data_mut().protocol(why))
}

#[cold]
fn refuse(host: &mut Host, column: &ColumnSpec, flaw: Flaw) -> wasmtime::Error {
    let what = match flaw {
        Flaw::TooLong => "the app wrote a row that is larger than a record may be",
        _ => "the app wrote a value that is out of range, or is not of its column's type",
    };
    host.stop(
        Fault::new(ErrorKind::Protocol, what).detail(format!("in column {}", quoted(&column.name))),
    )
}
