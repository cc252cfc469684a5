//! What each step does, for `mr explain` and the report.
//!
//! | File | Job |
//! |---|---|
//! | `sources` | Which line or clause each node of a plan came from |
//! | `measured` | Counting a node's rows, and showing the host that it runs |

mod measured;
mod sources;

pub use measured::Measures;
pub use sources::{Source, Sources};

use crate::host::{Compilation, Operation};
use crate::input::{InputExec, Origin, Plan};
use crate::limits::OPERATION_TEXT_CHARS;
use crate::program::{Numbering, Sink};
use crate::script::functions::Mark;
use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::projection::ProjectionExec;
use sources::{Kind, Sought};

/// The operations of one step.
#[derive(Default)]
pub struct Listing(pub Vec<Operation>);

/// One fragment of that step.
pub struct Share<'a> {
    pub plan: &'a Plan,
    pub sink: &'a Sink,
    /// The input that it reads, if it reads one.
    pub table: Option<&'a str>,
    pub is_of_reduce: bool,
}

impl Listing {
    /// Adds an operation for each node that does work, each after its inputs, and one for the sink.
    pub fn add(&mut self, share: &Share, sources: &Sources) -> Result<Numbering> {
        let (first, mut nodes, mut reads) = (self.0.len(), Vec::new(), None);
        for node in in_order(share.plan) {
            let Some((name, sought)) = described(node, share.table)? else {
                nodes.push(None);
                continue;
            };
            let number = self.0.len() as u32;
            nodes.push(Some(number));
            if node
                .downcast_ref()
                .is_some_and(|it: &InputExec| !matches!(it.origin, Origin::Side(_)))
            {
                reads.get_or_insert(number);
            }
            let source = sought.and_then(|sought| sources.find(&sought));
            self.push(share, name, source, compilation(node, source)?);
        }
        let (writes, schema) = (self.0.len() as u32, share.plan.schema());
        let keyed = |kind, keys: &mut dyn Iterator<Item = usize>| {
            sources.find(&Sought::named(kind, keys.map(|key| schema.field(key).name())))
        };
        let (name, source) = match share.sink {
            Sink::Hashed { keys, .. } if keys.is_empty() => ("gather", None),
            Sink::Hashed { .. } => ("shuffle", None),
            Sink::Sorted(it) => {
                ("sort", keyed(Kind::Sort, &mut it.keys.iter().map(|it| it.column)))
            }
            _ => ("write", None),
        };
        self.push(share, name.into(), source, None);
        self.inherit_sources(first, sources.last());
        Ok(Numbering { nodes, reads: reads.unwrap_or(first as u32), writes })
    }

    fn push(
        &mut self,
        share: &Share,
        name: String,
        source: Option<&Source>,
        compilation: Option<Compilation>,
    ) {
        let Source { file, line, code, .. } = source.cloned().unwrap_or_default();
        self.0.push(Operation {
            name,
            is_of_reduce: share.is_of_reduce,
            file,
            line,
            code,
            compilation,
        });
    }

    /// An operation that only moves rows goes with the next that has a line, or else with the last.
    fn inherit_sources(&mut self, first: usize, fallback: Option<&Source>) {
        let own = &mut self.0[first..];
        let last = own.iter().rfind(|it| it.line > 0).map(|it| (it.file.clone(), it.line));
        let mut next = last.or(fallback.map(|it| (it.file.clone(), it.line))).unwrap_or_default();
        for operation in own.iter_mut().rev() {
            match operation.line {
                0 => (operation.file, operation.line) = next.clone(),
                line => next = (operation.file.clone(), line),
            }
        }
    }
}

/// The nodes of a plan, each after its inputs.
fn in_order(plan: &Plan) -> Vec<&Plan> {
    let (mut found, mut waiting) = (Vec::new(), vec![plan]);
    while let Some(node) = waiting.pop() {
        found.push(node);
        waiting.extend(node.children());
    }
    found.reverse();
    found
}

/// The name of a node's operation, and what to find its source by. Nothing if it only passes rows on.
fn described(node: &Plan, table: Option<&str>) -> Result<Option<(String, Option<Sought>)>> {
    if let Some(InputExec { origin, .. }) = node.downcast_ref() {
        return Ok(Some(match origin {
            Origin::Side(step) => (format!("read step {step}"), None),
            Origin::Sorted => {
                let keys = node.output_ordering().into_iter().flatten().map(|it| &it.expr);
                ("sort".into(), Some(Sought::of_exprs(Kind::Sort, keys)?))
            }
            _ => ("read".into(), table.map(|name| Sought::named(Kind::Read, [name]))),
        }));
    }
    let Some(kind) = Kind::of(node) else { return Ok(None) };
    if node.downcast_ref::<ProjectionExec>().is_some_and(|it| sources::computed(it).count() == 0) {
        return Ok(None);
    }
    let name = if marks(node)?.contains(&Mark::Check) { "check" } else { kind.name() };
    Ok(Some((name.into(), Some(Sought::of_node(kind, node)?))))
}

fn marks(node: &Plan) -> Result<Vec<Mark>> {
    let mut found = Vec::new();
    node.apply_expressions(&mut |root| {
        root.apply(|expr| {
            found.extend(Mark::of(expr).cloned());
            Ok(TreeNodeRecursion::Continue)
        })
    })?;
    Ok(found)
}

/// A script's function that was translated needs no Python, so it counts as compiled.
fn compilation(node: &Plan, source: Option<&Source>) -> Result<Option<Compilation>> {
    let call = marks(node)?.into_iter().find_map(|mark| match mark {
        Mark::Python(call) => Some(call.name),
        _ => None,
    });
    Ok(match (call, source) {
        (Some(name), _) => {
            let at = source.map(|it| format!("{}:{}: ", it.file, it.line)).unwrap_or_default();
            let reason = clipped(&format!("{at}the query calls {name} in CPython"));
            Some(Compilation { is_compiled: false, reason: Some(reason) })
        }
        (None, Some(Source { is_translated: true, .. })) => {
            Some(Compilation { is_compiled: true, reason: None })
        }
        (None, _) => None,
    })
}

fn clipped(text: &str) -> String {
    text.chars().take(OPERATION_TEXT_CHARS).collect()
}
