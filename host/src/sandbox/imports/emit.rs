//! What comes out of the app. Every list is hostile until it has been checked.

use super::{Context, args};
use crate::job::{Cells, ErrorKind, Items, Phase, Result, Shape, Sink, limits};
use crate::sandbox::clip;
use crate::sandbox::host::Host;
use wasmtime::component::{ComponentType, Lift, LinkerInstance, WasmList, WasmStr};

#[derive(ComponentType, Lift)]
#[component(record)]
struct Column {
    data: WasmList<u8>,
    ends: WasmList<u32>,
}

#[derive(ComponentType, Lift)]
#[component(record)]
struct Pairs {
    keys: Column,
    values: Column,
}

#[derive(ComponentType, Lift)]
#[component(record)]
struct Field {
    values: Column,
    nulls: WasmList<u32>,
}

const _: () = assert!(cfg!(target_endian = "little"), "guest lists are read in place");

pub fn link(task: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    task.func_wrap("emit", |cx: Context, (pairs,): (Pairs,)| emit(cx, &pairs, None))?;
    task.func_wrap("emit-routed", |cx: Context, (pairs, routes): (Pairs, WasmList<u32>)| {
        emit(cx, &pairs, Some(&routes))
    })?;
    task.func_wrap("watch-count", |mut cx: Context, (count,): (WasmList<u32>,)| {
        let host = cx.data_mut();
        if count.len() != 1 {
            return Err(host.protocol("its count of records is not a list of one number"));
        }
        host.records.place = Some(count);
        Ok(())
    })?;
    task.func_wrap("emit-rows", |mut cx: Context, (fields,): (WasmList<Field>,)| {
        let fields = args::list(&mut cx, &fields, "columns in a batch")?;
        emit_rows(cx, &fields)
    })?;
    task.func_wrap("count", |mut cx: Context, (name, by): (WasmStr, u64)| {
        let name = clip(&name.to_str(&cx)?, limits::COUNTER_NAME_BYTES + 1);
        count(cx.data_mut(), name, by)
    })?;
    task.func_wrap("reject", |mut cx: Context, (index, reason): (u32, WasmStr)| {
        let reason = clip(&reason.to_str(&cx)?, limits::MESSAGE_BYTES);
        cx.data_mut().reject(index, reason)
    })
}

pub fn link_named(outputs: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    outputs.func_wrap("emit-to", |mut cx: Context, (name, fields): (WasmStr, WasmList<Field>)| {
        let name = args::name(&mut cx, &name)?;
        let fields = args::list(&mut cx, &fields, "columns in a batch")?;
        emit_to(cx, &name, &fields)
    })
}

/// The inner error is the sink's; the outer one says which rule the batch broke.
type Delivered = Result<Result<()>, &'static str>;

impl Column {
    fn size(&self, cx: &Context) -> u64 {
        self.data.as_le_slice(cx).len() as u64 + 4 * self.ends.len() as u64
    }

    /// At least the size of its largest item. Only a large column is searched.
    fn largest(&self, cx: &Context) -> u64 {
        match self.data.as_le_slice(cx).len() {
            small @ ..limits::LARGE_RECORD_BYTES => small as u64,
            _ => self.items(cx).ok().and_then(|it| it.iter().map(<[u8]>::len).max()).unwrap_or(0)
                as u64,
        }
    }

    fn items<'a>(&'a self, cx: &'a Context) -> Result<Items<'a>, &'static str> {
        let items = Items::checked(self.data.as_le_slice(cx), self.ends.as_le_slice(cx));
        let items = items.ok_or("a column's `ends` do not ascend to the end of its `data`")?;
        let large = items.bytes().len() > limits::RECORD_BYTES;
        match large && items.iter().any(|item| item.len() > limits::RECORD_BYTES) {
            true => Err("an item is larger than a record may be"),
            false => Ok(items),
        }
    }
}

fn emit(mut cx: Context, pairs: &Pairs, routes: Option<&WasmList<u32>>) -> wasmtime::Result<()> {
    let role = cx.data_mut().role()?;
    let shuffle = role.step.shuffle.filter(|_| role.id.phase == Phase::Map);
    let writes_pairs = shuffle.is_some() || matches!(role.step.output, Shape::Pairs { .. });
    let size = pairs.keys.size(&cx) + pairs.values.size(&cx);
    let largest = pairs.keys.largest(&cx) + pairs.values.largest(&cx);
    cx.data_mut().count_output_copies(largest)?;
    deliver(&mut cx, size, |cx, sink| {
        let (keys, values) = (pairs.keys.items(cx)?, pairs.values.items(cx)?);
        let routes = routes.map(|routes| routes.as_le_slice(cx));
        if !writes_pairs {
            Err("it emitted pairs where its plan has rows")
        } else if keys.len() != values.len()
            || routes.is_some_and(|routes| routes.len() != keys.len())
        {
            Err("the lists of a batch differ in length")
        } else if routes.is_some() && shuffle.is_none_or(|shuffle| shuffle.total_order) {
            Err("it routed pairs outside a hashed shuffle")
        } else {
            Ok(sink.pairs(keys, values, routes))
        }
    })
}

fn emit_rows(mut cx: Context, fields: &[Field]) -> wasmtime::Result<()> {
    let role = cx.data_mut().role()?;
    let fits =
        role.step.writes_parts(role.id.phase) && has_columns(&role.step.output, fields.len());
    deliver_rows(cx, fields, fits, |sink, cells| sink.rows(cells))
}

fn emit_to(mut cx: Context, name: &str, fields: &[Field]) -> wasmtime::Result<()> {
    let mut named = cx.data_mut().role()?.outputs.iter().enumerate().skip(1);
    let Some((index, output)) = named.find(|(_, output)| output.name == name) else {
        return Err(cx.data_mut().protocol("it wrote to an output that it did not declare"));
    };
    let fits = has_columns(&output.shape, fields.len());
    deliver_rows(cx, fields, fits, |sink, cells| sink.named_rows(index, cells))
}

fn has_columns(shape: &Shape, count: usize) -> bool {
    match shape {
        Shape::Pairs { .. } => count == 2,
        Shape::Rows(columns) => count == columns.len(),
    }
}

/// `fits` says whether the plan has these columns.
fn deliver_rows(
    mut cx: Context,
    fields: &[Field],
    fits: bool,
    write: impl FnOnce(&mut dyn Sink, &[Cells]) -> Result<()>,
) -> wasmtime::Result<()> {
    let size = fields.iter().map(|field| field.values.size(&cx)).sum();
    let largest = fields.iter().map(|field| field.values.largest(&cx)).sum();
    cx.data_mut().count_output_copies(largest)?;
    deliver(&mut cx, size, |cx, sink| {
        fits.then_some(()).ok_or("its rows do not have the columns of its plan")?;
        let rows = fields[0].values.ends.len();
        let cells = fields.iter().map(|field| {
            Cells::checked(field.values.items(cx)?, field.nulls.as_le_slice(cx), rows)
        });
        Ok(write(sink, &cells.collect::<Result<Vec<_>, _>>()?))
    })
}

/// Charges `size` bytes and lets `write` read guest memory while it holds the sink.
pub fn deliver(
    cx: &mut Context,
    size: u64,
    write: impl FnOnce(&Context, &mut dyn Sink) -> Delivered,
) -> wasmtime::Result<()> {
    if size == 0 {
        return Ok(());
    }
    cx.data_mut().charge(size)?;
    let delivered = Host::with_output(cx, write);
    let host = cx.data_mut();
    delivered.map_err(|why| host.protocol(why))?.map_err(|fault| host.stop(fault))
}

fn count(host: &mut Host, name: String, by: u64) -> wasmtime::Result<()> {
    host.role()?;
    if name.len() > limits::COUNTER_NAME_BYTES {
        let did = format!("named a counter with more than {} bytes", limits::COUNTER_NAME_BYTES);
        return Err(host.blame(ErrorKind::Quota, &did));
    }
    let total = host.counters.entry(name).or_default();
    *total = total.saturating_add(by);
    if host.counters.len() > limits::COUNTERS {
        return Err(
            host.blame(ErrorKind::Quota, &format!("used more than {} counters", limits::COUNTERS))
        );
    }
    Ok(())
}
