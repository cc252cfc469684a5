//! An index that is too large to hold, or to read whole for each reducer, goes into its map's file
//! in pages. What stays is an index of the pages, and that of any later runs.

use super::index::{Index, labels_of};
use crate::job::Partition;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use twox_hash::XxHash3_64;

const LABELS_PER_PAGE: usize = 128;
/// After a page, and after the index that ends the file: its length and its checksum.
const FOOTER: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct PagedIndex {
    /// Its blocks are pages, each under its first label.
    pages: Index,
    /// The runs after those.
    pub rest: Index,
}

impl PagedIndex {
    pub fn memory(&self) -> u64 {
        self.pages.memory() + self.rest.memory()
    }

    /// Only many labels go into pages, and many labels mean small blocks.
    pub fn has_small_blocks(&self) -> bool {
        self.has_pages() || self.rest.has_small_blocks()
    }

    fn has_pages(&self) -> bool {
        self.pages.runs().next().is_some()
    }

    pub fn shrink(&mut self) {
        self.pages.shrink();
        self.rest.shrink();
    }

    /// Turns the runs of `rest` into pages, and gives those to be written at `offset`.
    pub fn page_out(&mut self, offset: u64) -> io::Result<Vec<u8>> {
        let (rest, mut bytes) = (std::mem::take(&mut self.rest), Vec::new());
        for run in rest.runs().filter(|run| !run.is_empty()) {
            for first in run.clone().step_by(LABELS_PER_PAGE) {
                self.pages.add(rest.label(first), offset + bytes.len() as u64);
                write(&rest.slice(first..run.end.min(first + LABELS_PER_PAGE)), &mut bytes)?;
            }
            self.pages.end_run(rest.label(run.end), offset + bytes.len() as u64);
        }
        Ok(bytes)
    }

    /// Whether it shows, without the file, that there is nothing for `partition`.
    pub fn lacks(&self, partition: &Partition) -> bool {
        !self.has_pages() && self.rest.find(partition).is_empty()
    }

    /// As [`Index::find`]. `None` if a page is damaged.
    pub fn find(&self, file: &File, partition: &Partition) -> Option<Vec<Range<u64>>> {
        // A page holds the labels from its own to the next page's, as a band of keys does.
        let (from, to) = labels_of(partition);
        let mut ranges = Vec::new();
        for place in self.pages.places(&Partition::Range { from, to }).flatten() {
            ranges.extend(self.page(file, place)?.find(partition));
        }
        ranges.extend(self.rest.find(partition));
        Some(ranges)
    }

    /// As [`Index::below`].
    pub fn below(&self, file: &File, key: &[u8]) -> Vec<Range<u64>> {
        let of_run = |run: Range<usize>| {
            let last = self.pages.first_with(&run, key).min(run.end - 1);
            let end_of = |place| self.page(file, place)?.below(key).next();
            Some(end_of(run.start)?.start..end_of(last)?.end)
        };
        self.pages.runs().filter_map(of_run).chain(self.rest.below(key)).collect()
    }

    /// Its pages. `None` stands for one that is damaged.
    pub fn read_pages(&self, file: &File) -> impl Iterator<Item = Option<Index>> {
        self.pages.runs().flatten().map(|place| self.page(file, place))
    }

    fn page(&self, file: &File, place: usize) -> Option<Index> {
        read(file, self.pages.bytes_of(place..place + 1))
    }

    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        write(self, to)
    }

    /// `None` if the file does not end in a sound index.
    pub fn read(file: &File) -> Option<PagedIndex> {
        let (end, mut len) = (file.metadata().ok()?.len(), [0; 8]);
        let footer = end.checked_sub(FOOTER as u64)?;
        file.read_exact_at(&mut len, footer).ok()?;
        read(file, footer.checked_sub(u64::from_le_bytes(len))?..end)
    }
}

fn write(index: &impl Serialize, to: &mut impl Write) -> io::Result<()> {
    let bytes = rmp_serde::to_vec(index).map_err(io::Error::other)?;
    to.write_all(&bytes)?;
    to.write_all(&footer_of(&bytes))
}

fn read<T: DeserializeOwned>(file: &File, range: Range<u64>) -> Option<T> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).ok()?;
    let (index, footer) = bytes.split_last_chunk()?;
    (*footer == footer_of(index)).then(|| rmp_serde::from_slice(index).ok())?
}

fn footer_of(bytes: &[u8]) -> [u8; FOOTER] {
    (bytes.len() as u128 | u128::from(XxHash3_64::oneshot(bytes)) << 64).to_le_bytes()
}

#[test]
fn pages_give_the_answers_of_the_whole_index_until_they_are_damaged() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut whole, mut paged) = (Index::default(), PagedIndex::default());
    let (mut file, mut offset) = (tempfile::tempfile().unwrap(), 0);
    for (run, labels) in [300, 0, 1, 128, 129, 1_000, 50].into_iter().enumerate() {
        let mut labels: Vec<_> = (0..labels).map(|_| rng.u32(..400)).collect();
        labels.sort();
        for index in [&mut whole, &mut paged.rest] {
            (offset..).zip(&labels).for_each(|(at, label)| index.add(&label.to_be_bytes(), at));
            index.end_run(&[0xff; 4], offset + labels.len() as u64);
        }
        offset += labels.len() as u64;
        if run == 2 || run == 5 {
            let pages = paged.page_out(offset).unwrap();
            file.write_all_at(&pages, offset).unwrap();
            offset += pages.len() as u64;
        }
    }
    let bytes = |ranges: Vec<Range<u64>>| Vec::from_iter(ranges.into_iter().flatten());
    for number in 0..=400u32 {
        let key = |number: u32| serde_bytes::ByteBuf::from(number.to_be_bytes());
        let range =
            Partition::Range { from: key(number), to: (number % 9 > 0).then(|| key(number + 70)) };
        for partition in [Partition::Hashed(number), range] {
            assert_eq!(
                bytes(paged.find(&file, &partition).unwrap()),
                bytes(whole.find(&partition))
            );
        }
        assert_eq!(
            bytes(paged.below(&file, &key(number))),
            bytes(whole.below(&key(number)).collect())
        );
    }
    file.write_all(&[7; 400]).unwrap();
    assert_eq!(paged.find(&file, &Partition::Range { from: Default::default(), to: None }), None);
}
