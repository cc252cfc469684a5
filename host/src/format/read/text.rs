//! A window that slides over a file, decompressed and decoded.

use super::ahead::Ahead;
use super::codec::{Codec, Stream};
use super::decode::{Decoded, WithLineFeeds};
use super::foreign;
use super::stored::Stored;
use crate::job::limits::{BATCH_BYTES, LINE_ENDING_BYTES, RECORD_BYTES};
use crate::job::{Fault, Files, InputFile, Piece, ReadOptions, Result};
use encoding_rs::{Encoding, UTF_8};
use std::io::{self, Cursor, Read};
use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Enough to tell how a file is stored, and to finish most records that cross the end of a piece.
const GLANCE: usize = 4 << 10;

/// What is asked for to look at the top of a file, or past the end of a piece.
const MARGIN: u64 = 128 << 10;

/// The encoding that `--encoding` names, unless that is UTF-8, which needs no decoding.
pub fn encoding(options: &ReadOptions) -> Result<Option<&'static Encoding>> {
    let Some(label) = &options.encoding else { return Ok(None) };
    let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    // Python's spellings, such as `latin-1` and `utf_16_le`, differ only in punctuation.
    let bare = label.replace(['-', '_'], "").to_ascii_lowercase().replace("utf16", "utf-16");
    let found = find(label).or_else(|| find(&label.replace('_', "-"))).or_else(|| find(&bare));
    let unknown = || {
        Fault::usage(format!("--encoding {label} is not a known encoding"))
            .help("use a name such as windows-1252, latin1, utf-16le, shift_jis or gbk")
    };
    Ok(Some(found.ok_or_else(unknown)?).filter(|&found| found != UTF_8))
}

/// What the window holds depends on the calls made and on the data, never on how reads return.
pub struct Text {
    files: Arc<dyn Files>,
    pub(super) file: Arc<InputFile>,
    stream: Stream,
    stored: Arc<AtomicU64>,
    /// The stream is the stored bytes themselves, so it can start anywhere.
    plain: bool,
    /// `--encoding`.
    named: Option<&'static Encoding>,
    /// This reader's records are those that start here. A decoded stream cannot be entered in the
    /// middle, so all of it belongs to the file's first piece.
    pub(super) share: Range<u64>,
    buffer: Vec<u8>,
    held: Range<usize>,
    /// One that was handed over and has come back. It need not be filled with zeros again.
    pub spare: Vec<u8>,
    /// The place in the decoded file of the first byte held.
    offset: u64,
    ended: bool,
}

impl Text {
    /// Opens a window at the top of the file, past any BOM.
    pub fn open(files: &Arc<dyn Files>, piece: &Piece, options: &ReadOptions) -> Result<Text> {
        Text::open_as(files, piece, encoding(options)?)
    }

    /// As [`open`](Self::open), for an app that reads lines, which may end in CR alone.
    pub fn open_lines(
        files: &Arc<dyn Files>,
        piece: &Piece,
        options: &ReadOptions,
    ) -> Result<Text> {
        let mut text = Text::open(files, piece, options)?;
        if !text.bytes().contains(&b'\n') {
            text.fill(LINE_ENDING_BYTES)?;
            let top = text.bytes();
            if !top.contains(&b'\n') && memchr::memchr_iter(b'\r', top).nth(1).is_some() {
                text.layer(|stream| Ok(Box::new(WithLineFeeds::new(stream))))?;
                text.share = piece.start..piece.end;
                text.give_all_to_first_piece();
            }
        }
        Ok(text)
    }

    /// Another window at the top of the same file, whose share is all of it.
    pub(super) fn reopen(&self) -> Result<Text> {
        Text::open_as(&self.files, &Piece::whole(InputFile::clone(&self.file)), self.named)
    }

    fn open_as(
        files: &Arc<dyn Files>,
        piece: &Piece,
        named: Option<&'static Encoding>,
    ) -> Result<Text> {
        let (file, stored) = (Arc::new(piece.file.clone()), Arc::default());
        let likely_end = if piece.start == 0 { piece.end + MARGIN } else { MARGIN };
        let mut text = Text {
            stream: Box::new(Stored::new(files, &file, &stored, likely_end)),
            files: files.clone(),
            file,
            stored,
            plain: true,
            named,
            share: piece.start..piece.end,
            buffer: Vec::new(),
            held: 0..0,
            spare: Vec::new(),
            offset: 0,
            ended: false,
        };
        text.fill(GLANCE)?;
        text.decompress()?;
        text.decode(named)?;
        if !text.plain {
            text.give_all_to_first_piece();
        }
        Ok(text)
    }

    /// For a file that cannot be entered in the middle.
    pub(super) fn give_all_to_first_piece(&mut self) {
        self.share =
            if self.share.start == 0 && !self.share.is_empty() { 0..u64::MAX } else { 0..0 };
    }

    fn decompress(&mut self) -> Result<()> {
        if let Some(codec) = Codec::of(&self.file.name, self.bytes()) {
            let (reached, given) = (mem::take(&mut self.stored), self.stored.clone());
            self.layer(|stream| Ok(Ahead::boxed(codec.decoder(stream)?, reached, given)))?;
        }
        foreign::refuse(&self.file.name, self.bytes())
    }

    /// A BOM wins over `--encoding`.
    fn decode(&mut self, named: Option<&'static Encoding>) -> Result<()> {
        let marked = Encoding::for_bom(self.bytes());
        self.advance(marked.map_or(0, |(_, length)| length));
        match marked.map(|(encoding, _)| encoding).or(named).filter(|&found| found != UTF_8) {
            None => Ok(()),
            Some(encoding) => self.layer(|stream| Ok(Box::new(Decoded::new(stream, encoding)))),
        }
    }

    /// Puts a decoder between the window and all that it has not yet passed.
    fn layer(&mut self, decoder: impl FnOnce(Stream) -> io::Result<Stream>) -> Result<()> {
        let rest = mem::replace(&mut self.stream, Box::new(io::empty()));
        let stream = Box::new(Cursor::new(self.bytes().to_vec()).chain(rest));
        self.stream = decoder(stream).map_err(unreadable)?;
        (self.plain, self.held, self.offset, self.ended) = (false, 0..0, 0, false);
        self.fill(GLANCE)
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.held.clone()]
    }

    #[inline]
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether the file ends where the window does.
    pub(super) fn ended(&self) -> bool {
        self.ended
    }

    pub(super) fn is_plain(&self) -> bool {
        self.plain
    }

    /// Whether the window has a letter whose accent is a character of its own, from U+0300 to U+033F.
    pub fn has_separate_accent(&self) -> bool {
        let bytes = self.bytes();
        memchr::memchr_iter(0xcc, bytes).any(|at| {
            bytes[..at].last().is_some_and(u8::is_ascii_alphabetic)
                && matches!(bytes.get(at + 1), Some(0x80..=0xbf))
        })
    }

    /// How many stored bytes of `piece` have been read.
    pub fn bytes_read(&self, piece: &Piece) -> u64 {
        self.stored.load(Relaxed).clamp(piece.start, piece.end) - piece.start
    }

    /// How many bytes from the start of the window on are still this reader's share.
    pub(super) fn share_left(&self) -> usize {
        usize::try_from(self.share.end.saturating_sub(self.offset)).unwrap_or(usize::MAX)
    }

    #[inline]
    pub(super) fn advance(&mut self, count: usize) {
        self.held.start += count;
        self.offset += count as u64;
    }

    /// Reads until the window holds `length` bytes, or the file ends.
    pub(super) fn fill(&mut self, mut length: usize) -> Result<()> {
        if self.ended || self.held.len() >= length {
            return Ok(());
        }
        if self.plain {
            // One byte more than is left, to see the end.
            length = length.min((self.file.size - self.offset) as usize + 1);
        }
        self.buffer.copy_within(self.held.clone(), 0);
        self.held = 0..self.held.len();
        if self.buffer.len() < length {
            self.buffer.reserve_exact(length - self.buffer.len());
            self.buffer.resize(length, 0);
        }
        while self.held.end < length && !self.ended {
            match self.stream.read(&mut self.buffer[self.held.end..length]) {
                Ok(count) => (self.held.end, self.ended) = (self.held.end + count, count == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(unreadable(error)),
            }
        }
        Ok(())
    }

    /// Fills the window for one batch, without reading far past the share.
    pub(super) fn fill_batch(&mut self) -> Result<()> {
        self.fill_share(BATCH_BYTES)
    }

    pub(super) fn fill_share(&mut self, length: usize) -> Result<()> {
        self.fill(length.min(self.share_left().saturating_add(GLANCE)))
    }

    /// The window, which holds a byte at least unless the file has ended.
    pub(super) fn peek(&mut self) -> Result<&[u8]> {
        if self.held.is_empty() {
            self.fill(GLANCE)?;
        }
        Ok(self.bytes())
    }

    /// Once the window reaches the end of the file, drops the Ctrl-Z of DOS or the NULs of a copy
    /// by whole blocks.
    pub(super) fn drop_end_padding(&mut self) {
        while self.ended && matches!(self.bytes().last(), Some(0x1a | 0)) {
            self.held.end -= 1;
        }
    }

    /// Widens a window that holds only part of a record; false if that is past the limit already.
    pub(super) fn widen(&mut self) -> Result<bool> {
        let held = self.held.len();
        self.fill((2 * held).clamp(GLANCE, RECORD_BYTES + 1))?;
        Ok(held <= RECORD_BYTES)
    }

    /// Hands over the first `count` bytes in the buffer that they were read into.
    pub(super) fn take(&mut self, count: usize) -> Vec<u8> {
        let Range { start, end } = self.held;
        if self.held.len() > 2 * count {
            // What is left would be the larger copy.
            self.advance(count);
            return self.buffer[start..start + count].to_vec();
        }
        let mut rest = mem::take(&mut self.spare);
        self.held = 0..end - start - count;
        rest.resize(rest.len().max(self.held.end), 0);
        rest[self.held.clone()].copy_from_slice(&self.buffer[start + count..end]);
        self.offset += count as u64;
        let mut taken = mem::replace(&mut self.buffer, rest);
        taken.truncate(start + count);
        taken.drain(..start);
        taken
    }

    /// Moves on to `offset` of a plain file, unless the window is past it.
    pub(super) fn seek(&mut self, offset: u64) {
        let ahead = offset.saturating_sub(self.offset);
        if ahead <= self.held.len() as u64 {
            return self.advance(ahead as usize);
        }
        self.stored.store(offset, Relaxed);
        let likely_end = self.share.end.saturating_add(MARGIN);
        self.stream = Box::new(Stored::new(&self.files, &self.file, &self.stored, likely_end));
        (self.held, self.offset) = (0..0, offset);
    }

    /// Moves on to `offset`, or to the end of the file.
    pub(super) fn move_to(&mut self, offset: u64) -> Result<()> {
        if self.plain {
            self.seek(offset);
        }
        while self.offset < offset && !(self.ended && self.held.is_empty()) {
            self.fill(BATCH_BYTES)?;
            self.advance(self.held.len().min((offset - self.offset) as usize));
        }
        Ok(())
    }

    /// Moves past the next `newline`, or gives up somewhere at or past the offset `limit`.
    pub(super) fn skip_line(&mut self, newline: u8, limit: u64) -> Result<()> {
        while self.offset < limit {
            if let Some(end) = memchr::memchr(newline, self.bytes()) {
                self.advance(end + 1);
                break;
            }
            self.advance(self.held.len());
            if self.ended {
                break;
            }
            self.fill_batch()?;
        }
        Ok(())
    }

    /// Moves past `--skip-rows`.
    pub(super) fn skip_lines(&mut self, newline: u8, count: u64) -> Result<()> {
        for _ in 0..count {
            if self.ended && self.held.is_empty() {
                break;
            }
            self.skip_line(newline, u64::MAX)?;
        }
        Ok(())
    }

    /// Moves to the first line that starts within the share or after it; see [`Text::skip_line`].
    pub(super) fn enter_share(&mut self, newline: u8, limit: u64) -> Result<()> {
        if self.share.start <= self.offset {
            return Ok(());
        }
        self.seek(self.share.start - 1);
        self.skip_line(newline, limit)
    }

    /// The line, counted from 1, that holds each of the ascending offsets `ids`.
    pub fn lines_of(mut self, newline: u8, ids: &[u64]) -> Result<Vec<u64>> {
        let (mut line, mut lines) = (1, Vec::new());
        let start = ids.first().map_or(0, |&first| first.min(self.share.start));
        if self.plain && start > self.offset + self.held.len() as u64 {
            line += self.files.newlines_before(&self.file, newline, start)?;
            self.seek(start);
        }
        for &id in ids {
            while self.offset < id && !(self.ended && self.held.is_empty()) {
                let ahead = usize::try_from(id - self.offset).unwrap_or(usize::MAX);
                self.fill(ahead.min(BATCH_BYTES))?;
                let count = ahead.min(self.held.len());
                line += memchr::memchr_iter(newline, &self.bytes()[..count]).count() as u64;
                self.advance(count);
            }
            lines.push(line);
        }
        Ok(lines)
    }

    /// The same for the rows of a sheet as CSV, where a line break within quotes starts none.
    pub fn rows_of(mut self, ids: &[u64]) -> Result<Vec<u64>> {
        let (mut row, mut is_quoted, mut rows) = (1, false, Vec::new());
        for &id in ids {
            while self.offset < id && !(self.ended && self.held.is_empty()) {
                self.fill(BATCH_BYTES)?;
                let count = (id - self.offset).min(self.held.len() as u64) as usize;
                for &byte in &self.bytes()[..count] {
                    is_quoted ^= byte == b'"';
                    row += u64::from(byte == b'\n' && !is_quoted);
                }
                self.advance(count);
            }
            rows.push(row);
        }
        Ok(rows)
    }
}

/// An error that is not the storage's is a decoder's.
fn unreadable(error: io::Error) -> Fault {
    Fault::inside(&error)
        .cloned()
        .unwrap_or_else(|| Fault::input(format!("the archive is truncated or corrupt: {error}")))
}
