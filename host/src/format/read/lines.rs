//! Lines of text.

use super::{Text, batch, too_long};
use crate::job::limits::BATCH_BYTES;
use crate::job::{Fault, Found, Ids, ReadOptions, Records, Result};
use memchr::{memchr, memrchr};

pub(super) enum Block {
    /// The window starts with this many bytes of whole lines. The file's last may have no `\n`.
    Lines(usize),
    /// A [`Found::Bad`] for a line past the limit.
    TooLong(Found),
    End,
}

pub struct Reader {
    pub text: Text,
    /// The window is within a line that was refused.
    refused: bool,
}

impl Reader {
    pub fn new(mut text: Text, options: &ReadOptions) -> Result<Reader> {
        pass_top(&mut text, options)?;
        Reader::at_share(text)
    }

    /// For a `text` that is past `--skip-rows`.
    pub(super) fn at_share(mut text: Text) -> Result<Reader> {
        text.enter_share(b'\n', text.share.end)?;
        Ok(Reader { text, refused: false })
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        let length = match self.block()? {
            Block::Lines(length) => length,
            Block::TooLong(bad) => return Ok(Some(bad)),
            Block::End => return Ok(None),
        };
        let offset = self.text.offset();
        let mut lines = self.text.take(length);
        if lines.last() != Some(&b'\n') {
            lines.push(b'\n');
        }
        let ids = match memchr(b'\r', &lines) {
            None => Ids::LinesFrom(offset),
            Some(_) => Ids::Listed(drop_returns(&mut lines, offset)),
        };
        Ok(Some(batch(&self.text.file, Records::Lines(lines), ids)))
    }

    /// Brings the next lines into the window. The caller moves it past them.
    pub(super) fn block(&mut self) -> Result<Block> {
        let text = &mut self.text;
        if std::mem::take(&mut self.refused) {
            text.skip_line(b'\n', text.share.end)?;
        }
        if text.share_left() == 0 {
            return Ok(Block::End);
        }
        text.fill_batch()?;
        loop {
            let bytes = text.bytes();
            // The last line wanted is the one that holds this byte.
            let last = text.share_left().min(BATCH_BYTES).min(bytes.len()).saturating_sub(1);
            let end = match memchr(b'\n', &bytes[last..]) {
                Some(end) => Some(last + end),
                None if text.ended() => bytes.len().checked_sub(1),
                None => memrchr(b'\n', &bytes[..last]),
            };
            match end {
                Some(end) => return Ok(Block::Lines(end + 1)),
                None if text.ended() => return Ok(Block::End),
                None if text.widen()? => {}
                None => break,
            }
        }
        self.refused = true;
        Ok(Block::TooLong(Found::Bad { id: text.offset(), fault: too_long("line") }))
    }
}

/// Checks the top of a file, and moves past `--skip-rows`.
pub(super) fn pass_top(text: &mut Text, options: &ReadOptions) -> Result<()> {
    let top = text.bytes();
    let nuls = |from| top.iter().skip(from).step_by(2).take(16).all(|&byte| byte == 0);
    if options.encoding.is_none() && top.len() >= 8 && nuls(0) != nuls(1) {
        let order = if nuls(0) { "be" } else { "le" };
        return Err(Fault::input("the file looks like UTF-16 without a byte order mark")
            .help(format!("pass --encoding utf-16{order} if it is, or else --encoding utf-8")));
    }
    text.skip_lines(b'\n', options.skip_rows)
}

pub(super) fn without_returns(line: &[u8]) -> &[u8] {
    &line[..line.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1)]
}

/// Removes each `\r` that ends a line, and gives the offsets that the lines had.
fn drop_returns(lines: &mut Vec<u8>, offset: u64) -> Vec<u64> {
    let (mut ids, mut from, mut to) = (Vec::new(), 0, 0);
    while let Some(length) = memchr(b'\n', &lines[from..]) {
        let kept = without_returns(&lines[from..from + length]).len();
        ids.push(offset + from as u64);
        lines.copy_within(from..from + kept, to);
        lines[to + kept] = b'\n';
        (from, to) = (from + length + 1, to + kept + 1);
    }
    lines.truncate(to);
    ids
}
