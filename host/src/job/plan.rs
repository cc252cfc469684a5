//! What an app says about itself, once checked: the host's form of the WIT `description`.

use super::{ColumnKind, ColumnType, Condition, Operation, Phase, TaskId};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub name: String,
    pub about: String,
    pub params: Vec<Param>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    pub name: String,
    pub about: String,
    /// Without one, the parameter is required.
    pub default: Option<String>,
}

/// What an app will do for a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// The main output, which the last step writes, and then the named ones, which any task may.
    pub outputs: Vec<Output>,
    #[serde(default)]
    pub loops: Vec<Loop>,
    /// What the app gets back if it has to revise the plan. Only the coordinator has it.
    #[serde(skip)]
    pub draft: Arc<[u8]>,
    /// The digest of the app's partner, if that had a part in making the plan.
    #[serde(default)]
    pub partner: Option<String>,
    /// The app was told to plan no tentative step.
    #[serde(default)]
    pub is_cautious: bool,
    /// The next step to leave notes. The steps after it, and the main output's shape, are placeholders.
    #[serde(default)]
    pub open_after: Option<u32>,
}

/// Steps that repeat, as the WIT's `step-loop` describes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loop {
    /// Ascending, and not empty.
    pub steps: Vec<u32>,
    pub state: u32,
    pub next: u32,
    pub pending: Option<u32>,
    pub rounds: u32,
}

impl Loop {
    pub fn has(&self, step: u32) -> bool {
        self.steps.binary_search(&step).is_ok()
    }

    pub fn last(&self) -> u32 {
        self.steps[self.steps.len() - 1]
    }
}

/// One result of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// Its folder, if the job has several outputs.
    pub name: String,
    pub shape: Shape,
}

impl Output {
    /// The main output's index in a plan, and its name unless the app gives another.
    pub const MAIN: usize = 0;
    pub const MAIN_NAME: &str = "main";
}

impl Plan {
    /// With only the main output. `steps` is not empty.
    pub fn new(steps: Vec<Step>) -> Plan {
        let shape = steps[steps.len() - 1].output.clone();
        let outputs = vec![Output { name: Output::MAIN_NAME.into(), shape }];
        Plan { steps, outputs, ..Plan::default() }
    }

    /// Among the steps from `from` on.
    pub fn first_to_leave_notes(&self, from: u32) -> Option<u32> {
        (from..self.steps.len() as u32).find(|&step| self.step(step).leaves_notes())
    }

    /// How many of its steps are not placeholders.
    pub fn known_steps(&self) -> u32 {
        self.open_after.map_or(self.steps.len() as u32, |step| step + 1)
    }

    pub fn loop_of(&self, step: u32) -> Option<&Loop> {
        self.loops.iter().find(|it| it.has(step))
    }

    pub fn step(&self, number: u32) -> &Step {
        &self.steps[number as usize]
    }

    /// Whether `task` writes a part of the main output. Any other writes for a later task.
    pub fn writes_main_output(&self, task: TaskId) -> bool {
        task.step as usize + 1 == self.steps.len() && self.step(task.step).writes_parts(task.phase)
    }
}

/// One round of map, shuffle and reduce.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    /// Map tasks are numbered in this order, so a key's values from one source come before the next's.
    pub sources: Vec<Source>,
    /// Without one, the step is map-only and each map task writes a part.
    pub shuffle: Option<Shuffle>,
    /// Earlier steps whose whole output every task of this one may read.
    pub sides: Vec<u32>,
    pub output: Shape,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<Program>,
    /// Only the coordinator has them.
    #[serde(skip)]
    pub operations: Arc<[Operation]>,
}

/// What an app that is an engine leaves for the tasks of a step, as `wit/programs.wit` describes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// It means nothing to the host.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    /// The sources that are one split.
    pub whole: Vec<u32>,
    /// If the step's parts take more, the plan is revised.
    pub most_bytes: Option<u64>,
    pub has_blocks: bool,
    pub is_tentative: bool,
    pub leaves_notes: bool,
    /// The app's partner declared it, and runs it.
    pub is_partners: bool,
}

impl Step {
    /// Whether its pairs are blocks of many rows.
    pub fn has_blocks(&self) -> bool {
        self.program.as_ref().is_some_and(|program| program.has_blocks)
    }

    /// Whether the job starts again, with a cautious plan, if the app fails in it.
    pub fn is_tentative(&self) -> bool {
        self.program.as_ref().is_some_and(|program| program.is_tentative)
    }

    pub fn leaves_notes(&self) -> bool {
        self.program.as_ref().is_some_and(|program| program.leaves_notes)
    }

    pub fn is_partners(&self) -> bool {
        self.program.as_ref().is_some_and(|program| program.is_partners)
    }

    pub fn reads_whole(&self, source: u32) -> bool {
        self.program.as_ref().is_some_and(|program| program.whole.contains(&source))
    }

    /// The earlier steps whose parts it reads.
    pub fn reads(&self) -> impl Iterator<Item = u32> {
        let mapped = self.sources.iter().filter_map(|source| match source {
            Source::Step(step) => Some(*step),
            _ => None,
        });
        mapped.chain(self.sides.iter().copied())
    }

    /// Whether the tasks of `phase` write the step's parts, rather than pairs to be shuffled.
    pub fn writes_parts(&self, phase: Phase) -> bool {
        phase == Phase::Reduce || self.shuffle.is_none()
    }
}

/// What map tasks read. An input's name is "" for the positional one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Lines(String),
    Files(String),
    Rows {
        input: String,
        fields: Vec<ColumnSpec>,
        #[serde(default, skip_serializing_if = "Scan::is_plain")]
        scan: Scan,
    },
    Step(u32),
    /// One task, with no records.
    Nothing,
}

/// What an app has declared about the way that it reads a table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    /// It calls `next-batch`. The `exact` type of each field is then the one that it declared.
    pub takes_batches: bool,
    /// It needs only the rows for which this is true. Its fields are among the source's.
    pub condition: Option<Condition>,
}

impl Scan {
    fn is_plain(&self) -> bool {
        *self == Scan::default()
    }
}

impl Source {
    /// These fields of the input that is being read, as text.
    pub fn rows(fields: Vec<ColumnSpec>) -> Source {
        Source::Rows { input: String::new(), fields, scan: Scan::default() }
    }

    pub fn takes_batches(&self) -> bool {
        matches!(self, Source::Rows { scan, .. } if scan.takes_batches)
    }

    /// The fields that the app reads, if these are rows.
    pub fn fields(&self) -> &[ColumnSpec] {
        if let Source::Rows { fields, .. } = self { fields } else { &[] }
    }

    /// The name of the input, unless this is an earlier step's output.
    pub fn input(&self) -> Option<&str> {
        match self {
            Source::Lines(input) | Source::Files(input) | Source::Rows { input, .. } => Some(input),
            Source::Step(_) | Source::Nothing => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shuffle {
    /// Partition by key range instead of hash.
    pub total_order: bool,
    /// Order a key's values bytewise instead of by their place in the input.
    pub sort_values: bool,
    /// False: the shuffled pairs are written as they are.
    pub reduces: bool,
    /// Wins over `--reducers`.
    pub reducers: Option<u32>,
}

/// What a step writes. Only the last one may write rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Pairs { key: ColumnKind, value: ColumnKind },
    Rows(Vec<ColumnSpec>),
}

impl Shape {
    /// Pairs are rows of a `key` and a `value`.
    pub fn columns(&self) -> Vec<ColumnSpec> {
        let column = |name: &str, kind| ColumnSpec::new(name, kind);
        match *self {
            Shape::Pairs { key, value } => vec![column("key", key), column("value", value)],
            Shape::Rows(ref columns) => columns.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnSpec {
    pub name: String,
    pub kind: ColumnKind,
    /// Its type in a Parquet input, or the one that the app declared for a batch or an output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exact: Option<ColumnType>,
    /// In a table's schema: why it is text, if it may be meant as something else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// In a table's schema: it is text only because no cell has a value that would show its type.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_blank: bool,
    /// For a parser: the text that it gives is to be read as a number, with the input's decimal mark.
    #[serde(skip)]
    pub as_number: bool,
}

impl ColumnSpec {
    pub fn new(name: impl Into<String>, kind: ColumnKind) -> ColumnSpec {
        ColumnSpec {
            name: name.into(),
            kind,
            exact: None,
            doubt: None,
            is_blank: false,
            as_number: false,
        }
    }

    pub fn typed(name: impl Into<String>, exact: ColumnType) -> ColumnSpec {
        let plain = ColumnSpec::new(name, exact.kind());
        ColumnSpec { exact: Some(exact), ..plain }
    }

    pub fn column_type(&self) -> ColumnType {
        let exact = self.exact.clone().filter(|exact| exact.kind() == self.kind);
        exact.unwrap_or(ColumnType::Kind(self.kind))
    }
}

/// A call of `input-columns`, `input-kinds`, `peek-kinds` or `table-is-small`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnQuery {
    pub input: String,
    pub wanted: Vec<String>,
    /// It is `input-kinds` or `peek-kinds`.
    #[serde(default)]
    pub own_kinds: bool,
    /// It is `peek-kinds`: no rows are read, and a fault of the input gives an answer of no columns.
    #[serde(default)]
    pub peeks: bool,
    /// It is `table-is-small`: as `peek-kinds`, but a table that is not small has no columns.
    #[serde(default)]
    pub if_small: bool,
    /// It is `table-schema`: as `input-kinds`, but of all the columns.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub schema: bool,
    /// It is `stored-types`: as `peek-kinds`, but only of the fields that all files store alike.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stored: bool,
}

/// An answer that the app got while it planned. Tasks get the same one, without the input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputColumns {
    #[serde(flatten)]
    pub query: ColumnQuery,
    pub columns: Vec<ColumnSpec>,
}
