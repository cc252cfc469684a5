//! How much one Arrow file may unpack to.

use crate::job::limits::{ARROW_BATCH_BYTES, ARROW_MEMORY_PARTS, UNPACKED_BYTES, UNPACKED_RATIO};
use crate::job::{Fault, InputFile, Result};
use bytesize::ByteSize;

#[derive(Clone, Copy)]
pub struct Limits {
    /// For what is in memory at once: one batch, or all the dictionaries.
    held: u64,
    whole: u64,
}

impl Limits {
    pub fn of(file: &InputFile, memory: u64) -> Limits {
        Limits {
            held: ARROW_BATCH_BYTES.min(memory / ARROW_MEMORY_PARTS),
            whole: file.size.saturating_mul(UNPACKED_RATIO).max(UNPACKED_BYTES),
        }
    }

    pub fn check_held(self, bytes: u64) -> Result<()> {
        if bytes <= self.held {
            return Ok(());
        }
        let what =
            format!("has a batch or a dictionary that unpacks to over {}", ByteSize(self.held));
        Err(match bytes <= ARROW_BATCH_BYTES {
            true => too_large(what).help("or raise --memory"),
            false => too_large(what),
        })
    }

    /// A `batch` has brought the file's size to `all`.
    pub fn check(self, batch: u64, all: u64) -> Result<()> {
        self.check_held(batch)?;
        match all > self.whole {
            true => Err(too_large(format!("unpacks to over {}", ByteSize(self.whole)))),
            false => Ok(()),
        }
    }
}

/// `what` follows "the Arrow file".
pub fn too_large(what: String) -> Fault {
    Fault::input(format!("the Arrow file {what}, which is the limit"))
        .help("unless it is damaged, have its writer save Parquet instead")
}
