//! What the cells of each split have shown of their types. A job whose first rows mislead must read
//! all its input to be planned, and with this reads only the files that are new.

use super::content::Contents;
use super::folder::Folder;
use super::keys::hash;
use crate::input::EvidenceStore;
use crate::job::{InputFile, Meter, Piece, Result, Split, lock};
use crate::storage::Storage;
use blake3::Hash;
use serde_bytes::{ByteBuf, Bytes};
use std::path::Path;
use std::sync::{Arc, Mutex};

pub struct KeptEvidence {
    folder: Folder,
    contents: Mutex<Contents>,
}

impl KeptEvidence {
    pub fn open(path: &Path, storage: Arc<Storage>) -> Result<KeptEvidence> {
        Ok(KeptEvidence { folder: Folder::open(path)?, contents: Contents::new(storage).into() })
    }

    fn key(&self, split: &Split, reading: &[u8]) -> Option<Hash> {
        let contents = lock(&self.contents);
        let piece = |Piece { file, start, end }: &Piece| {
            let content = *contents.hash(file, file.size)?.as_bytes();
            let reading = (&file.folders, file.written_csv, &file.in_table);
            Some(*hash(&(&file.name, reading, start, end, content)).as_bytes())
        };
        let pieces = split.pieces.iter().map(piece).collect::<Option<Vec<_>>>()?;
        Some(hash(&(
            "evidence",
            env!("MR_SOURCE_HASH"),
            Bytes::new(reading),
            split.guesses,
            pieces,
        )))
    }
}

impl EvidenceStore for KeptEvidence {
    fn prepare(&self, files: &[InputFile], meter: &Meter) {
        let mut contents = lock(&self.contents);
        contents.learn(files.iter(), &self.folder, meter);
        contents.remember(&self.folder);
    }

    fn get(&self, split: &Split, reading: &[u8]) -> Option<Vec<u8>> {
        self.folder.read(&self.key(split, reading)?).map(ByteBuf::into_vec)
    }

    fn put(&self, split: &Split, reading: &[u8], evidence: &[u8]) {
        // Without the entry, the next job only takes longer.
        let _ = self
            .key(split, reading)
            .map(|key| self.folder.publish(&key, |_| Ok(Bytes::new(evidence))));
    }
}
