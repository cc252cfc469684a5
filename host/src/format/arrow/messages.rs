//! The messages of an Arrow file or stream, with their buffers unpacked within limits.

use super::damaged;
use super::limits::{Limits, too_large};
use crate::job::limits::{ARROW_HEAD_BYTES, ARROW_VALUE_BYTES};
use crate::job::{During, Fault, Files, InputFile, Result};
use arrow_buffer::Buffer;
use arrow_ipc::{CompressionType, RecordBatch};
use arrow_schema::Schema;
use bytesize::ByteSize;
use std::io::{BufReader, Read};

const MAGIC: &[u8] = b"ARROW1";

/// Stands before the length of a message, since Arrow 0.15.
const CONTINUATION: [u8; 4] = [0xff; 4];

/// In place of a buffer's unpacked length, it says that the buffer is not packed.
const NOT_PACKED: i64 = -1;

pub struct Messages<'a> {
    files: &'a dyn Files,
    file: &'a InputFile,
    /// Stands at the offset `position`.
    stream: BufReader<Box<dyn Read + Send>>,
    position: u64,
    /// Where a file's remaining messages start. A stream has no such list.
    starts: Option<std::vec::IntoIter<i64>>,
    /// The bytes that the messages have unpacked to.
    unpacked: u64,
    limits: Limits,
}

impl<'a> Messages<'a> {
    pub fn open(
        files: &'a dyn Files,
        file: &'a InputFile,
        limits: Limits,
    ) -> Result<(Self, Schema)> {
        let stream = BufReader::new(files.read(file, 0..file.size)?);
        let mut messages =
            Messages { files, file, stream, position: 0, starts: None, unpacked: 0, limits };
        let top = messages.take(file.size.min(MAGIC.len() as u64))?;
        let schema = if top == MAGIC {
            messages.read_footer()?
        } else if top.starts_with(&CONTINUATION) {
            messages.seek(0)?;
            let head = messages.head()?.unwrap_or_default();
            schema(arrow_ipc::root_as_message(&head).map_err(damaged)?.header_as_schema())?
        } else {
            return Err(Fault::input("the file is neither Arrow IPC nor Feather version 2")
                .help("if it is in another format, name that with --format"));
        };
        Ok((messages, schema))
    }

    fn read_footer(&mut self) -> Result<Schema> {
        let lost = || damaged("its footer is missing");
        let end = self.file.size.checked_sub(4 + MAGIC.len() as u64).ok_or_else(lost)?;
        self.seek(end)?;
        let length = u64::from(u32::from_le_bytes(self.word()?));
        if self.take(MAGIC.len() as u64)? != MAGIC {
            return Err(lost());
        }
        self.seek(end.checked_sub(length).ok_or_else(lost)?)?;
        let bytes = self.take_head(length)?;
        let footer = arrow_ipc::root_as_footer(&bytes).map_err(damaged)?;
        let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
        self.starts = Some(Vec::from_iter(blocks.map(|block| block.offset())).into_iter());
        schema(footer.schema())
    }

    /// The head and the body of a batch or a dictionary.
    pub fn next(&mut self) -> Result<Option<(Vec<u8>, Buffer)>> {
        match self.starts.as_mut().map(Iterator::next) {
            Some(Some(start)) => self.seek(start as u64)?,
            Some(None) => return Ok(None),
            None if self.position == self.file.size => return Ok(None),
            None => {}
        }
        let Some(mut head) = self.head()? else {
            return match self.starts.is_none() && self.position == self.file.size {
                true => Ok(None),
                false => Err(damaged("it goes on after the mark of its end")),
            };
        };
        let message = arrow_ipc::root_as_message(&head).map_err(damaged)?;
        let batch = message.header_as_record_batch();
        let batch = batch.or_else(|| message.header_as_dictionary_batch()?.data());
        let batch = batch.ok_or_else(|| damaged("a message is no batch"))?;
        // An array of nulls has no buffer, so only this bounds its length.
        let lengths = batch.nodes().into_iter().flatten().map(|node| node.length());
        let values = lengths.chain([batch.length()]).map(|it| it as u64).max().unwrap_or(0);
        self.limits.check_held(values.saturating_mul(ARROW_VALUE_BYTES))?;
        self.count(message.bodyLength() as u64)?;
        self.count(head.len() as u64)?;
        let mut body = self.take(message.bodyLength() as u64)?;
        if let (Some(packing), Some(list)) = (batch.compression(), batch.buffers()) {
            let list_at = list.bytes().as_ptr().addr() - head.as_ptr().addr();
            let places;
            (body, places) = self.unpack(batch, packing.codec(), &body)?;
            head[list_at..][..places.len()].copy_from_slice(&places);
        } else {
            // Buffers may overlap, and the crate copies each one that is not aligned.
            let lengths = batch.buffers().into_iter().flatten().map(|it| it.length() as u64);
            self.limits.check_held(lengths.fold(0, u64::saturating_add))?;
        }
        Ok(Some((head, Buffer::from_vec(body))))
    }

    /// A body in which no buffer is packed, and the list of their places as the head stores it.
    fn unpack(
        &mut self,
        batch: RecordBatch,
        codec: CompressionType,
        packed: &[u8],
    ) -> Result<(Vec<u8>, Vec<u8>)> {
        let (mut body, mut places) = (Vec::new(), Vec::new());
        for buffer in batch.buffers().into_iter().flatten() {
            let stored = packed.get(buffer.offset() as usize..);
            let stored = stored.and_then(|it| it.get(..buffer.length() as usize));
            let stored = stored.ok_or_else(|| damaged("a buffer lies outside its batch"))?;
            // The values that follow the length are then aligned for every type.
            body.resize(body.len().next_multiple_of(16) + 8, 0);
            let start = body.len();
            if let Some((length, bytes)) = stored.split_first_chunk() {
                let length = i64::from_le_bytes(*length);
                let size = if length == NOT_PACKED { bytes.len() as u64 } else { length as u64 };
                self.count(size)?;
                self.limits.check_held(size + start as u64)?;
                let decoder: Box<dyn Read> = match codec {
                    _ if length == NOT_PACKED || length == 0 => Box::new(&bytes[..size as usize]),
                    CompressionType::LZ4_FRAME => {
                        Box::new(lz4_flex::frame::FrameDecoder::new(bytes))
                    }
                    CompressionType::ZSTD => {
                        Box::new(zstd::Decoder::with_buffer(bytes).map_err(damaged)?)
                    }
                    _ => return Err(damaged("its compression is unknown")),
                };
                body.extend(NOT_PACKED.to_le_bytes());
                if decoder.take(size + 1).read_to_end(&mut body).map_err(damaged)? as u64 != size {
                    return Err(damaged("a buffer has another size than it says"));
                }
            } else if !stored.is_empty() {
                return Err(damaged("a buffer lacks its size"));
            }
            places.extend([start, body.len() - start].map(|it| (it as u64).to_le_bytes()).concat());
        }
        Ok((body, places))
    }

    /// Counts some bytes of one batch against the limits, before they are allocated.
    fn count(&mut self, bytes: u64) -> Result<()> {
        self.unpacked = self.unpacked.saturating_add(bytes);
        self.limits.check(bytes, self.unpacked)
    }

    /// `None` at the mark of a stream's end.
    fn head(&mut self) -> Result<Option<Vec<u8>>> {
        let word = self.word()?;
        let length = u32::from_le_bytes(if word == CONTINUATION { self.word()? } else { word });
        (length > 0).then(|| self.take_head(length.into())).transpose()
    }

    fn take_head(&mut self, length: u64) -> Result<Vec<u8>> {
        if length > ARROW_HEAD_BYTES {
            return Err(too_large(format!("has metadata of over {}", ByteSize(ARROW_HEAD_BYTES))));
        }
        self.take(length)
    }

    fn word(&mut self) -> Result<[u8; 4]> {
        Ok(self.take(4)?.try_into().expect("it has that length"))
    }

    fn take(&mut self, length: u64) -> Result<Vec<u8>> {
        if length > self.file.size - self.position {
            return Err(damaged("it ends within a message"));
        }
        let (mut bytes, doing) = (vec![0; length as usize], || "read the Arrow file");
        self.stream.read_exact(&mut bytes).during(doing)?;
        self.position += length;
        if self.position == self.file.size {
            // A reader may keep word of a changed file until it is read at its end.
            self.stream.read(&mut [0]).map(drop).during(doing)?;
        }
        Ok(bytes)
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        if offset >= self.file.size {
            return Err(damaged("a message lies past its end"));
        } else if offset != self.position {
            self.stream = BufReader::new(self.files.read(self.file, offset..self.file.size)?);
            self.position = offset;
        }
        Ok(())
    }
}

fn schema(stored: Option<arrow_ipc::Schema>) -> Result<Schema> {
    let stored = stored.ok_or_else(|| damaged("its schema is missing"))?;
    if !stored.endianness().equals_to_target_endianness() {
        return Err(Fault::input("the Arrow file has the byte order of another processor"));
    }
    arrow_ipc::convert::try_fb_to_schema(stored).map_err(damaged)
}
