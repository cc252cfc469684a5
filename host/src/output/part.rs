//! Writing one part.

use super::format::PartFormat;
use super::layout::OutputLayout;
use crate::format::write::{self, Warnings};
use crate::format::{pairs, parquet};
use crate::job::{
    Cells, During, ErrorKind, Fault, Items, JobConfig, Output, OutputFormat, Receipt, Result, Sink,
    TaskId, TaskOutput, TaskResult, TypedRows, Upload,
};

/// Writes a task's part: in the output format, or for a later step as `format::pairs`.
/// A cell that is not of its column's kind is a `Protocol` fault, where the format relies on kinds.
pub struct PartWriter {
    encoder: Encoder,
    path: Option<String>,
}

enum Encoder {
    Pairs(pairs::Writer<Box<dyn Upload>>),
    Text(write::Writer<Box<dyn Upload>>),
    Parquet(Box<parquet::Writer<Box<dyn Upload>>>),
}

impl PartWriter {
    pub fn new(config: &JobConfig, task: TaskId, to: Box<dyn Upload>) -> Result<PartWriter> {
        if config.plan.writes_main_output(task) {
            return PartWriter::formatted(
                &OutputLayout::main(config)?.parts,
                !config.to_stdout,
                to,
            );
        }
        let encoder = Encoder::Pairs(pairs::Writer::new(to).during(|| "write a part")?);
        Ok(PartWriter { encoder, path: None })
    }

    pub(super) fn formatted(
        format: &PartFormat,
        header: bool,
        to: Box<dyn Upload>,
    ) -> Result<PartWriter> {
        let encoder = if format.format == OutputFormat::Parquet {
            let writer = parquet::Writer::new(format.columns(), format.compress, to);
            Encoder::Parquet(Box::new(writer?))
        } else {
            let mut writer = format.text_writer(to)?;
            if header {
                writer.header();
            }
            Encoder::Text(writer)
        };
        Ok(PartWriter { encoder, path: None })
    }

    /// For a part in a folder: its path within the output.
    pub(super) fn at(self, path: String) -> PartWriter {
        PartWriter { path: Some(path), ..self }
    }
}

impl TaskOutput for PartWriter {
    fn finish(self, mut done: TaskResult) -> Result<TaskResult> {
        let (upload, warnings) = match self.encoder {
            Encoder::Pairs(writer) => (writer.finish().during(|| "write a part")?, Warnings::new()),
            Encoder::Text(writer) => writer.finish()?,
            Encoder::Parquet(writer) => writer.finish()?,
        };
        let receipt = Receipt { path: self.path, ..upload.finish()? };
        done.warnings.extend(warnings.into_iter().map(String::from));
        done.digest = receipt.checksum;
        done.files.insert(0, receipt);
        Ok(done)
    }
}

impl Sink for PartWriter {
    fn pairs(&mut self, keys: Items, values: Items, _routes: Option<&[u32]>) -> Result<()> {
        match &mut self.encoder {
            Encoder::Pairs(writer) => writer.write(keys, values).during(|| "write a part"),
            _ => self.rows(&[keys, values].map(|values| Cells { values, nulls: &[] })),
        }
    }

    fn arrays(&mut self, output: usize, rows: &TypedRows) -> Result<bool> {
        match &mut self.encoder {
            Encoder::Parquet(writer) if output == Output::MAIN => writer.arrays(rows),
            _ => Ok(false),
        }
    }

    fn rows(&mut self, fields: &[Cells]) -> Result<()> {
        match &mut self.encoder {
            Encoder::Pairs(_) => {
                Err(Fault::new(ErrorKind::Protocol, "only the last step may write rows"))
            }
            Encoder::Text(writer) => writer.rows(fields),
            Encoder::Parquet(writer) => writer.rows(fields),
        }
    }
}
