//! Consolidation: a worker rewrites many small map outputs as one file, in the order of their keys.
//! A reducer then costs it one read for all of them, in place of one for each.
//!
//! Each pair of that file has a key to find it by, and a value that starts with the place of the
//! output that it came from. For a total order these are the outputs' own pairs. For a hashed
//! shuffle the key is a partition's label, and the value holds its blocks.
//!
//! The small outputs stay, and are served if anything goes wrong here.

use super::block::{self, BlockBuilder, Header, PairOffsets};
use super::index::labels_of;
use super::map_file::MapFile;
use super::ordered::Ordered;
use super::outputs::MapOutputs;
use crate::job::limits::{
    CONSOLIDATE_FROM, CONSOLIDATED_BYTES, SMALL_MAP_OUTPUT_BYTES, SMALL_SECTION_BYTES,
};
use crate::job::{AttemptId, Partition, lock};
use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{fs, iter};

/// The place of an output among those of one file.
type Place = u16;

/// Serves a worker's map outputs, and consolidates the small ones when they are first asked for.
pub struct Consolidator {
    outputs: Arc<MapOutputs>,
    files: Arc<MapOutputs>,
    /// What was decided for each output. `None` is for one that is served from its own file.
    members: Mutex<HashMap<AttemptId, Option<Member>>>,
    /// How many files were begun. It is held while one is written, so that only one takes memory.
    written: Mutex<u64>,
    /// A file could not be read, so its members are served from their own again.
    has_lost_a_file: AtomicBool,
}

#[derive(Clone)]
struct Member {
    file: Arc<Consolidated>,
    place: usize,
}

/// One file, which is removed with its last member.
struct Consolidated {
    files: Arc<MapOutputs>,
    id: AttemptId,
    attempts: Vec<AttemptId>,
}

impl Consolidator {
    /// Up to `index_memory` bytes of its files' indexes stay in memory.
    pub fn new(outputs: Arc<MapOutputs>, index_memory: u64) -> Consolidator {
        let files = Arc::new(MapOutputs::new(outputs.dir().join("consolidated"), index_memory));
        let (members, written, has_lost_a_file) = Default::default();
        Consolidator { outputs, files, members, written, has_lost_a_file }
    }

    /// As [`MapOutputs::serve`] for each of `attempts`, though one reader may hold several sections.
    pub fn serve(
        self: Arc<Self>,
        attempts: Vec<AttemptId>,
        partition: Partition,
        reducers: u32,
    ) -> impl Iterator<Item = Box<dyn Read + Send>> + Send {
        let pays = attempts.len().min(reducers as usize) >= CONSOLIDATE_FROM;
        let small = SMALL_MAP_OUTPUT_BYTES.min(SMALL_SECTION_BYTES * u64::from(reducers));
        let mut next = 0;
        iter::from_fn(move || {
            let rest @ [first, ..] = &attempts[next..] else { return None };
            let together = pays.then(|| self.serve_together(rest, &partition, small)).flatten();
            let (count, sections): (_, Box<dyn Read + Send>) = match together {
                Some((count, sections)) => (count, Box::new(Cursor::new(sections))),
                None => (1, self.outputs.serve(*first, &partition)),
            };
            next += count;
            Some(sections)
        })
    }

    /// Whether [`serve`](Self::serve) has always given the same bytes for the same arguments.
    pub fn repeats_itself(&self) -> bool {
        !self.has_lost_a_file.load(SeqCst)
    }

    /// Lets go of one output, or of all.
    pub fn forget(&self, only: Option<AttemptId>) {
        match only {
            Some(attempt) => drop(lock(&self.members).remove(&attempt)),
            None => lock(&self.members).clear(),
        }
    }

    /// The sections of the first of `attempts` and of those that follow it in its file, and how many
    /// they are.
    fn serve_together(
        &self,
        attempts: &[AttemptId],
        partition: &Partition,
        small: u64,
    ) -> Option<(usize, Vec<u8>)> {
        let known = || lock(&self.members).get(&attempts[0]).cloned();
        let Member { file, place } = known().unwrap_or_else(|| {
            let mut written = lock(&self.written);
            if known().is_none() {
                *written += 1;
                self.consolidate(AttemptId(*written), attempts, partition, small);
            }
            known().flatten()
        })?;
        let count =
            iter::zip(attempts, &file.attempts[place..]).take_while(|(a, b)| a == b).count();
        let sections = file.sections(place..place + count, partition).inspect_err(|_| {
            self.has_lost_a_file.store(true, SeqCst);
            lock(&self.members).extend(file.attempts.iter().map(|&attempt| (attempt, None)));
        });
        Some((count, sections.ok()?))
    }

    /// Decides about the first of `attempts`, and about those after it that fit in its file.
    fn consolidate(&self, id: AttemptId, attempts: &[AttemptId], kind: &Partition, small: u64) {
        let size = |attempt| Some(fs::metadata(self.outputs.path(attempt)).ok()?.len());
        let mut room = CONSOLIDATED_BYTES;
        let fitting = attempts.iter().take(Place::MAX.into()).take_while(|&&attempt| {
            let is_new = !lock(&self.members).contains_key(&attempt);
            let size = size(attempt).filter(|&size| is_new && size <= small.min(room));
            size.inspect(|size| room -= size).is_some()
        });
        let chosen = &attempts[..fitting.count()];
        let file = (chosen.len() > 1).then(|| self.write(id, chosen, kind).ok()).flatten();
        let mut members = lock(&self.members);
        members.extend(attempts[..chosen.len().max(1)].iter().map(|&attempt| (attempt, None)));
        if let Some(file) = file.map(Arc::new) {
            for (place, &attempt) in file.attempts.iter().enumerate() {
                members.insert(attempt, Some(Member { file: file.clone(), place }));
            }
        }
    }

    fn write(
        &self,
        id: AttemptId,
        attempts: &[AttemptId],
        kind: &Partition,
    ) -> io::Result<Consolidated> {
        // It may be there already. If it cannot be made, nor can the file.
        let _ = fs::create_dir(self.files.dir());
        let (mut file, mut run) = (MapFile::create(&self.files, id)?, Ordered::for_short_reads()?);
        let (mut value, mut payload) = (Vec::new(), Vec::new());
        for (place, &attempt) in (0..=Place::MAX).zip(attempts) {
            let mut add = |key: &[u8], rest: &[u8]| {
                value.clear();
                value.extend_from_slice(&place.to_le_bytes());
                value.extend_from_slice(rest);
                run.extend(&mut file, iter::once((key.into(), value[..].into())))
            };
            self.outputs.each_label(attempt, |label, mut blocks| match kind {
                Partition::Hashed(_) | Partition::Merged { .. } => add(label, blocks),
                Partition::Range { .. } => {
                    while !blocks.is_empty() {
                        payload.clear();
                        block::append_block(&mut blocks, &mut payload)?;
                        block::pairs(&payload).try_for_each(|(key, value)| add(&key, &value))?;
                    }
                    Ok(())
                }
            })?;
        }
        run.flush(&mut file)?;
        file.publish()?;
        Ok(Consolidated { files: self.files.clone(), id, attempts: attempts.to_vec() })
    }
}

impl Consolidated {
    /// The sections of the outputs at `places`, end to end.
    fn sections(&self, places: Range<usize>, partition: &Partition) -> io::Result<Vec<u8>> {
        let (from, to) = labels_of(partition);
        let range = Partition::Range { from: from.clone(), to: to.clone() };
        let (mut blocks, mut payloads) = (self.files.serve(self.id, &range), Vec::new());
        while block::append_block(&mut blocks, &mut payloads)? {}

        // A pair's key, its place, and the rest of its value.
        let parts = |offset: u32| {
            let (key, value) = PairOffsets::of(&payloads, offset as usize).pair(&payloads);
            let (place, rest) = value.bytes().split_first_chunk().expect("it was written so");
            (key, Place::from_le_bytes(*place), rest)
        };
        let wanted = block::offsets(&payloads).filter_map(|offset| {
            let (key, place, _) = parts(offset as u32);
            let in_range = key[..] >= from[..] && to.as_ref().is_none_or(|to| key[..] < to[..]);
            (in_range && places.contains(&place.into())).then_some((place, offset as u32))
        });
        let mut wanted: Vec<_> = wanted.collect();
        wanted.sort_unstable();

        let (mut sections, mut block) = (Vec::new(), BlockBuilder::default());
        let mut wanted = wanted.into_iter().peekable();
        for place in places {
            while let Some((_, offset)) = wanted.next_if(|&(of, _)| usize::from(of) == place) {
                let (key, _, value) = parts(offset);
                match partition {
                    Partition::Range { .. } => block.push((key, value.into())),
                    _ => sections.extend_from_slice(value),
                }
            }
            if block.pairs > 0 {
                block.write(&mut sections)?;
            }
            sections.extend_from_slice(&Header::END.to_bytes());
        }
        Ok(sections)
    }
}

impl Drop for Consolidated {
    fn drop(&mut self) {
        self.files.remove(self.id);
    }
}
