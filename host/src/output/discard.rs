//! A sink for runs whose output is not kept.

use super::layout::OutputLayout;
use crate::format::parquet;
use crate::format::write::{JsonLines, Syntax, Writer, row_count};
use crate::job::{Cells, ColumnSpec, Items, JobConfig, Output, OutputFormat, Result, Sink, TaskId};

/// Keeps nothing, but refuses the rows that the outputs would.
pub struct DiscardingSink {
    /// For each output, with all of its columns.
    outputs: Vec<(OutputLayout, Vec<ColumnSpec>)>,
    writes_main: bool,
}

impl DiscardingSink {
    pub fn new(config: &JobConfig, task: TaskId) -> Result<DiscardingSink> {
        let columns = config.plan.outputs.iter().map(|output| output.shape.columns());
        let outputs = OutputLayout::all(config)?.into_iter().zip(columns).collect();
        Ok(DiscardingSink { outputs, writes_main: config.plan.writes_main_output(task) })
    }

    pub(super) fn layout(&self, output: usize) -> &OutputLayout {
        &self.outputs[output].0
    }

    /// Refuses a cell that the format cannot hold.
    pub(super) fn check_cells(&self, output: usize, fields: &[Cells]) -> Result<()> {
        let (layout, columns) = &self.outputs[output];
        match layout.parts.format {
            OutputFormat::Parquet | OutputFormat::Delta => parquet::check(columns, fields),
            OutputFormat::Jsonl => {
                let syntax = Syntax::JsonLines(JsonLines::new(columns.clone()));
                Writer::new(syntax, None, std::io::sink())?.rows(fields)
            }
            OutputFormat::Text => {
                let stored: Vec<_> = layout.stored.iter().map(|&column| fields[column]).collect();
                Writer::new(layout.parts.text_syntax(), None, std::io::sink())?.rows(&stored)
            }
            OutputFormat::Csv => Ok(()),
        }
    }
}

impl Sink for DiscardingSink {
    fn pairs(&mut self, keys: Items, values: Items, _routes: Option<&[u32]>) -> Result<()> {
        self.rows(&[keys, values].map(|values| Cells { values, nulls: &[] }))
    }

    fn rows(&mut self, fields: &[Cells]) -> Result<()> {
        if self.writes_main { self.named_rows(Output::MAIN, fields) } else { Ok(()) }
    }

    fn named_rows(&mut self, output: usize, fields: &[Cells]) -> Result<()> {
        self.check_cells(output, fields)?;
        let folder_of = |row| self.layout(output).folder_of(fields, row, &mut String::new());
        (0..row_count(fields)).try_for_each(folder_of)
    }
}
