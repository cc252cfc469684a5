//! Writers of the text formats: text, CSV and JSON Lines.

mod blocks;
pub mod cell;
mod csv;
pub mod json;
mod text;

pub use csv::{Csv, looks_guarded};
pub use json::JsonLines;
pub use text::Text;

use crate::job::{Cells, Compression, During, Padded, Result};
use blocks::Blocks;
use std::collections::BTreeSet;
use std::io::Write;

/// What a writer has to tell the user, each once.
pub type Warnings = BTreeSet<&'static str>;

/// How rows become bytes. Pairs are rows of two columns.
pub enum Syntax {
    Text(Text),
    Csv(Csv),
    JsonLines(JsonLines),
}

/// Its bytes depend on the rows alone, not on how they were batched.
pub struct Writer<W: Write> {
    syntax: Syntax,
    out: Blocks<W>,
    warnings: Warnings,
}

impl<W: Write> Writer<W> {
    pub fn new(syntax: Syntax, compression: Option<Compression>, to: W) -> Result<Self> {
        let out = Blocks::new(compression, to).during(|| "start to compress")?;
        Ok(Writer { syntax, out, warnings: Warnings::new() })
    }

    /// Writes the header, if the format has one.
    pub fn header(&mut self) {
        if let Syntax::Csv(csv) = &self.syntax {
            csv.header(&mut self.out);
        }
    }

    pub fn rows(&mut self, fields: &[Cells]) -> Result<()> {
        let Writer { syntax, out, warnings } = self;
        match syntax {
            Syntax::Text(text) => text.rows(fields, out),
            Syntax::Csv(csv) => csv.rows(fields, out, warnings),
            Syntax::JsonLines(json) => json.rows(fields, out, warnings),
        }?;
        out.check().during(|| "write the output")
    }

    pub fn finish(mut self) -> Result<(W, Warnings)> {
        // The header counts even in a part that leaves it to standard output.
        if let Syntax::Csv(csv) = &self.syntax {
            self.warnings.extend(csv.header_warning());
        }
        Ok((self.out.finish().during(|| "write the output")?, self.warnings))
    }
}

/// Somewhere to append bytes.
pub trait Put {
    fn put(&mut self, bytes: &[u8]);

    /// The same for bytes that are mostly few.
    #[inline(always)]
    fn put_padded(&mut self, bytes: Padded) {
        self.put(&bytes);
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

pub fn row_count(fields: &[Cells]) -> usize {
    fields.first().map_or(0, |field| field.values.len())
}
