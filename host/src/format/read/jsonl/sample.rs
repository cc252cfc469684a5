//! Listing the fields of JSON, which has no header, from its first rows.

use super::objects::{Objects, Step};
use super::paths::Finder;
use super::{object, plain};
use crate::format::read::Text;
use crate::job::limits::{JSON_SAMPLE_BYTES, SAMPLE_SKIP_RATIO, TABLE_FIELDS};
use crate::job::{ColumnKind, ColumnSpec, Fault, Found, ReadOptions, Result};
use std::collections::HashMap;

pub struct Sample {
    /// In the order of their first appearance.
    keys: Vec<Key>,
    indexes: HashMap<String, usize>,
    /// The wanted names that may be paths, and for each its key, once a row has had it.
    paths: Vec<(String, Option<Key>)>,
    finder: Finder,
    /// The keys of one object, and its values' kinds. They are noted once all of it has parsed.
    found: Vec<(usize, Option<ColumnKind>)>,
    /// How much it has read, and is to.
    bytes: u64,
    most_bytes: u64,
}

struct Key {
    name: String,
    /// The kind of its values, if any was not null.
    kind: Option<ColumnKind>,
}

impl Sample {
    pub fn new(wanted: &[&str], most_bytes: u64) -> Sample {
        let paths = || wanted.iter().filter(|name| name.contains('.')).map(|&name| name.to_owned());
        Sample {
            keys: Vec::new(),
            indexes: HashMap::new(),
            paths: paths().map(|path| (path, None)).collect(),
            finder: Finder::new(paths().collect()),
            found: Vec::new(),
            bytes: 0,
            most_bytes,
        }
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= self.most_bytes
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Reads a file until it ends or the sample is full, and gives the fault of its first malformed
    /// record. That is the tasks' to report, unless no record is well formed.
    pub fn add(&mut self, text: Text, options: &ReadOptions) -> Result<Option<Fault>> {
        let (mut objects, mut malformed) = (Objects::new(text, options)?, None);
        let before = self.bytes;
        // Whole blocks of lines count, so the sample does not end on just any line.
        while !self.is_full() || objects.is_within_block() {
            match objects.next(|_, object| self.add_object(object))? {
                Step::Bad(Found::Bad { id, mut fault }) => {
                    fault.record_id = Some(id);
                    malformed.get_or_insert(fault);
                }
                Step::End => break,
                _ => {}
            }
            self.check_width()?;
            objects.take_lines(|_, lines| {
                let mut at = 0;
                while let Some(length) = self.add_plain_line(&lines[at..]) {
                    at += length;
                }
                at
            });
            self.bytes = before + objects.lines.text.offset();
        }
        Ok(malformed)
    }

    /// As `add`, for only some rows. Given an id, `next_from` gives the first of theirs from there on.
    pub fn add_some(
        &mut self,
        text: Text,
        options: &ReadOptions,
        mut next_from: impl FnMut(u64) -> Result<Option<u64>>,
    ) -> Result<()> {
        let (mut objects, mut next) = (Objects::new(text, options)?, next_from(0)?);
        while let Some(wanted) = next.filter(|_| !self.is_full()) {
            let mut reached = 0;
            let take = |id, object: &[u8]| {
                reached = id;
                let share = if id == wanted { 1 } else { SAMPLE_SKIP_RATIO };
                if id == wanted {
                    self.add_object(object)?;
                }
                self.bytes += if self.is_empty() { 0 } else { object.len() as u64 / share };
                Ok(())
            };
            if let Step::End = objects.next(take)? {
                break;
            }
            self.check_width()?;
            if reached >= wanted {
                next = next_from(reached + 1)?;
            }
        }
        Ok(())
    }

    fn check_width(&self) -> Result<()> {
        match self.keys.len() > TABLE_FIELDS {
            true => Err(Fault::input(format!("the rows have over {TABLE_FIELDS} distinct keys"))),
            false => Ok(()),
        }
    }

    fn add_object(&mut self, object: &[u8]) -> Result<()> {
        let mut new = Vec::new();
        self.found.clear();
        object::members(object, |key, value| {
            if self.add_member(key, value).is_none() {
                new.extend(str::from_utf8(key).map(|name| (name.to_owned(), kind_of(value))));
            }
        })?;
        for (name, kind) in new {
            let index = *self.indexes.entry(name.clone()).or_insert(self.keys.len());
            self.keys.extend((index == self.keys.len()).then_some(Key { name, kind }));
            self.found.push((index, kind));
        }
        if !self.paths.is_empty() {
            self.finder.find(object)?;
        }
        self.note_found(object);
        Ok(())
    }

    /// As `add_object` for the first of `lines`, which are UTF-8, if that is [`plain`] JSON with no
    /// new key. Gives its length.
    fn add_plain_line(&mut self, lines: &[u8]) -> Option<usize> {
        self.found.clear();
        let length = plain::line(lines, |key, value| self.add_member(key, value))?;
        if !self.paths.is_empty() {
            self.finder.find_in_plain_line(lines)?;
        }
        self.note_found(lines);
        Some(length)
    }

    /// `None` if the key is new. Most keys are where they were before.
    #[inline(always)]
    fn add_member(&mut self, key: &[u8], value: &[u8]) -> Option<()> {
        let next = self.found.last().map_or(0, |&(index, _)| index + 1);
        let index = match self.keys.get(next).is_some_and(|it| it.name.as_bytes() == key) {
            true => next,
            false => *self.indexes.get(str::from_utf8(key).ok()?)?,
        };
        self.found.push((index, kind_of(value)));
        Some(())
    }

    fn note_found(&mut self, object: &[u8]) {
        self.found.iter().for_each(|&(index, kind)| self.keys[index].note(kind));
        for ((name, key), value) in self.paths.iter_mut().zip(&self.finder.values) {
            let Some(value) = value.clone() else { continue };
            let key = key.get_or_insert_with(|| Key { name: name.clone(), kind: None });
            key.note(kind_of(&object[value]));
        }
    }

    /// The keys, and after them the wanted paths that some row has.
    pub fn columns(self) -> Vec<ColumnSpec> {
        let partial = self.bytes >= self.most_bytes.min(JSON_SAMPLE_BYTES);
        let paths = self.paths.into_iter().filter_map(|(_, key)| key);
        let paths = paths.filter(|path| !self.indexes.contains_key(&path.name));
        let column = |Key { name, kind }| match kind {
            // Any value that the sample missed can still be read as text.
            Some(kind) if !partial || kind == ColumnKind::Text => ColumnSpec::new(name, kind),
            _ => ColumnSpec::new(name, ColumnKind::Json),
        };
        self.keys.into_iter().chain(paths).map(column).collect()
    }
}

impl Key {
    fn note(&mut self, kind: Option<ColumnKind>) {
        self.kind = match (self.kind, kind) {
            (Some(known), Some(kind)) if known != kind => Some(ColumnKind::Json),
            (known, kind) => known.or(kind),
        };
    }
}

/// Other numbers stay JSON, which keeps every digit.
fn kind_of(value: &[u8]) -> Option<ColumnKind> {
    let is_integer = || str::from_utf8(value).is_ok_and(|text| text.parse::<i64>().is_ok());
    Some(match value {
        b"null" => return None,
        b"true" | b"false" => ColumnKind::Boolean,
        [b'"', ..] => ColumnKind::Text,
        _ if value != b"-0" && is_integer() => ColumnKind::Integer,
        _ => ColumnKind::Json,
    })
}
