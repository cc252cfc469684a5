//! A complete job: its plan for the host, and the way from a task to its function.

use super::{Node, Source};
use crate::out::Format;
use crate::{Error, Result, host, wit};
use std::rc::Rc;

/// The steps that lead to an output. Get one from a `write` method.
pub struct Job {
    /// Each comes after those that it reads.
    steps: Vec<Rc<Node>>,
    output: wit::Output,
    format: Format,
    /// Columns of the output, each with its declared type. Of two, the later one counts.
    types: Vec<(String, String)>,
}

impl Job {
    pub(super) fn new(last: &Rc<Node>, output: wit::Output, format: Format) -> Job {
        let mut steps = Vec::new();
        list(last, &mut steps);
        Job { steps, output, format, types: Vec::new() }
    }

    /// Names the folder of this output, in a job that has a [`NamedOutput`](crate::NamedOutput)
    /// too. It is otherwise `main`.
    pub fn named(self, name: &str) -> Job {
        host::name_main_output(name);
        self
    }

    /// Gives an output column a type that its [`Kind`](crate::Kind) cannot name, such as `int32`,
    /// `list<text>` or `struct<at:date,price:decimal(9,2)>`. The type decides what Parquet stores.
    /// Cells keep the form of their kind, which for a list, a map or a struct must be `Json`.
    pub fn column_type(mut self, column: &str, column_type: &str) -> Job {
        self.types.push((column.into(), column_type.into()));
        self
    }

    pub(crate) fn plan(self) -> Result<Vec<wit::Step>> {
        for (column, column_type) in &self.types {
            host::declare_type("", column, column_type)?;
        }
        let mut steps = self.steps.iter().map(|node| describe(node)).collect::<Result<Vec<_>>>()?;
        steps.last_mut().expect("a job has a step").output = self.output;
        for node in &self.steps {
            for (place, source) in (0..).zip(&node.sources) {
                match source {
                    Source::Input(_, Some(types)) => {
                        host::declare_batches(node.index.get(), place, types)
                    }
                    Source::Loop(it) => it.declare(&steps),
                    _ => {}
                }
            }
        }
        Ok(steps)
    }

    pub(crate) fn run_map(self, step: usize, source: usize) -> Result {
        let map = self.steps[step].map.take().expect("an instance runs one task");
        map(source, self.format_of(step))
    }

    pub(crate) fn run_reduce(self, step: usize) -> Result {
        let reduce = self.steps[step].reduce.take().expect("the step reduces");
        reduce(self.format_of(step))
    }

    pub(crate) fn show_key(&self, step: usize, key: &[u8]) -> String {
        let mut text = Vec::new();
        (self.steps[step].render_key)(key, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    fn format_of(self, step: usize) -> Format {
        if step + 1 == self.steps.len() { self.format } else { Format::Encoded }
    }
}

fn list(node: &Rc<Node>, steps: &mut Vec<Rc<Node>>) {
    if steps.iter().any(|listed| Rc::ptr_eq(listed, node)) {
        return;
    }
    for source in &node.sources {
        match source {
            Source::Input(..) => {}
            Source::Step(earlier) => list(earlier, steps),
            Source::Loop(it) => {
                [&it.state, &it.next].into_iter().chain(&it.pending).for_each(|it| list(it, steps))
            }
        }
    }
    node.sides.iter().for_each(|side| list(side, steps));
    node.index.set(steps.len() as u32);
    steps.push(node.clone());
}

fn describe(node: &Node) -> Result<wit::Step> {
    if let Some(flaw) = node.flaw {
        return Err(Error::new(flaw));
    }
    let sources = node.sources.iter().map(|source| match source {
        Source::Input(input, _) => input.clone(),
        Source::Step(earlier) => wit::Source::Step(earlier.index.get()),
        Source::Loop(it) => wit::Source::Step(it.next.index.get()),
    });
    let mut sides: Vec<_> = node.sides.iter().map(|side| side.index.get()).collect();
    sides.sort_unstable();
    sides.dedup();
    Ok(wit::Step {
        name: node.name.into(),
        sources: sources.collect(),
        shuffle: node.shuffle,
        sides,
        output: wit::Output::Pairs((wit::ColumnKind::Bytes, wit::ColumnKind::Bytes)),
    })
}
