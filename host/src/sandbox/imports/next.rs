//! Batches on their way into the app.

use super::Context;
use crate::job::{self, Fault, Origin, Phase, Records, Source};
use crate::sandbox::host::Host;
use wasmtime::component::{ComponentType, LinkerInstance, Lower};

#[derive(ComponentType, Lower)]
#[component(record)]
struct Column<D, E> {
    data: D,
    ends: E,
}

type Lent = Column<&'static [u8], &'static [u32]>;

#[derive(ComponentType, Lower)]
#[component(record)]
struct Pairs<C> {
    keys: C,
    values: C,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Field {
    values: Lent,
    nulls: &'static [u32],
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Groups {
    keys: Lent,
    counts: &'static [u32],
    values: Lent,
    continues: bool,
}

fn lend(column: &'static job::Column) -> Lent {
    Column { data: &column.data, ends: &column.ends }
}

pub fn link(task: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    define(task, "next-lines", |records| match records {
        Records::Lines(lines) => Some(&lines[..]),
        _ => None,
    })?;
    define(task, "next-records", |records| match records {
        Records::Lines(lines) => Some((&lines[..], &[][..])),
        Records::Multiline(records) => Some((&records.data[..], &records.ends[..])),
        _ => None,
    })?;
    define(task, "next-file", |records| match records {
        Records::File(bytes) => Some(&bytes[..]),
        _ => None,
    })?;
    define(task, "next-rows", |records| {
        let Records::Rows(fields) = records else { return None };
        let fields =
            fields.iter().map(|field| Field { values: lend(&field.values), nulls: &field.nulls });
        Some(fields.collect::<Vec<_>>())
    })?;
    define(task, "next-pairs", |records| {
        let Records::Pairs(pairs) = records else { return None };
        Some(Pairs { keys: lend(&pairs.keys), values: lend(&pairs.values) })
    })?;
    define(task, "next-groups", |records| {
        let Records::Groups(job::Groups { keys, counts, values, continues }) = records else {
            return None;
        };
        Some(Groups { keys: lend(keys), counts, values: lend(values), continues: *continues })
    })?;
    task.func_wrap("next-side", |mut cx: Context, (step,): (u32,)| {
        let own = |column: job::Column| Column { data: column.data, ends: column.ends };
        let pairs = cx.data_mut().next_side(step)?;
        Ok((pairs.map(|pairs| Pairs { keys: own(pairs.keys), values: own(pairs.values) }),))
    })?;
    task.func_wrap("lines-are-text", |cx: Context, ()| {
        Ok((match cx.data().batch.as_ref().map(|batch| &batch.records) {
            Some(Records::Lines(data) | Records::Multiline(job::Column { data, .. })) => {
                simdutf8::basic::from_utf8(data).is_ok()
            }
            _ => false,
        },))
    })?;
    task.func_wrap("rows-are-csv", |cx: Context, ()| {
        Ok((origin(cx.data()).is_some_and(|origin| origin.is_csv),))
    })?;
    task.func_wrap("source-name", |cx: Context, ()| {
        Ok((origin(cx.data()).map(|origin| origin.name.to_string()).unwrap_or_default(),))
    })?;
    task.func_wrap("source-index", |cx: Context, ()| {
        cx.data().environment().meter.depends_on().file_index = true;
        Ok((origin(cx.data()).map_or(0, |origin| origin.index),))
    })?;
    task.func_wrap("record-ids", |cx: Context, ()| {
        Ok((cx.data().batch.as_ref().map(|batch| batch.ids()).unwrap_or_default(),))
    })
}

fn origin(host: &Host) -> Option<&Origin> {
    host.batch.as_ref()?.origin.as_ref()
}

/// Defines one `next-*` function, which hands over the records that `view` accepts.
fn define<T: Lower + 'static>(
    task: &mut LinkerInstance<Host>,
    name: &'static str,
    view: fn(&'static Records) -> Option<T>,
) -> wasmtime::Result<()> {
    task.func_wrap(name, move |mut cx: Context, ()| {
        let host = cx.data_mut();
        expect(host, name)?;
        let Some(batch) = host.advance()? else { return Ok((None,)) };
        // SAFETY: `host.batch` keeps the records until the next `advance`. wasmtime copies them
        // into the guest before this call returns to it, and until then it can call no import.
        let records = unsafe { &*std::ptr::from_ref(&batch.records) };
        host.consumed += records.size() as u64;
        let lent = view(records).ok_or_else(|| match records {
            Records::Multiline(_) => host.stop(takes_single_lines(host)),
            _ => host.protocol("its plan does not fit its records"),
        })?;
        Ok((Some(lent),))
    })
}

fn takes_single_lines(host: &Host) -> Fault {
    Fault::usage(format!(
        "{} takes only single lines, so it cannot use --record-start",
        host.title()
    ))
    .help("build it again with this release's SDK, which calls `next-records`")
}

/// Stops an app that has `called` a `next-*` function other than its task's.
pub fn expect(host: &mut Host, called: &str) -> wasmtime::Result<()> {
    let role = host.role()?;
    let expected = match (role.id.phase, role.step.sources.get(role.source as usize)) {
        (Phase::Map, Some(source)) if source.takes_batches() => "next-batch",
        (Phase::Map, Some(Source::Lines(_))) if called == "next-records" => called,
        (Phase::Map, Some(Source::Lines(_))) => "next-lines",
        (Phase::Map, Some(Source::Files(_))) => "next-file",
        (Phase::Map, Some(Source::Rows { .. })) => "next-rows",
        (Phase::Map, _) => "next-pairs",
        (Phase::Reduce, _) => "next-groups",
    };
    match called == expected {
        true => Ok(()),
        false => {
            Err(host.protocol(&format!("it called `{called}` in a task that needs `{expected}`")))
        }
    }
}
