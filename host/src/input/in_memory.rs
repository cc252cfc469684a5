//! For tests and fuzz targets: a file in memory, read in splits as the scheduler would have it read.

use super::{MapInput, Reader, cut};
use crate::job::*;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

/// The task's share of `--memory`.
pub const MEMORY: u64 = 64 << 20;

/// One file, which arrives in reads of at most `dribble` bytes.
struct Memory {
    bytes: Arc<[u8]>,
    dribble: usize,
}

struct Dribble(io::Take<Cursor<Arc<[u8]>>>, usize);

impl Read for Dribble {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.1);
        self.0.read(&mut buffer[..length])
    }
}

impl Files for Memory {
    fn read(&self, _: &InputFile, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        assert!(range.start <= range.end && range.end <= self.bytes.len() as u64);
        let mut cursor = Cursor::new(self.bytes.clone());
        cursor.set_position(range.start);
        Ok(Box::new(Dribble(cursor.take(range.end - range.start), self.dribble)))
    }
}

pub type Row = Vec<Option<Vec<u8>>>;

#[derive(Debug, Default, PartialEq)]
pub struct Seen {
    /// Each record with its id. A line is a row of one cell.
    pub rows: Vec<(u64, Row)>,
    pub bad: Vec<u64>,
    pub error: Option<Fault>,
}

pub struct Case {
    pub files: Arc<dyn Files>,
    pub file: InputFile,
    pub source: Source,
    pub options: ReadOptions,
}

impl Case {
    pub fn new(name: &str, bytes: &[u8], source: Source, dribble: usize) -> Case {
        let (size, location) = (bytes.len() as u64, Location::Disk(name.into()));
        let file = InputFile::new(name.into(), location, size, Default::default());
        Case {
            files: Arc::new(Memory { bytes: bytes.into(), dribble }),
            file,
            source,
            options: Default::default(),
        }
    }

    pub fn input<'a>(&'a self, split: &'a Split) -> MapInput<'a> {
        let Case { files, source, options, .. } = self;
        MapInput { files, source, split, options, memory: MEMORY }
    }

    pub fn read_split(&self, split: &Split) -> (Vec<Result<Found>>, Option<Span>) {
        let mut reader = Reader::new(self.input(split), [].into());
        let mut found = Vec::new();
        while !matches!(found.last(), Some(Err(_))) {
            let Some(next) = reader.next().transpose() else { break };
            found.push(next);
        }
        (found, reader.span())
    }

    /// Also gives the number of wrong guesses.
    pub fn read(&self, split_size: u64) -> (Seen, usize) {
        let spec = Spec { split_size: Some(split_size), ..Spec::default() };
        let (mut seen, mut end, mut wrong) = (Seen::default(), 0, 0);
        for split in cut(
            &self.source,
            std::slice::from_ref(&self.file),
            &self.options,
            &spec,
            super::SplitCount::Few,
        ) {
            let (mut found, mut span) = self.read_split(&split);
            if split.guesses && span.unwrap().start != end {
                (found, span) = self.read_split(&split.starting_at(end));
                wrong += 1;
            }
            end = span.map_or(0, |span| span.end);
            found.into_iter().for_each(|found| seen.add(found));
            if seen.error.is_some() {
                return (Seen { rows: Vec::new(), ..seen }, wrong);
            }
        }
        (seen, wrong)
    }

    pub fn whole_split(&self) -> Split {
        Split::whole(self.file.clone())
    }

    pub fn read_whole(&self) -> Seen {
        self.read(u64::MAX).0
    }
}

impl Seen {
    fn add(&mut self, found: Result<Found>) {
        let batch = match found {
            Ok(Found::Batch(batch)) => batch,
            Ok(Found::Bad { id, .. }) => return self.bad.push(id),
            Ok(Found::Nothing) => return,
            Err(fault) => return self.error = Some(fault),
        };
        let rows: Vec<Row> = match batch.records {
            Records::Lines(lines) => {
                let lines = lines.strip_suffix(b"\n").unwrap().split(|&byte| byte == b'\n');
                lines.map(|line| vec![Some(line.to_vec())]).collect()
            }
            Records::Multiline(records) => records
                .view()
                .iter()
                .map(|it| vec![it.strip_suffix(b"\n").map(Vec::from)])
                .collect(),
            Records::Rows(fields) => (0..fields[0].values.len())
                .map(|row| {
                    fields.iter().map(|field| field.view().get(row).map(Vec::from)).collect()
                })
                .collect(),
            records => panic!("{records:?}"),
        };
        let ids = match batch.origin.unwrap().ids {
            Ids::Listed(ids) => ids,
            Ids::LinesFrom(mut next) => {
                let lengths = rows.iter().map(|row| row[0].as_ref().unwrap().len() as u64 + 1);
                lengths.map(|length| (next, next += length).0).collect()
            }
        };
        assert!(!rows.is_empty() && rows.len() == ids.len());
        self.rows.extend(ids.into_iter().zip(rows));
    }
}

pub fn rows_of(names: &[&str]) -> Source {
    let field = |name: &&str| ColumnSpec::new(*name, ColumnKind::Text);
    Source::rows(names.iter().map(field).collect())
}
