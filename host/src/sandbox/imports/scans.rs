//! What an app needs of a table, and what it may learn of the table's size.

use super::job::note_question;
use super::{Context, args};
use crate::job::limits::{FILTER_BYTES, FILTER_WORDS};
use crate::sandbox::bindings::mr::app::scans as wit;
use crate::sandbox::host::Host;
use wasmtime::component::{ComponentType, Lift, LinkerInstance, WasmList, WasmStr};

/// A `node` whose text and lists are still in the app's memory.
#[derive(ComponentType, Lift)]
#[component(variant)]
enum Node {
    #[component(name = "compare")]
    Compare((u32, wit::Comparison, WasmStr)),
    #[component(name = "is-null")]
    IsNull(u32),
    #[component(name = "is-not-null")]
    IsNotNull(u32),
    #[component(name = "all")]
    All(WasmList<u32>),
    #[component(name = "any")]
    Any(WasmList<u32>),
}

pub fn link(scans: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    scans.func_wrap("declare-condition", |mut cx: Context, (step, source, nodes)| {
        if cx.data().is_planning() {
            let nodes = copy_nodes(&mut cx, &nodes)?;
            let host = cx.data_mut();
            let declared = host.declared_types.scans.condition(step, source, nodes);
            declared.map_err(|why| host.protocol(why))?;
        }
        Ok(())
    })?;
    scans.func_wrap("table-statistics", |mut cx: Context, asked: args::InputAndFields| {
        let (input, fields) = args::input_and_fields(&mut cx, asked)?;
        Ok((table_statistics(cx.data_mut(), &input, &fields)?,))
    })
}

/// None if they are more than a `--where` may hold. A condition only saves time, so that is no error.
fn copy_nodes(cx: &mut Context, nodes: &WasmList<Node>) -> wasmtime::Result<Vec<wit::Node>> {
    if nodes.len() > FILTER_WORDS {
        return Ok(Vec::new());
    }
    let (mut copies, mut bytes) = (Vec::new(), 0);
    let nodes: Vec<Node> = nodes.iter(&mut *cx)?.collect::<Result<_, _>>()?;
    for node in nodes {
        bytes += match &node {
            Node::Compare((.., value)) => value.to_str(&*cx)?.len(),
            Node::All(inner) | Node::Any(inner) => 4 * inner.len(),
            Node::IsNull(_) | Node::IsNotNull(_) => 0,
        };
        if bytes > FILTER_BYTES {
            return Ok(Vec::new());
        }
        copies.push(match node {
            Node::Compare((field, comparison, value)) => {
                wit::Node::Compare((field, comparison, value.to_str(&*cx)?.into_owned()))
            }
            Node::IsNull(field) => wit::Node::IsNull(field),
            Node::IsNotNull(field) => wit::Node::IsNotNull(field),
            Node::All(inner) => wit::Node::All(inner.as_le_slice(&*cx).to_vec()),
            Node::Any(inner) => wit::Node::Any(inner.as_le_slice(&*cx).to_vec()),
        });
    }
    Ok(copies)
}

fn table_statistics(
    host: &mut Host,
    input: &str,
    fields: &[String],
) -> wasmtime::Result<Option<wit::Statistics>> {
    let Some(facts) = host.environment().facts else { return Ok(None) };
    let found = facts.statistics(input, fields).map_err(|fault| host.stop(fault))?;
    note_question(host);
    Ok(found.map(|found| {
        let columns = found.columns.iter();
        let columns = columns.map(|it| wit::ColumnStatistics { bytes: it.bytes, range: it.range });
        wit::Statistics {
            rows: found.rows,
            stored_bytes: found.stored_bytes,
            columns: columns.collect(),
        }
    }))
}
