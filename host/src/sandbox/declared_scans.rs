//! What an app declares about its `rows` sources while it plans: that it takes typed batches, and
//! which rows it needs.

use super::bindings::mr::app::scans::{self as wit, Node};
use crate::job::limits::{FILTER_DEPTH, FILTER_WORDS, PLAN_BYTES, SOURCES, STEPS};
use crate::job::{ColumnSpec, ColumnType, Comparison, Condition, Literal, Operand, Plan, Source};
use crate::job::{Test, ValueKind};
use std::collections::BTreeMap;

/// The rule that was broken.
type Checked<T> = Result<T, &'static str>;

const NO_SOURCE: &str = "it declared something of a source that is not one of rows in its plan";

/// What a node takes in a plan beside its value.
const NODE_BYTES: usize = 64;

#[derive(Default)]
pub struct DeclaredScans {
    /// By step and source.
    types: BTreeMap<(u32, u32), Vec<ColumnType>>,
    conditions: BTreeMap<(u32, u32), Vec<Node>>,
    condition_bytes: usize,
}

impl DeclaredScans {
    pub fn batches(&mut self, step: u32, source: u32, types: Vec<ColumnType>) -> Checked<()> {
        self.types.insert(place(step, source)?, types);
        Ok(())
    }

    /// A condition only saves time, so one that the plan has no room for is dropped.
    pub fn condition(&mut self, step: u32, source: u32, nodes: Vec<Node>) -> Checked<()> {
        let place = place(step, source)?;
        self.conditions.remove(&place);
        self.condition_bytes += nodes.iter().map(size).sum::<usize>();
        if !nodes.is_empty() && self.condition_bytes <= PLAN_BYTES {
            self.conditions.insert(place, nodes);
        }
        Ok(())
    }

    /// Adds them to the sources of `plan`.
    pub fn apply(mut self, plan: &mut Plan) -> Checked<()> {
        let mut room = PLAN_BYTES;
        for (number, step) in (0..).zip(&mut plan.steps) {
            for (index, source) in (0..).zip(&mut step.sources) {
                let Source::Rows { fields, scan, .. } = source else { continue };
                match self.types.remove(&(number, index)) {
                    Some(types) if types.len() == fields.len() => {
                        scan.takes_batches = true;
                        for (field, of) in fields.iter_mut().zip(types) {
                            *field = ColumnSpec::typed(&field.name, of);
                        }
                    }
                    Some(_) => return Err("it declared batches without one type for each field"),
                    None if fields.is_empty() => return Err("it has no columns"),
                    None => {}
                }
                if let Some(nodes) = self.conditions.remove(&(number, index)) {
                    scan.condition = condition(&nodes, fields, &mut room)?;
                }
            }
        }
        (self.types.is_empty() && self.conditions.is_empty()).then_some(()).ok_or(NO_SOURCE)
    }
}

fn place(step: u32, source: u32) -> Checked<(u32, u32)> {
    ((step as usize) < STEPS && (source as usize) < SOURCES)
        .then_some((step, source))
        .ok_or(NO_SOURCE)
}

fn size(node: &Node) -> usize {
    NODE_BYTES
        + match node {
            Node::Compare((.., value)) => value.len(),
            Node::All(inner) | Node::Any(inner) => 4 * inner.len(),
            Node::IsNull(_) | Node::IsNotNull(_) => 0,
        }
}

/// Nodes may be shared, so a short list can stand for a huge tree. That gives `None`.
fn condition(
    nodes: &[Node],
    fields: &[ColumnSpec],
    room: &mut usize,
) -> Checked<Option<Condition>> {
    let is_sound = nodes.iter().zip(0..).all(|(node, own)| match node {
        Node::Compare((field, ..)) | Node::IsNull(field) | Node::IsNotNull(field) => {
            (*field as usize) < fields.len()
        }
        Node::All(inner) | Node::Any(inner) => inner.iter().all(|&inner| inner < own),
    });
    is_sound
        .then_some(())
        .ok_or("a condition names what is neither a field nor an earlier node")?;
    let mut tree = Expansion { nodes, used: Vec::new(), words: FILTER_WORDS, room };
    let test = tree.test(nodes.len() - 1, FILTER_DEPTH);
    let fields = tree.used.iter().map(|&field| fields[field as usize].name.clone()).collect();
    Ok(test.map(|test| Condition { fields, test, is_policy: false }))
}

struct Expansion<'a> {
    nodes: &'a [Node],
    /// The source's fields that the condition has named so far.
    used: Vec<u32>,
    /// The nodes and the bytes that it may still take.
    words: usize,
    room: &'a mut usize,
}

impl Expansion<'_> {
    fn test(&mut self, node: usize, depth: usize) -> Option<Test> {
        let (node, depth) = (&self.nodes[node], depth.checked_sub(1)?);
        self.words = self.words.checked_sub(1)?;
        *self.room = self.room.checked_sub(size(node))?;
        let mut each = |inner: &[u32]| -> Option<Vec<Test>> {
            inner.iter().map(|&inner| self.test(inner as usize, depth)).collect()
        };
        Some(match node {
            Node::All(inner) => Test::All(each(inner)?),
            Node::Any(inner) => Test::Any(each(inner)?),
            Node::IsNull(field) => Test::IsNull(self.operand(*field)),
            Node::IsNotNull(field) => Test::Not(Test::IsNull(self.operand(*field)).into()),
            Node::Compare((field, comparison, value)) => {
                // Text is read as the kind of what it is compared with.
                let value =
                    Operand::Literal(Literal { text: value.clone(), kind: ValueKind::Text });
                let (comparison, is_negated) = match comparison {
                    wit::Comparison::Equal => (Comparison::Equal, false),
                    wit::Comparison::Less => (Comparison::Less, false),
                    wit::Comparison::Greater => (Comparison::Greater, false),
                    wit::Comparison::LessOrEqual => (Comparison::Greater, true),
                    wit::Comparison::GreaterOrEqual => (Comparison::Less, true),
                };
                let test = Test::Compare(self.operand(*field), comparison, value);
                if is_negated { Test::Not(test.into()) } else { test }
            }
        })
    }

    fn operand(&mut self, field: u32) -> Operand {
        Operand::Field(self.used.iter().position(|&used| used == field).unwrap_or_else(|| {
            self.used.push(field);
            self.used.len() - 1
        }))
    }
}
