//! The pairs that one step leaves for a later one.
//!
//! After [`MAGIC`] come blocks, each one batch, and then a block of no pairs. A block holds three
//! `u32`s (pairs, key bytes, value bytes), the ends and bytes of the keys, those of the values,
//! and the XXH3-64 of all that. Numbers are little-endian.

use crate::job::limits::{BATCH_BYTES, RECORD_BYTES, WRITE_BLOCK_BYTES};
use crate::job::{Column, During, Fault, Files, InputFile, Items, Pairs, Result};
use std::hash::Hasher;
use std::io::{self, BufReader, BufWriter, Read, Write};
use twox_hash::XxHash3_64;

/// The last byte is the version.
const MAGIC: &[u8; 8] = b"mrpairs\x01";

/// The size of a file with no pairs: the magic, and one block's head and hash.
pub const EMPTY_BYTES: u64 = 8 + 12 + 8;

pub struct Writer<W: Write> {
    to: BufWriter<W>,
    block: Pairs,
}

impl<W: Write> Writer<W> {
    pub fn new(to: W) -> io::Result<Self> {
        let mut to = BufWriter::with_capacity(WRITE_BLOCK_BYTES, to);
        to.write_all(MAGIC)?;
        Ok(Writer { to, block: Pairs::default() })
    }

    pub fn write(&mut self, keys: Items, values: Items) -> io::Result<()> {
        for (key, value) in keys.iter().zip(values.iter()) {
            self.block.push(key, value);
            if self.block.size() >= BATCH_BYTES {
                self.write_block()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        if self.block.size() > 0 {
            self.write_block()?;
        }
        self.write_block()?;
        self.to.into_inner().map_err(io::IntoInnerError::into_error)
    }

    fn write_block(&mut self) -> io::Result<()> {
        let Pairs { keys, values } = &mut self.block;
        let sizes = [keys.len(), keys.data.len(), values.data.len()].map(|size| size as u32);
        let (head, key_ends, value_ends) = (pack(&sizes), pack(&keys.ends), pack(&values.ends));
        let mut hash = XxHash3_64::new();
        for bytes in [&head, &key_ends, &keys.data, &value_ends, &values.data] {
            hash.write(bytes);
            self.to.write_all(bytes)?;
        }
        for column in [keys, values] {
            column.clear();
            column.data.shrink_to(2 * BATCH_BYTES);
        }
        self.to.write_all(&hash.finish().to_le_bytes())
    }
}

fn pack(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

/// Reads one whole part. Its batches depend on the pairs alone.
pub struct Reader {
    from: BufReader<Box<dyn Read + Send>>,
    name: String,
    hash: XxHash3_64,
    ended: bool,
}

impl Reader {
    pub fn open(files: &dyn Files, part: &InputFile) -> Result<Reader> {
        let from = BufReader::new(files.read(part, 0..part.size)?);
        let mut reader =
            Reader { from, name: part.name.clone(), hash: XxHash3_64::new(), ended: false };
        if reader.bytes(MAGIC.len())? != MAGIC {
            let what = "an earlier step's part is damaged, or is from another version of mr";
            return Err(Fault::engine(what).in_file(&part.name));
        }
        Ok(reader)
    }

    pub fn next(&mut self) -> Result<Option<Pairs>> {
        if self.ended {
            return Ok(None);
        }
        self.hash = XxHash3_64::new();
        let sizes = self.numbers(3)?;
        let [count, key_bytes, value_bytes] = [0, 1, 2].map(|place| sizes[place] as usize);
        if 8 * count + key_bytes + value_bytes > 2 * (BATCH_BYTES + RECORD_BYTES) {
            return Err(self.damaged());
        }
        let keys = self.column(count, key_bytes)?;
        let values = self.column(count, value_bytes)?;
        let checksum = self.hash.finish().to_le_bytes();
        if self.bytes(checksum.len())? != checksum {
            return Err(self.damaged());
        }
        self.ended = count == 0;
        Ok((!self.ended).then_some(Pairs { keys, values }))
    }

    fn column(&mut self, count: usize, size: usize) -> Result<Column> {
        let (ends, data) = (self.numbers(count)?, self.bytes(size)?);
        Items::checked(&data, &ends).ok_or_else(|| self.damaged())?;
        Ok(Column { data, ends })
    }

    fn numbers(&mut self, count: usize) -> Result<Vec<u32>> {
        let bytes = self.bytes(4 * count)?;
        Ok(bytes.as_chunks().0.iter().map(|&number| u32::from_le_bytes(number)).collect())
    }

    fn bytes(&mut self, size: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        match self.from.read_exact(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(self.damaged()),
            read => read.during(|| format!("read {}", self.name)),
        }?;
        self.hash.write(&bytes);
        Ok(bytes)
    }

    fn damaged(&self) -> Fault {
        Fault::engine("an earlier step's part is damaged").in_file(&self.name)
    }
}
