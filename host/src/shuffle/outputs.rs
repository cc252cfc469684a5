//! The map outputs on one worker, and the serving of a reducer's share of one.

use super::block::Header;
use super::index::Index;
use super::pages::PagedIndex;
use crate::job::limits::WRITE_BLOCK_BYTES;
use crate::job::{AttemptId, Partition, is_exhaustion};
use crate::platform;
use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The least is quickly read for each reducer. The most is above what an ordinary map has.
const UNPAGED_INDEX: (u64, u64) = (8 << 10, 1 << 20);

/// The map outputs on one worker, for one job: a file `<attempt>.map` each.
pub struct MapOutputs {
    dir: PathBuf,
    /// With `--cache`, the files are in a folder that every worker and the coordinator can reach.
    shared: Option<PathBuf>,
    indexes: Mutex<Indexes>,
}

/// The indexes that stay in memory; the others are read from their files each time.
struct Indexes {
    kept: HashMap<AttemptId, Arc<PagedIndex>>,
    room: u64,
}

impl MapOutputs {
    /// `dir` exists, and also takes spills. Up to `index_memory` bytes of indexes stay in memory.
    pub fn new(dir: PathBuf, index_memory: u64) -> MapOutputs {
        MapOutputs {
            dir,
            shared: None,
            indexes: Mutex::new(Indexes { kept: HashMap::new(), room: index_memory }),
        }
    }

    pub fn in_shared_folder(self, shared: Option<PathBuf>) -> MapOutputs {
        MapOutputs { shared, ..self }
    }

    /// One [`Section`](crate::job::Section), which marks its own end and carries its own checksums.
    /// If the output is missing or damaged the section says so, and the reducer blames its source.
    pub fn serve(&self, attempt: AttemptId, partition: &Partition) -> Box<dyn Read + Send> {
        let marker = |header: Header| io::Cursor::new(header.to_bytes());
        match self.blocks(attempt, partition) {
            Ok(Some(blocks)) => Box::new(blocks.chain(marker(Header::END))),
            Ok(None) => Box::new(marker(Header::END)),
            Err(error) if is_exhaustion(&error) => Box::new(Unreadable(Some(error))),
            Err(_) => Box::new(marker(Header::MISSING)),
        }
    }

    /// The blocks of an output that hold `partition`, if it has any.
    pub fn blocks(
        &self,
        attempt: AttemptId,
        partition: &Partition,
    ) -> io::Result<Option<impl Read + use<>>> {
        let kept = self.indexes().kept.get(&attempt).cloned();
        if kept.as_ref().is_some_and(|index| index.lacks(partition)) {
            return Ok(None);
        }
        let (file, damaged) = (File::open(self.path(attempt))?, io::ErrorKind::InvalidData);
        let index = kept
            .or_else(|| Some(self.publish(attempt, PagedIndex::read(&file)?)))
            .ok_or(damaged)?;
        let ranges = index.find(&file, partition).ok_or(damaged)?;
        let Some(longest) = ranges.iter().map(|range| range.end - range.start).max() else {
            return Ok(None);
        };
        let ahead = if index.has_small_blocks() { longest.min(64 << 10) as usize } else { 0 };
        Ok(Some(BufReader::with_capacity(ahead, Blocks { file, ranges: ranges.into() })))
    }

    /// Reads a whole output, and calls `each` on its labels and their blocks, in order.
    pub(super) fn each_label(
        &self,
        attempt: AttemptId,
        mut each: impl FnMut(&[u8], &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut file, damaged) = (File::open(self.path(attempt))?, io::ErrorKind::InvalidData);
        let (index, mut bytes) = (self.index(attempt, &file).ok_or(damaged)?, Vec::new());
        file.read_to_end(&mut bytes)?;
        let pages: Vec<_> = index.read_pages(&file).collect::<Option<_>>().ok_or(damaged)?;
        pages.iter().chain([&index.rest]).flat_map(Index::labelled).try_for_each(|(label, at)| {
            each(label, bytes.get(at.start as usize..at.end as usize).ok_or(damaged)?)
        })
    }

    fn index(&self, attempt: AttemptId, file: &File) -> Option<Arc<PagedIndex>> {
        let kept = self.indexes().kept.get(&attempt).cloned();
        kept.or_else(|| PagedIndex::read(file).map(Arc::new))
    }

    /// Frees the disk and page cache that a total order's keys below `key` take, if the file system
    /// can. They then read as corrupt.
    pub fn release(&self, attempt: AttemptId, key: &[u8]) {
        let Ok(file) = File::options().read(true).write(true).open(self.path(attempt)) else {
            return;
        };
        let Some(index) = self.index(attempt, &file) else { return };
        // The kernel would have to clear the rest of a large page that a hole cuts through.
        let page = WRITE_BLOCK_BYTES as u64;
        for range in index.below(&file, key) {
            let start = range.start.next_multiple_of(page);
            if let len @ 1.. = (range.end / page * page).saturating_sub(start) {
                platform::punch_hole(&file, start, len);
            }
        }
    }

    pub fn remove(&self, attempt: AttemptId) {
        let mut indexes = self.indexes();
        indexes.room += indexes.kept.remove(&attempt).map_or(0, |index| index.memory());
        drop(indexes);
        let _ = fs::remove_file(self.path(attempt));
    }

    /// Frees the memory of every index, including those of files that others wrote.
    pub fn forget_indexes(&self) {
        let mut indexes = self.indexes();
        indexes.room += indexes.kept.drain().map(|(_, index)| index.memory()).sum::<u64>();
    }

    /// How large a map's index may grow before it goes into pages: less as the room runs out.
    pub(super) fn unpaged_index_bytes(&self) -> u64 {
        (self.indexes().room / 8).clamp(UNPAGED_INDEX.0, UNPAGED_INDEX.1)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, attempt: AttemptId) -> PathBuf {
        self.shared.as_ref().unwrap_or(&self.dir).join(format!("{attempt}.map"))
    }

    pub(super) fn publish(&self, attempt: AttemptId, mut index: PagedIndex) -> Arc<PagedIndex> {
        index.shrink();
        let (index, mut indexes) = (Arc::new(index), self.indexes());
        if let Some(room) = indexes.room.checked_sub(index.memory()) {
            let earlier = indexes.kept.insert(attempt, index.clone());
            indexes.room = room + earlier.map_or(0, |it| it.memory());
        }
        index
    }

    fn indexes(&self) -> MutexGuard<'_, Indexes> {
        self.indexes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A sound output that this worker cannot open just now.
struct Unreadable(Option<io::Error>);

impl Read for Unreadable {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.take().unwrap_or_else(|| io::ErrorKind::Other.into()))
    }
}

/// Ranges of a file, end to end.
struct Blocks {
    file: File,
    ranges: VecDeque<Range<u64>>,
}

impl Read for Blocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(range) = self.ranges.front_mut() else { return Ok(0) };
        let len = buffer.len().min((range.end - range.start) as usize);
        // Zeros fail the reducer's check on this very section. An error would break the stream,
        // and the blame could fall on another section that shares it.
        if self.file.read_exact_at(&mut buffer[..len], range.start).is_err() {
            buffer[..len].fill(0);
        }
        range.start += len as u64;
        if range.is_empty() {
            self.ranges.pop_front();
        }
        Ok(len)
    }
}
