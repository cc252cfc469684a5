//! Gathers small writes into blocks, and compresses them.

use super::Put;
use crate::job::limits::WRITE_BLOCK_BYTES;
use crate::job::{Compression, Padded};
use flate2::write::GzEncoder;
use std::io::{self, Write};
use std::mem;

/// Every block but the last has the same size, since a compressor's output can depend on how its
/// input was cut.
pub struct Blocks<W: Write> {
    block: Vec<u8>,
    to: Compressor<W>,
    /// Kept for [`Blocks::check`], so that the loops over records have no error to test for.
    written: io::Result<()>,
}

enum Compressor<W: Write> {
    None(W),
    Gzip(Box<GzEncoder<W>>),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Blocks<W> {
    pub fn new(compression: Option<Compression>, to: W) -> io::Result<Self> {
        let to = match compression {
            None => Compressor::None(to),
            Some(Compression::Gzip) => {
                Compressor::Gzip(Box::new(GzEncoder::new(to, flate2::Compression::default())))
            }
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(to, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Compressor::Zstd(encoder)
            }
        };
        Ok(Blocks { block: Vec::with_capacity(WRITE_BLOCK_BYTES), to, written: Ok(()) })
    }

    /// The first error since the last check.
    pub fn check(&mut self) -> io::Result<()> {
        mem::replace(&mut self.written, Ok(()))
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.write_block();
        self.written?;
        match self.to {
            Compressor::None(to) => Ok(to),
            Compressor::Gzip(encoder) => encoder.finish(),
            Compressor::Zstd(encoder) => encoder.finish(),
        }
    }

    /// If it were inlined, the compiler would make one call to `memcpy` of this and a short copy.
    #[inline(never)]
    fn put_apart(&mut self, bytes: &[u8]) {
        self.put(bytes);
    }

    #[cold]
    fn overflow(&mut self, mut bytes: &[u8]) {
        while let Some((head, rest)) = bytes.split_at_checked(WRITE_BLOCK_BYTES - self.block.len())
        {
            self.block.extend_from_slice(head);
            self.write_block();
            bytes = rest;
        }
        self.block.extend_from_slice(bytes);
    }

    fn write_block(&mut self) {
        if self.written.is_ok() {
            self.written = match &mut self.to {
                Compressor::None(to) => to.write_all(&self.block),
                Compressor::Gzip(encoder) => encoder.write_all(&self.block),
                Compressor::Zstd(encoder) => encoder.write_all(&self.block),
            };
        }
        self.block.clear();
    }
}

impl<W: Write> Put for Blocks<W> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        if self.block.len() + bytes.len() <= WRITE_BLOCK_BYTES {
            self.block.extend_from_slice(bytes);
        } else {
            self.overflow(bytes);
        }
    }

    #[inline(always)]
    fn put_padded(&mut self, bytes: Padded) {
        let held = self.block.len();
        match bytes.if_short().filter(|_| held + Padded::HEAD <= WRITE_BLOCK_BYTES) {
            Some(head) => {
                self.block.extend_from_slice(head);
                self.block.truncate(held + bytes.len());
            }
            None => self.put_apart(&bytes),
        }
    }
}
