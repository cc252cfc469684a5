//! Packing a query into the query runtime, as a file that it carries. Nothing of it is parsed here.

use crate::job::limits::QUERY_BYTES;
use crate::job::{Fault, Result, Spec};
use crate::sandbox::{self, QUERY_ENTRY};
use bytesize::ByteSize;
use std::fs::File;
use std::io::Read;

/// The query of `spec`, as the section to add to the runtime.
pub fn files(spec: &Spec) -> Result<Vec<u8>> {
    let query = spec.query.clone().map_or_else(|| read(spec), Ok)?;
    if query.len() as u64 > QUERY_BYTES {
        return Err(Fault::usage(format!("the query is longer than {}", ByteSize(QUERY_BYTES)))
            .help("pass long lists of values as an input"));
    }
    let mut wasm = Vec::new();
    sandbox::add_file(&mut wasm, QUERY_ENTRY, query.as_bytes());
    Ok(wasm)
}

/// Editors on Windows save with a byte order mark, some of them as UTF-16.
fn read(spec: &Spec) -> Result<String> {
    let refuse =
        |why: &str| Fault::usage(format!("cannot read the app {}: {why}", spec.app.display()));
    let mut bytes = Vec::new();
    let read =
        File::open(&spec.app).and_then(|it| it.take(2 * QUERY_BYTES + 4).read_to_end(&mut bytes));
    read.map_err(|error| refuse(&error.to_string()))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, true) if text.len() as u64 <= QUERY_BYTES => Err(refuse("it is not UTF-8 text")),
        (text, ..) => Ok(text.into_owned()),
    }
}
