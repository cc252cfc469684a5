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
use crate::limits::{FILTER_PARTS, OPERATION_TEXT_CHARS};
use crate::program::{Numbering, Sink};
use crate::script::functions::Mark;
use crate::steps::Stored;
use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr, split_conjunction};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use sources::{Kind, Sought};
use std::collections::BTreeSet;

/// The operations of one step.
#[derive(Default)]
pub struct Listing(pub Vec<Operation>);

/// One fragment of that step.
pub struct Share<'a> {
    pub plan: &'a Plan,
    pub sink: &'a Sink,
    /// What a map reads.
    pub reads: Option<&'a Stored>,
    /// The operation that wrote that, if it is of this query.
    pub follows: Option<&'a Operation>,
    pub is_of_reduce: bool,
}

impl Listing {
    /// Adds an operation for each node that does work, each after its inputs, and one for the sink.
    pub fn add(&mut self, share: &Share, sources: &Sources) -> Result<Numbering> {
        let (first, mut nodes, mut reads) = (self.0.len(), Vec::new(), None);
        for node in in_order(share.plan) {
            let Some((name, sought)) = described(node, share.reads)? else {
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
            let source = match node.downcast_ref::<FilterExec>() {
                Some(filter) => source_of_filter(filter, sources)?,
                None => sought.and_then(|sought| sources.find(&sought)).cloned(),
            };
            self.push(share, name, source.as_ref(), compilation(node, source.as_ref())?);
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
        let follows = share.follows.map(|it| (it.file.clone(), it.line));
        let last = || sources.last().map(|it| (it.file.clone(), it.line));
        self.inherit_sources(first, follows.or_else(last).unwrap_or_default());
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
    fn inherit_sources(&mut self, first: usize, fallback: (String, u32)) {
        let own = &mut self.0[first..];
        let last = own.iter().rfind(|it| it.line > 0).map(|it| (it.file.clone(), it.line));
        let mut next = last.unwrap_or(fallback);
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
fn described(node: &Plan, reads: Option<&Stored>) -> Result<Option<(String, Option<Sought>)>> {
    if let Some(InputExec { origin, .. }) = node.downcast_ref() {
        return Ok(Some(match (origin, reads) {
            (Origin::Side(step), _)
            | (Origin::Stored | Origin::Records, Some(Stored::Step(step))) => {
                (format!("read step {step}"), Some(Sought::named(Kind::Read, [step.to_string()])))
            }
            (Origin::Table, Some(Stored::Table(scan))) => {
                ("read".into(), Some(Sought::named(Kind::Read, [&scan.input])))
            }
            (Origin::Sorted, _) => {
                let keys = node.output_ordering().into_iter().flatten().map(|it| &it.expr);
                ("sort".into(), Some(Sought::of_exprs(Kind::Sort, keys)?))
            }
            _ => ("receive".into(), None),
        }));
    }
    let Some(kind) = Kind::of(node) else { return Ok(None) };
    if node.downcast_ref::<ProjectionExec>().is_some_and(|it| sources::computed(it).count() == 0) {
        return Ok(None);
    }
    let name = if marks(node)?.contains(&Mark::Check) { "check" } else { kind.name() };
    Ok(Some((name.into(), Some(Sought::of_node(kind, node)?))))
}

/// A filter may hold the conditions of several lines. It goes with the one that calls the most
/// functions, which is likeliest to take its time, and its code names the others.
fn source_of_filter(filter: &FilterExec, sources: &Sources) -> Result<Option<Source>> {
    let mut found = Vec::new();
    for part in split_conjunction(filter.predicate()).into_iter().take(FILTER_PARTS) {
        let source = sources.find(&Sought::of_exprs(Kind::Filter, [part].into_iter())?);
        found.extend(source.map(|source| (calls(part), source)));
    }
    found.sort_by_key(|(calls, _)| std::cmp::Reverse(*calls));
    let Some((_, main)) = found.first() else { return Ok(None) };
    let others =
        BTreeSet::from_iter(found.iter().map(|it| it.1.line).filter(|it| *it != main.line));
    let code =
        others.iter().fold(main.code.clone(), |code, line| format!("{code}, and line {line}"));
    Ok(Some(Source { code: clipped(&code), ..Source::clone(main) }))
}

fn calls(expr: &PhysicalExprRef) -> usize {
    let own = usize::from(expr.downcast_ref::<ScalarFunctionExpr>().is_some());
    own + expr.children().into_iter().map(calls).sum::<usize>()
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
    let calls_python = marks(node)?.iter().any(|mark| matches!(mark, Mark::Python(_)));
    let reason = source.and_then(|it| it.refusal.as_deref()).filter(|_| calls_python).map(clipped);
    let has_function = calls_python || source.is_some_and(|it| it.is_translated);
    Ok(has_function.then(|| Compilation { is_compiled: reason.is_none(), reason }))
}

fn clipped(text: &str) -> String {
    text.chars().take(OPERATION_TEXT_CHARS).collect()
}
