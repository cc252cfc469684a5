//! A job's files as an attempt reads them: directly if it can, or else from the coordinator.

use super::link::Link;
use crate::job::{During, Files, InputFile, Location, Result, Task, Work, limits, lock};
use crate::net::{Download, Waiter};
use crate::protocol::Request;
use bytes::{Buf, Bytes};
use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

pub struct JobFiles {
    link: Arc<Link>,
    waiter: Waiter,
    /// The split's small files that come from the coordinator, in order, with their sizes.
    small: Vec<(Location, u64)>,
    /// Those that were fetched last.
    at_hand: Mutex<HashMap<Location, Bytes>>,
}

impl JobFiles {
    pub fn new(link: Arc<Link>, waiter: Waiter, task: &Task) -> JobFiles {
        let pieces = match &task.work {
            Work::Map { split, .. } if split.pieces.len() > 1 => &split.pieces[..],
            _ => &[],
        };
        let files = pieces.iter().map(|piece| &piece.file);
        let small =
            files.filter(|it| it.size <= limits::BYTES_PER_READ / 2 && !link.reaches(&it.location));
        let small = small.map(|file| (file.location.clone(), file.size)).collect();
        JobFiles { link, waiter, small, at_hand: Mutex::default() }
    }

    /// A small file, fetched with those after it. If one of them fails, each is read on its own,
    /// so that the error meets the right file.
    fn prefetched(&self, file: &InputFile) -> Option<Bytes> {
        let mut at_hand = lock(&self.at_hand);
        if !at_hand.contains_key(&file.location) {
            let mut total = 0;
            let from = self.small.iter().skip_while(|(at, _)| *at != file.location);
            let group = from.take(limits::FILES_PER_READ).take_while(|(_, size)| {
                total += size;
                total <= limits::BYTES_PER_READ
            });
            let ranges: Vec<_> = group.map(|(at, size)| (at.clone(), 0..*size)).collect();
            let size = ranges.iter().map(|(_, range)| range.end as usize).reduce(|a, b| a + b)?;
            let fetch = async {
                self.link.download(&Request::Read(ranges.clone())).await?.next(size + 1).await
            };
            let mut bytes =
                Bytes::from(self.waiter.wait(fetch).ok().filter(|it| it.len() == size)?);
            *at_hand = ranges
                .into_iter()
                .map(|(at, range)| (at, bytes.split_to(range.end as usize)))
                .collect();
        }
        at_hand.get(&file.location).cloned()
    }
}

impl Files for JobFiles {
    fn read(&self, file: &InputFile, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        if self.link.reaches(&file.location) {
            match self.link.storage.read(file, range.clone()) {
                // A worker that lacks the mount must not blame the input: the coordinator knows.
                Err(_)
                    if self.link.welcome.shared_fs
                        && matches!(file.location, Location::Disk(_)) => {}
                read => return read,
            }
        }
        if let Some(bytes) = self.prefetched(file) {
            return Ok(Box::new(bytes.slice(range.start as usize..range.end as usize).reader()));
        }
        let request = Request::Read(vec![(file.location.clone(), range)]);
        let download = self.waiter.wait(self.link.download(&request)).during(|| DOING)?;
        Ok(Box::new(RemoteFile { download, waiter: self.waiter.clone() }))
    }

    /// The coordinator counts, so that a file is read only once for all workers.
    fn newlines_before(&self, file: &InputFile, newline: u8, offset: u64) -> Result<u64> {
        let request = Request::CountNewlines { file: file.location.clone(), newline, offset };
        let ask = async {
            self.link.data.request(&request).await?.1.receive(limits::REQUEST_BYTES).await
        };
        self.waiter.wait(ask).during(|| "ask the coordinator for a line's number")?
    }
}

const DOING: &str = "read an input from the coordinator";

struct RemoteFile {
    download: Download,
    waiter: Waiter,
}

impl Read for RemoteFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.waiter.wait(self.download.read(buffer)).during(|| DOING)?)
    }
}
