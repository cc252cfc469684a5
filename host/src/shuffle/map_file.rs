//! A map's file as it is written: blocks, then their index.

use super::MapOutputs;
use super::block::{self, BlockBuilder, Header, Pair, SLACK};
use super::pages::PagedIndex;
use crate::job::limits::WRITE_BLOCK_BYTES;
use crate::job::{AttemptId, During, Result};
use std::fs::File;
use std::hash::Hasher;
use std::io::{self, Write};
use std::path::Path;
use twox_hash::XxHash3_64;

/// Removed when dropped, unless it has been published.
pub struct MapFile<'a> {
    outputs: &'a MapOutputs,
    attempt: Option<AttemptId>,
    file: File,
    /// It is written in whole multiples of [`WRITE_BLOCK_BYTES`], which the kernel can keep in
    /// large pages.
    written: u64,
    /// The first `len` bytes are the file's next. The last of them are an open block: its header
    /// is still to be set at `open`, and it has `pairs` pairs.
    staged: Vec<u8>,
    len: usize,
    open: usize,
    pairs: u32,
    index: PagedIndex,
    digest: XxHash3_64,
    /// Of the pairs in its blocks so far.
    pub payload_bytes: u64,
}

impl<'a> MapFile<'a> {
    pub fn create(outputs: &'a MapOutputs, attempt: AttemptId) -> Result<Self> {
        let path = outputs.path(attempt);
        Ok(MapFile {
            outputs,
            attempt: Some(attempt),
            file: File::create(&path).during(|| format!("create {}", path.display()))?,
            written: 0,
            staged: Vec::new(),
            len: Header::SIZE,
            open: 0,
            pairs: 0,
            index: PagedIndex::default(),
            digest: XxHash3_64::new(),
            payload_bytes: 0,
        })
    }

    pub fn dir(&self) -> &'a Path {
        self.outputs.dir()
    }

    /// Labels the open block, and any that follow it before the next label.
    pub fn label(&mut self, label: &[u8]) {
        self.index.rest.add(label, self.written + self.open as u64);
        self.digest.write(label);
    }

    /// The open block is empty.
    pub fn end_run(&mut self, label: &[u8]) -> io::Result<()> {
        let end = self.written + self.open as u64;
        self.index.rest.end_run(label, end);
        if self.index.rest.memory() <= self.outputs.unpaged_index_bytes() {
            return Ok(());
        }
        let pages = self.index.page_out(end)?;
        self.len = self.open;
        self.append(&pages)
    }

    /// Adds to the open block, and gives its size.
    #[inline(always)]
    pub fn push(&mut self, pair: Pair) -> usize {
        self.reserve(pair.0.len() + pair.1.len() + SLACK);
        (self.len, self.pairs) = (block::put(pair, &mut self.staged, self.len), self.pairs + 1);
        self.len - self.open
    }

    /// Writes `pending` as the open block, which is empty, and opens another.
    pub fn block(&mut self, pending: &mut BlockBuilder) -> io::Result<()> {
        let (payload, pairs) = pending.take();
        self.reserve(0);
        self.seal(Header::of(payload, pairs));
        self.append(payload)
    }

    /// Writes `bytes`, and opens a block after them.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        for piece in bytes.chunks(WRITE_BLOCK_BYTES) {
            self.reserve(piece.len());
            self.staged[self.len..][..piece.len()].copy_from_slice(piece);
            self.len += piece.len();
            self.write_whole()?;
        }
        (self.open, self.len) = (self.len, self.len + Header::SIZE);
        Ok(())
    }

    #[inline(always)]
    fn reserve(&mut self, bytes: usize) {
        if self.len + bytes > self.staged.len() {
            std::hint::cold_path();
            self.staged.resize(self.len + bytes + self.len / 4, 0);
        }
    }

    /// Closes the open block, unless it is empty, and opens another.
    pub fn close_block(&mut self) -> io::Result<()> {
        if self.pairs == 0 {
            return Ok(());
        }
        let pairs = std::mem::take(&mut self.pairs);
        self.seal(Header::of(&self.staged[self.open + Header::SIZE..self.len], pairs));
        self.write_whole()?;
        (self.open, self.len) = (self.len, self.len + Header::SIZE);
        Ok(())
    }

    fn seal(&mut self, header: Header) {
        self.payload_bytes += u64::from(header.len);
        self.staged[self.open..][..Header::SIZE].copy_from_slice(&header.to_bytes());
        self.digest.write(&header.to_bytes());
    }

    fn write_whole(&mut self) -> io::Result<()> {
        let whole = self.len / WRITE_BLOCK_BYTES * WRITE_BLOCK_BYTES;
        if whole > 0 {
            self.file.write_all(&self.staged[..whole])?;
            self.staged.copy_within(whole..self.len, 0);
            (self.written, self.len) = (self.written + whole as u64, self.len - whole);
        }
        Ok(())
    }

    /// Gives the digest of its blocks, which are all closed.
    pub fn publish(&mut self) -> io::Result<u64> {
        self.staged.truncate(self.open);
        self.index.write(&mut self.staged)?;
        self.file.write_all(&self.staged)?;
        let attempt = self.attempt.take().expect("published once");
        self.outputs.publish(attempt, std::mem::take(&mut self.index));
        Ok(self.digest.finish())
    }
}

impl Drop for MapFile<'_> {
    fn drop(&mut self) {
        if let Some(attempt) = self.attempt {
            self.outputs.remove(attempt);
        }
    }
}
