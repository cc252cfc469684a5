//! Records of several lines, for `--record-start`.
//!
//! A record starts at each line that matches, and at the file's first line. It belongs to the share
//! that holds its first byte, so a reader can tell its own records without reading what is before them.

use super::lines::{pass_top, without_returns};
use super::{Text, batch, too_long};
use crate::job::limits::{
    BATCH_BYTES, RECORD_BYTES, RECORD_START_AUTOMATON_BYTES, RECORD_START_BYTES,
};
use crate::job::{Column, Fault, Found, Ids, ReadOptions, Records, Result};
use regex_automata::meta::{self, Regex};
use regex_automata::util::syntax;

/// The pattern of `--record-start`, if there is one.
pub fn record_start(options: &ReadOptions) -> Result<Option<Regex>> {
    let Some(pattern) = &options.record_start else { return Ok(None) };
    if pattern.is_empty() || pattern.len() > RECORD_START_BYTES {
        let what = format!("--record-start takes a pattern of 1 to {RECORD_START_BYTES} bytes");
        return Err(Fault::usage(what));
    }
    let config =
        meta::Config::new().utf8_empty(false).nfa_size_limit(Some(RECORD_START_AUTOMATON_BYTES));
    let built =
        Regex::builder().configure(config).syntax(syntax::Config::new().utf8(false)).build(pattern);
    built.map(Some).map_err(|error| {
        // The lines before the last one draw the pattern.
        let why = error.syntax_error().map_or("it is too large".into(), ToString::to_string);
        let why = why.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Fault::usage(format!("--record-start is not a usable regular expression: {why}"))
            .help(r"write it as for Rust's `regex` crate, such as '^\d{4}-'")
    })
}

pub struct Reader {
    pub text: Text,
    start: Regex,
    /// The window is at the start of a record. Otherwise it is at a line that may belong to one which
    /// is not wanted: another share's, or one that was refused.
    at_record: bool,
    /// The offset of the file's first line, if that does not match.
    unmatched_top: Option<u64>,
    /// No line of the file matches.
    pub never_matches: bool,
    records: Column,
    ids: Vec<u64>,
}

/// The line at the start of the window.
#[derive(Clone, Copy)]
struct Line {
    /// Without its `\n`. For a line that is past the record limit, it is past that too.
    length: usize,
    matches: bool,
}

impl Reader {
    pub fn new(mut text: Text, options: &ReadOptions, start: Regex) -> Result<Reader> {
        pass_top(&mut text, options)?;
        let at_record = text.share.start <= text.offset();
        text.enter_share(b'\n', text.share.end)?;
        let mut reader = Reader::at(text, start, at_record);
        if at_record && reader.text.share_left() > 0 {
            let is_unmatched = reader.line()?.is_some_and(|line| !line.matches);
            reader.unmatched_top = is_unmatched.then(|| reader.text.offset());
        }
        Ok(reader)
    }

    fn at(text: Text, start: Regex, at_record: bool) -> Reader {
        let (records, ids) = Default::default();
        Reader { text, start, at_record, unmatched_top: None, never_matches: false, records, ids }
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        if !self.at_record && !self.find_record()? {
            return Ok(Some(Found::Nothing));
        }
        while self.records.data.len() < BATCH_BYTES
            && self.text.share_left() > 0
            && !self.text.peek()?.is_empty()
        {
            let id = self.text.offset();
            if !self.read_record()? {
                self.records.truncate(self.ids.len());
                self.records.data.shrink_to(2 * BATCH_BYTES);
                self.at_record = false;
                let help = "check that --record-start matches the first line of each record";
                return Ok(Some(Found::Bad { id, fault: too_long("record").help(help) }));
            }
            self.never_matches |= self.unmatched_top == Some(id) && self.text.peek()?.is_empty();
            self.records.close();
            self.ids.push(id);
        }
        let (records, ids) = (std::mem::take(&mut self.records), std::mem::take(&mut self.ids));
        let has_any = !ids.is_empty();
        Ok(has_any.then(|| batch(&self.text.file, Records::Multiline(records), Ids::Listed(ids))))
    }

    /// Moves on to the next record or the end of the share. It stops after about a batch, so that
    /// the task can show that it is alive, and says whether it got there.
    fn find_record(&mut self) -> Result<bool> {
        let pause = self.text.offset() + BATCH_BYTES as u64;
        while self.text.share_left() > 0 && self.line()?.is_some_and(|line| !line.matches) {
            if self.text.offset() > pause {
                return Ok(false);
            }
            self.text.skip_line(b'\n', self.text.share.end)?;
        }
        self.at_record = true;
        Ok(true)
    }

    /// Appends the lines of one record to the batch's data, and says whether they are within the
    /// limit. If not, it appends as much as is, and stops after the line that went past it.
    fn read_record(&mut self) -> Result<bool> {
        let from = self.records.data.len();
        while let Some(line) = self.line()? {
            let size = self.records.data.len() - from;
            if line.matches && size > 0 {
                break;
            }
            let bytes = without_returns(&self.text.bytes()[..line.length]);
            if line.length > RECORD_BYTES || size + bytes.len() > RECORD_BYTES {
                let room = RECORD_BYTES.saturating_sub(size);
                self.records.data.extend_from_slice(&bytes[..room.min(bytes.len())]);
                self.text.skip_line(b'\n', self.text.share.end)?;
                return Ok(false);
            }
            self.records.data.extend_from_slice(bytes);
            self.records.data.push(b'\n');
            self.text.advance(self.text.bytes().len().min(line.length + 1));
        }
        Ok(true)
    }

    /// Brings a line into the window. Of one that is past the limit, only so much is searched.
    fn line(&mut self) -> Result<Option<Line>> {
        let text = &mut self.text;
        let length = loop {
            let held = text.bytes().len();
            match memchr::memchr(b'\n', text.bytes()) {
                Some(length) => break length,
                None if text.ended() && held == 0 => return Ok(None),
                None if text.ended() => break held,
                None => text.fill_batch()?,
            }
            if text.bytes().len() == held && !text.widen()? {
                break held;
            }
        };
        let matches = self.start.is_match(without_returns(&text.bytes()[..length]));
        Ok(Some(Line { length, matches }))
    }
}

/// Gives `visit` the records that start at the ascending `ids`, each up to the record limit.
pub fn records_at(
    text: Text,
    start: Regex,
    ids: &[u64],
    visit: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut reader = Reader::at(text, start, true);
    for &id in ids {
        reader.text.move_to(id)?;
        reader.records.clear();
        reader.read_record()?;
        let record = &reader.records.data;
        visit(record.strip_suffix(b"\n").unwrap_or(record))?;
    }
    Ok(())
}
