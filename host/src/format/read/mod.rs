//! Readers of the text formats: lines, whole files, CSV and JSON Lines.

mod ahead;
mod codec;
pub mod csv;
mod decode;
mod foreign;
pub mod jsonl;
pub mod lines;
pub mod multiline;
pub mod names;
pub mod rows;
mod stored;
mod stored_records;
mod suffix;
mod text;
pub mod whole;

pub use codec::Codec;
pub use stored_records::lines_at;
pub use suffix::{
    Archive, archive_by_name, format_by_name, format_of, is_compressed, is_plain_text,
};
pub use text::{Text, encoding};

use crate::job::limits::RECORD_BYTES;
use crate::job::{Batch, Fault, Found, Ids, InputFile, Origin, ReadOptions, Records, Result};

/// Refuses options by which no file could be read.
pub fn check_options(options: &ReadOptions) -> Result<()> {
    encoding(options)?;
    multiline::record_start(options)?;
    if options.has_header && options.no_header {
        return Err(Fault::usage("--header and --no-header contradict each other"));
    }
    // A quote that escapes itself is the default.
    let escape = options.escape.filter(|&escape| Some(escape) != options.quote.0);
    let flags = ["--delimiter", "--quote", "--escape", "--comment"];
    let marks = [options.delimiter, options.quote.0, escape, options.comment];
    for (at, (flag, mark)) in flags.into_iter().zip(marks).enumerate() {
        let Some(mark) = mark else { continue };
        if !mark.is_ascii() || matches!(mark, b'\r' | b'\n') {
            return Err(Fault::usage(format!("{flag} must be ASCII, and not a line break")));
        }
        if let Some(other) = marks[..at].iter().position(|other| *other == Some(mark)) {
            return Err(Fault::usage(format!("{} and {flag} must differ", flags[other])));
        }
    }
    Ok(())
}

pub fn batch(file: &InputFile, records: Records, ids: Ids) -> Found {
    let origin = Origin { name: file.name.as_str().into(), index: file.index, ids, is_csv: false };
    Found::Batch(Batch { records, origin: Some(origin) })
}

/// `record` says what kind of record it is.
fn too_long(record: &str) -> Fault {
    Fault::input(format!("the {record} is past the record limit of {} MiB", RECORD_BYTES >> 20))
}

fn not_utf8() -> Fault {
    Fault::input("the text is not valid UTF-8")
        .help("name the file's encoding with --encoding, such as --encoding windows-1252")
}
