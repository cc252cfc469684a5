//! Fetching the deletion vector that a Delta log describes.

use super::faults::{damaged, outside};
use super::store::Store;
use crate::format::parquet::DeletedRows;
use crate::job::limits::DELETION_VECTOR_BYTES;
use crate::job::{Fault, Result};
use serde::{Deserialize, Serialize};

const Z85: &[u8; 85] =
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
/// The length of a UUID in that encoding.
const UUID_LETTERS: usize = 20;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Vector {
    storage_type: String,
    pub path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<u32>,
    pub size_in_bytes: u32,
    cardinality: u64,
}

impl Vector {
    /// What tells it from the other vectors that its file has had.
    pub fn id(&self) -> (&str, &str, Option<u32>) {
        (&self.storage_type, &self.path_or_inline_dv, self.offset)
    }

    /// The bitmap, checked.
    pub fn fetch(&self, store: Store, table: &str) -> Result<Vec<u8>> {
        if self.size_in_bytes > DELETION_VECTOR_BYTES {
            let limit = DELETION_VECTOR_BYTES >> 20;
            return Err(Fault::input(format!("the file's deletion vector is over {limit} MiB"))
                .help("have the table's writer rewrite the file, as OPTIMIZE does"));
        }
        let bytes = match self.storage_type.as_str() {
            "i" => from_z85(&self.path_or_inline_dv)
                .and_then(|it| Some(it.get(..self.size_in_bytes as usize)?.to_vec())),
            "u" => self.read(store, &format!("{table}{}", self.path()?))?,
            "p" => return Err(outside(&self.path_or_inline_dv)),
            _ => None,
        };
        let count = |bytes: &[u8]| Some(DeletedRows::parse(bytes)?.count());
        let bytes = bytes.filter(|bytes| count(bytes) == Some(self.cardinality));
        bytes.ok_or_else(|| Fault::input("the file's deletion vector is missing or damaged"))
    }

    fn path(&self) -> Result<String> {
        let text = &self.path_or_inline_dv;
        let halves = text.len().checked_sub(UUID_LETTERS).and_then(|at| text.split_at_checked(at));
        let Some((folder, Some(uuid))) = halves.map(|(folder, uuid)| (folder, from_z85(uuid)))
        else {
            return Err(damaged("a deletion vector has a malformed name"));
        };
        if folder.split('/').any(|name| name == "..") {
            return Err(outside(folder));
        }
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&uuid[group]));
        let slash = if folder.is_empty() { "" } else { "/" };
        Ok(format!("{folder}{slash}deletion_vector_{}.bin", groups.join("-")))
    }

    /// In its file, the bitmap lies between its length and its checksum.
    fn read(&self, store: Store, name: &str) -> Result<Option<Vec<u8>>> {
        let start = u64::from(self.offset.unwrap_or(1));
        let end = start + u64::from(self.size_in_bytes) + 8;
        let Some(file) = store.file(name)?.filter(|it| end <= it.size) else { return Ok(None) };
        let framed = store.read(&file, start..end)?;
        let checked = || {
            let (length, rest) = framed.split_first_chunk()?;
            let (bytes, checksum) = rest.split_last_chunk()?;
            let found = [length, checksum].map(|it| u32::from_be_bytes(*it));
            (found == [self.size_in_bytes, crc32fast::hash(bytes)]).then(|| bytes.to_vec())
        };
        Ok(checked())
    }
}

fn from_z85(text: &str) -> Option<Vec<u8>> {
    let (groups, []) = text.as_bytes().as_chunks::<5>() else { return None };
    let add = |sum: u32, letter: &u8| {
        sum.checked_mul(85)?.checked_add(memchr::memchr(*letter, Z85)? as u32)
    };
    let words = groups.iter().map(|group| group.iter().try_fold(0, add).map(u32::to_be_bytes));
    Some(words.collect::<Option<Vec<_>>>()?.into_flattened())
}
