//! A reducer's way to its share of every map output, in the order of the maps.
//!
//! The maps are taken in groups whose outputs lie on a few workers. Each of those sends all its
//! sections of the group on one stream, so they arrive while another's are being read.

use super::link::Link;
use super::resources::Resources;
use super::serve::sections;
use crate::job::{
    AttemptId, During, Fault, Fetch, Partition, Phase, Result, Section, TaskId, Work, WorkerId,
    limits,
};
use crate::net::{Download, Waiter};
use crate::protocol::{Assignment, Pull, Request};
use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read};
use std::net::SocketAddr;

pub struct Fetcher<'a> {
    resources: &'a Resources,
    assignment: &'a Assignment,
    waiter: &'a Waiter,
    /// The next map, and the outputs from there to the end of the group.
    next: u32,
    group: VecDeque<(AttemptId, WorkerId)>,
    streams: BTreeMap<WorkerId, Box<dyn Read + 'a>>,
}

impl<'a> Fetcher<'a> {
    pub fn new(resources: &'a Resources, assignment: &'a Assignment, waiter: &'a Waiter) -> Self {
        let (group, streams) = Default::default();
        Fetcher { resources, assignment, waiter, next: 0, group, streams }
    }

    fn open_group(&mut self, partition: &Partition) -> Result<()> {
        let (link, Assignment { task, generation, reducers, .. }) =
            (&*self.resources.link, self.assignment);
        let (page, skip) =
            (self.next / limits::LOCATIONS_PER_PAGE, self.next % limits::LOCATIONS_PER_PAGE);
        let found = self.waiter.wait(link.locate(*generation, task.id.step, page));
        // With an input lost, the slot is better used for making it again than for waiting.
        let locations =
            found.during(|| "ask where the map outputs are")?.ok_or_else(Fault::interrupted)?;

        let mut sources = BTreeMap::<WorkerId, Vec<AttemptId>>::new();
        for &(attempt, source) in locations.outputs.iter().skip(skip as usize) {
            if sources.len() == limits::FETCH_SOURCES && !sources.contains_key(&source) {
                break;
            }
            sources.entry(source).or_default().push(attempt);
            self.group.push_back((attempt, source));
        }
        self.streams.clear();
        for (source, attempts) in sources {
            let pull = Pull {
                run: link.welcome.run,
                source,
                attempts,
                partition: partition.clone(),
                reducers: *reducers,
                skip: 0,
            };
            let stream: Box<dyn Read> = match locations.addresses.get(&source) {
                Some(address) if source != link.welcome.ticket.worker => {
                    Box::new(PeerSections::open(link, self.waiter, pull, *address))
                }
                _ => Box::new(sections(self.resources.consolidator.clone(), pull)),
            };
            self.streams.insert(source, stream);
        }
        Ok(())
    }
}

impl Fetch for Fetcher<'_> {
    fn next(&mut self) -> Result<Option<Section<'_>>> {
        let Assignment { task, maps, .. } = self.assignment;
        let (Work::Reduce(partition), true) = (&task.work, self.next < *maps) else {
            self.streams.clear();
            return Ok(None);
        };
        if self.group.is_empty() {
            self.open_group(partition)?;
        }
        let (attempt, source) = self.group.pop_front().ok_or_else(Fault::interrupted)?;
        let bytes = self.streams.get_mut(&source).ok_or_else(Fault::interrupted)?;
        let task = TaskId { phase: Phase::Map, index: self.next, ..task.id };
        self.next += 1;
        Ok(Some(Section { task, attempt, bytes }))
    }
}

/// One peer's sections. If the way to it fails, the rest come through the coordinator.
struct PeerSections<'a> {
    link: &'a Link,
    waiter: &'a Waiter,
    /// Its `skip` follows what has been read.
    pull: Pull,
    download: Option<Download>,
    relayed: bool,
}

impl<'a> PeerSections<'a> {
    fn open(link: &'a Link, waiter: &'a Waiter, pull: Pull, address: SocketAddr) -> Self {
        let direct = waiter.wait(async {
            let peer =
                link.direct(pull.source, address).await.ok_or(io::ErrorKind::HostUnreachable)?;
            Ok(Download::new(peer.request(&pull).await?.1))
        });
        PeerSections { link, waiter, pull, download: direct.ok(), relayed: false }
    }
}

impl Read for PeerSections<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (link, waiter) = (self.link, self.waiter);
        loop {
            let download = match &mut self.download {
                Some(download) => download,
                None => {
                    self.relayed = true;
                    self.download
                        .insert(waiter.wait(link.download(&Request::Relay(self.pull.clone())))?)
                }
            };
            match waiter.wait(download.read(buffer)) {
                Ok(count) => {
                    self.pull.skip += count as u64;
                    return Ok(count);
                }
                Err(error) if self.relayed => return Err(error),
                Err(_) => {
                    self.download = None;
                    waiter.wait(async {
                        link.avoid(self.pull.source).await;
                        Ok(())
                    })?;
                }
            }
        }
    }
}
