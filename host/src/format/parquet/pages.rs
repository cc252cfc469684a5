//! The pages of one column chunk: fetched, unpacked and checked, for the Arrow reader to decode.

use super::codec::{self, UNCOMPRESSED};
use super::error::{damaged, malformed};
use super::groups::Chunk;
use super::guard::Guard;
use super::header::Header;
use super::source::Source;
use crate::format::thrift::Input;
use crate::job::limits::PARQUET_HEADER_BYTES;
use bytes::{Buf, Bytes};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use std::ops::Range;
use std::sync::Arc;

/// Holds no file or stream open between fetches, because a table may have thousands of columns.
pub struct Pages {
    source: Arc<Source>,
    codec: i64,
    guard: Guard,
    /// What is left of the chunk, and as much of its start as has been fetched.
    left: Range<u64>,
    fetched: Bytes,
    /// What a fetch takes beyond the bytes that are needed.
    ahead: u64,
    /// The header of the next page, if it has been read.
    header: Option<Header>,
}

impl Pages {
    pub fn open(source: &Arc<Source>, chunk: &Chunk, guard: Guard, ahead: u64) -> Result<Pages> {
        Ok(Pages {
            source: source.clone(),
            codec: chunk.codec,
            guard,
            left: chunk.range(source.file.size)?,
            fetched: Bytes::new(),
            ahead,
            header: None,
        })
    }

    /// The header of the next page that holds values.
    fn next_header(&mut self) -> Result<Option<Header>> {
        while self.header.is_none() && !self.left.is_empty() {
            let header = self.read_header()?;
            if header.stored_bytes > self.left.end - self.left.start {
                return Err(malformed("a page runs past the end of its column"));
            }
            match header.page {
                Some(_) => self.header = Some(header),
                None => self.advance(header.stored_bytes),
            }
        }
        Ok(self.header.take())
    }

    /// A header does not give its own length, so more is fetched until it reads to its end.
    fn read_header(&mut self) -> Result<Header> {
        loop {
            let (mut input, fetched) = (Input(&self.fetched), self.fetched.len() as u64);
            if let Some(header) = Header::read(&mut input) {
                self.advance(fetched - input.0.len() as u64);
                return Ok(header);
            }
            if fetched >= PARQUET_HEADER_BYTES.min(self.left.end - self.left.start) {
                return Err(damaged("the header of a page"));
            }
            self.fetch(2 * fetched)?;
        }
    }

    fn fetch(&mut self, needed: u64) -> Result<()> {
        self.fetched = Bytes::new();
        let end = self.left.end.min(self.left.start + needed + self.ahead);
        self.fetched = self.source.fetch(self.left.start..end)?;
        Ok(())
    }

    fn advance(&mut self, bytes: u64) {
        self.left.start += bytes;
        self.fetched.advance(self.fetched.len().min(bytes as usize));
    }

    fn read_body(&mut self, header: &Header) -> Result<Bytes> {
        if header.stored_bytes > self.fetched.len() as u64 {
            self.fetch(header.stored_bytes)?;
        }
        let stored = self.fetched.slice(..header.stored_bytes as usize);
        self.advance(header.stored_bytes);
        if header.checksum.is_some_and(|checksum| checksum != crc32fast::hash(&stored)) {
            return Err(malformed("a page does not match its checksum"));
        }
        if header.level_bytes > header.stored_bytes.min(header.unpacked_bytes) {
            return Err(damaged("the header of a page"));
        }
        if self.codec == UNCOMPRESSED || !header.is_compressed {
            return Ok(stored);
        }
        let reservation = self.source.reserve_block(header.unpacked_bytes)?;
        let mut body = vec![0; header.unpacked_bytes as usize];
        let (levels, packed) = stored.split_at(header.level_bytes as usize);
        body[..levels.len()].copy_from_slice(levels);
        codec::unpack(self.codec, packed, &mut body[levels.len()..])?;
        Ok(reservation.attach(body))
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(header) = self.next_header()? else { return Ok(None) };
        let body = self.read_body(&header)?;
        header.page.map(|page| self.guard.admit(page, body)).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.header = self.next_header()?;
        Ok(self.header.as_ref().and_then(Header::metadata))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}
