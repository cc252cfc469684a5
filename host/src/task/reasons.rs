//! Why each skipped record was skipped, kept for `--rejects` until the task ends.

use super::numbered::{NumberedBatch, RecordPosition, as_text};
use crate::format::columns::first_cells;
use crate::format::write::json;
use crate::input::row_as_json;
use crate::job::{ColumnSpec, During, Fault, Records, Result};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const DOING: &str = "keep the rejected records";

/// There may be any number, found in any order, so they wait on disk.
pub struct Reasons {
    folder: PathBuf,
    file: Option<BufWriter<File>>,
    length: u64,
    places: BTreeMap<RecordPosition, Range<u64>>,
    /// The fields that the app is given, if the records cannot be read again and so are kept here.
    keeps_records: Option<Vec<ColumnSpec>>,
}

impl Reasons {
    pub fn new(folder: &Path, keeps_records: Option<Vec<ColumnSpec>>) -> Reasons {
        Reasons {
            folder: folder.into(),
            file: None,
            length: 0,
            places: BTreeMap::new(),
            keeps_records,
        }
    }

    pub fn add(
        &mut self,
        position: RecordPosition,
        fault: &Fault,
        batch: Option<&NumberedBatch>,
    ) -> Result<()> {
        let given = self.keeps_records.as_ref().zip(batch);
        let kept = given.and_then(|(fields, given)| match &given.batch.records {
            Records::Rows(cells) => Some(row_as_json(fields, cells, 0)),
            Records::Typed(typed) => Some(row_as_json(fields, &first_cells(typed), 0)),
            Records::Pairs(pairs) => {
                let [key, value] = [&pairs.keys, &pairs.values].map(|it| it.view().get(0));
                let (pair, mut string) = ([as_text(key)?, as_text(value)?], Vec::new());
                json::string(&pair.join(&b'\t'), &mut string);
                Some(string)
            }
            _ => None,
        });
        let mut fault = fault.clone();
        (fault.backtrace, fault.help, fault.record) = (Vec::new(), Vec::new(), None);
        let bytes = rmp_serde::to_vec_named(&(fault, kept.map(ByteBuf::from))).expect("plain data");
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                none.insert(BufWriter::new(tempfile::tempfile_in(&self.folder).during(|| DOING)?))
            }
        };
        file.write_all(&bytes).during(|| DOING)?;
        self.places.insert(position, self.length..self.length + bytes.len() as u64);
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// The fault, and the record as JSON if it was kept.
    pub fn get(&mut self, position: RecordPosition) -> io::Result<(Fault, Option<ByteBuf>)> {
        let (place, file) = (&self.places[&position], self.file.as_mut().expect("one was added"));
        let mut bytes = vec![0; (place.end - place.start) as usize];
        file.flush()?;
        file.get_ref().read_exact_at(&mut bytes, place.start)?;
        rmp_serde::from_slice(&bytes).map_err(io::Error::other)
    }
}
