//! Batches whose records have lasting numbers, so that some can be picked out or left out.

use crate::format::columns::first_cells;
use crate::job::limits::PREVIEW_BYTES;
use crate::job::{Batch, Column, Field, Groups, Ids, Origin, Pairs, Records, Result};
use crate::sandbox::clip;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

/// One record of a task: the index of its piece in the split, and its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordPosition {
    pub piece: usize,
    pub id: u64,
}

pub type Batches<'a> = Box<dyn Iterator<Item = Result<NumberedBatch>> + 'a>;

#[derive(Clone)]
pub struct NumberedBatch {
    pub piece: usize,
    pub batch: Rc<Batch>,
    /// It holds only some of one key's values.
    pub partial: bool,
    /// For a batch without an origin.
    numbers: Numbers,
}

#[derive(Clone)]
enum Numbers {
    From(u64),
    Listed(Rc<[u64]>),
}

/// Numbers the records that no file does, in the order in which they come.
#[derive(Default)]
pub struct Numbering {
    next: u64,
    continuing: bool,
}

impl Numbering {
    pub fn number(&mut self, piece: usize, batch: Batch) -> NumberedBatch {
        let continues = matches!(&batch.records, Records::Groups(groups) if groups.continues);
        let (numbers, partial) = (Numbers::From(self.next), self.continuing || continues);
        if batch.origin.is_none() && !continues {
            self.next += batch.records.count() as u64;
        }
        self.continuing = continues;
        NumberedBatch { piece, batch: Rc::new(batch), partial, numbers }
    }
}

impl NumberedBatch {
    /// The positions between which all its records lie.
    pub fn bounds(&self) -> RangeInclusive<RecordPosition> {
        let ends = |ids: &[u64]| (ids[0], ids[ids.len() - 1]);
        let (first, last) =
            match (self.batch.origin.as_ref().map(|origin| &origin.ids), &self.numbers) {
                (Some(Ids::LinesFrom(first)), _) => {
                    (*first, first + self.batch.records.size() as u64 - 1)
                }
                (Some(Ids::Listed(ids)), _) => ends(ids),
                (None, Numbers::Listed(ids)) => ends(ids),
                (None, Numbers::From(first)) => {
                    (*first, first + self.batch.records.count() as u64 - 1)
                }
            };
        RecordPosition { piece: self.piece, id: first }..=RecordPosition {
            piece: self.piece,
            id: last,
        }
    }

    /// The position of its first record.
    pub fn position(&self) -> RecordPosition {
        *self.bounds().start()
    }

    /// The key of its first record, in a reduce.
    pub fn key(&self) -> Option<&[u8]> {
        let Records::Groups(groups) = &self.batch.records else { return None };
        Some(groups.keys.view().get(0))
    }

    /// The start of its first record, unless that is a group, or a pair in its app's own encoding.
    pub fn preview(&self) -> Option<String> {
        Some(match &self.batch.records {
            Records::Lines(lines) => preview(lines.strip_suffix(b"\n").unwrap_or(lines)),
            Records::Multiline(records) => preview(records.view().get(0).strip_suffix(b"\n")?),
            Records::File(bytes) => preview(bytes),
            Records::Rows(fields) => preview_row(fields),
            Records::Typed(typed) => preview_row(&first_cells(typed)),
            Records::Pairs(pairs) => {
                let [key, value] = [&pairs.keys, &pairs.values].map(|it| it.view().get(0));
                format!("{}\t{}", preview(as_text(key)?), preview(as_text(value)?))
            }
            Records::Groups(_) => return None,
        })
    }
}

fn preview_row(fields: &[Field]) -> String {
    let cells = fields.iter().take(PREVIEW_BYTES).map(|field| preview(field.values.view().get(0)));
    clip(&cells.collect::<Vec<_>>().join(","), PREVIEW_BYTES)
}

/// A key or value that an app has stored, if it is plain text. Only the app can decode any other.
/// A script's values start with a tag, which is a control character.
pub fn as_text(stored: &[u8]) -> Option<&[u8]> {
    let text = str::from_utf8(stored).ok()?;
    let is_binary = text.starts_with(char::is_control)
        || text.contains(|it: char| it.is_control() && !it.is_ascii_whitespace());
    (!is_binary).then_some(stored)
}

/// The start of `bytes`, as text.
pub fn preview(bytes: &[u8]) -> String {
    clip(&String::from_utf8_lossy(&bytes[..bytes.len().min(PREVIEW_BYTES + 4)]), PREVIEW_BYTES)
}

/// A batch, with what it takes to reach any of its records at once.
pub struct Picker {
    all: NumberedBatch,
    ids: Vec<u64>,
    /// Where each line, or each key's values, start; and where the last ends.
    starts: Vec<usize>,
}

impl Picker {
    pub fn new(all: NumberedBatch) -> Picker {
        let ids = match (&all.batch.origin, &all.numbers) {
            (Some(_), _) => all.batch.ids(),
            (None, Numbers::From(first)) => (*first..).take(all.batch.records.count()).collect(),
            (None, Numbers::Listed(ids)) => ids.to_vec(),
        };
        let mut starts = vec![0];
        match &all.batch.records {
            Records::Lines(lines) => {
                starts.extend(memchr::memchr_iter(b'\n', lines).map(|at| at + 1))
            }
            Records::Groups(groups) => {
                starts.extend(groups.counts.iter().scan(0, |end, &count| {
                    *end += count as usize;
                    Some(*end)
                }))
            }
            _ => {}
        }
        Picker { all, ids, starts }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// The records whose positions are `wanted`, if there are any.
    pub fn filter(&self, wanted: impl Fn(RecordPosition) -> bool) -> Option<NumberedBatch> {
        let position = |index: usize| RecordPosition { piece: self.all.piece, id: self.ids[index] };
        let indexes: Vec<_> = (0..self.len()).filter(|&index| wanted(position(index))).collect();
        (!indexes.is_empty()).then(|| self.pick(&indexes))
    }

    /// `range` is not empty.
    pub fn range(&self, range: Range<usize>) -> NumberedBatch {
        self.pick(&range.collect::<Vec<_>>())
    }

    fn pick(&self, indexes: &[usize]) -> NumberedBatch {
        if indexes.len() == self.len() {
            return self.all.clone();
        }
        let each = || indexes.iter().copied();
        let column =
            |column: &Column| each().map(|index| column.view().get(index)).collect::<Column>();
        let span = |index: usize| self.starts[index]..self.starts[index + 1];
        let records = match &self.all.batch.records {
            Records::File(_) => unreachable!("a file is one record"),
            Records::Lines(lines) => {
                Records::Lines(each().map(|index| &lines[span(index)]).collect::<Vec<_>>().concat())
            }
            Records::Multiline(records) => Records::Multiline(column(records)),
            Records::Pairs(pairs) => {
                Records::Pairs(Pairs { keys: column(&pairs.keys), values: column(&pairs.values) })
            }
            Records::Rows(fields) => {
                let field = |field: &Field| {
                    let mut picked = Field::default();
                    each().for_each(|index| picked.push(field.view().get(index)));
                    picked
                };
                Records::Rows(fields.iter().map(field).collect())
            }
            Records::Typed(typed) => Records::Typed(typed.pick(indexes)),
            Records::Groups(groups) => Records::Groups(Groups {
                keys: column(&groups.keys),
                counts: each().map(|index| groups.counts[index]).collect(),
                values: each().flat_map(span).map(|at| groups.values.view().get(at)).collect(),
                continues: false,
            }),
        };
        let ids: Rc<[u64]> = each().map(|index| self.ids[index]).collect();
        let origin = self.all.batch.origin.as_ref();
        let origin = origin.map(|it| Origin {
            name: it.name.clone(),
            ids: Ids::Listed(ids.to_vec()),
            ..*it
        });
        NumberedBatch {
            batch: Rc::new(Batch { records, origin }),
            numbers: Numbers::Listed(ids),
            ..self.all.clone()
        }
    }
}
