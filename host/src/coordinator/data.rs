//! What a worker may ask for on its data connection: the app, the job's files, a place for its own
//! attempts' files, and the way to map outputs.

use super::state::JobState;
use super::{Coordinator, step};
use crate::job::{
    AttemptFile, AttemptId, Concat, During, Fault, Files, InputFile, Location, Meter, Receipt,
    Result, StepId, WorkerId, limits,
};
use crate::net::{Connection, Download, Receiver, Sender, unblock};
use crate::protocol::{Locations, Pull, Request};
use std::collections::{HashMap, btree_map::Entry};
use std::io;
use std::ops::Range;
use std::sync::PoisonError;

/// The files that workers may read. It is filled on first use, since a job on one machine never asks.
#[derive(Default)]
pub struct Readable {
    inputs: Option<HashMap<Location, InputFile>>,
    /// Those of earlier steps, while this step runs.
    parts: (StepId, HashMap<Location, InputFile>),
}

impl Coordinator {
    pub(super) async fn serve_data(&self, worker: WorkerId, connection: &Connection) {
        loop {
            let (sender, receiver) = match connection.accept().await {
                Ok(stream) => stream,
                Err(error) => return self.lose(worker, &error),
            };
            let this = self.clone();
            tokio::spawn(async move {
                // Any other error means only that the worker no longer wants the answer.
                let served = this.serve(worker, sender, receiver).await;
                if let Some(error) =
                    served.err().filter(|it| it.kind() == io::ErrorKind::InvalidData)
                {
                    this.lose(worker, &error);
                }
            });
        }
    }

    async fn serve(
        &self,
        worker: WorkerId,
        mut sender: Sender,
        mut receiver: Receiver,
    ) -> io::Result<()> {
        match receiver.receive(limits::REQUEST_BYTES).await? {
            Request::App => sender.transfer(self.job.wasm.reader()).await,
            Request::Partner => {
                let app = self.job.app.clone();
                match unblock(move || Ok(app.partner(&Meter::default())?.1.clone())).await {
                    Ok(partner) => sender.transfer(io::Cursor::new(partner)).await,
                    Err(fault) => sender.end(Err(fault)).await,
                }
            }
            Request::Keys(digest) => {
                let keys = self.job.config().key_sets().find(|it| it.digest == digest).cloned();
                match unblock(move || keys.map(|it| it.get().encode())).await {
                    Some(encoded) => sender.transfer(io::Cursor::new(encoded)).await,
                    None => sender.end(Err(not_an_input())).await,
                }
            }
            Request::Read(ranges) => match self.permit(ranges) {
                Ok(ranges) => {
                    let storage = self.job.storage.clone();
                    let open = move |(file, range)| storage.read(&file, range);
                    sender.transfer(Concat::new(ranges.into_iter().map(open))).await
                }
                Err(fault) => sender.end(Err(fault)).await,
            },
            Request::CountNewlines { file, newline, offset } => {
                sender.send(&self.count_newlines(file, newline, offset).await).await
            }
            Request::Relay(pull) => self.relay(&pull, sender).await,
            Request::Store(attempt, file) => {
                let stored = self.store(worker, attempt, file, Download::new(receiver)).await;
                sender.send(&stored).await
            }
            Request::Locate { step, page } => {
                let locations = self.state().locate(step, page);
                sender.send(&locations).await
            }
        }
    }

    /// The files behind `ranges`, if all are the job's own and on this machine.
    fn permit(&self, ranges: Vec<(Location, Range<u64>)>) -> Result<Vec<(InputFile, Range<u64>)>> {
        match ranges.iter().all(|(at, _)| matches!(at, Location::Disk(_))) {
            true => self.own_files(ranges),
            false => Err(not_an_input()),
        }
    }

    async fn count_newlines(&self, at: Location, newline: u8, offset: u64) -> Result<u64> {
        let (file, _) = self.own_files(vec![(at, 0..offset)])?.remove(0);
        let Coordinator { job, lines, decided, .. } = self.clone();
        unblock(move || lines.before(&*job.storage, &file, newline, offset, &decided)).await
    }

    /// The files behind `ranges`, if all are the job's own.
    fn own_files(
        &self,
        ranges: Vec<(Location, Range<u64>)>,
    ) -> Result<Vec<(InputFile, Range<u64>)>> {
        let entry = |file: InputFile| (file.location.clone(), file);
        let mut readable = self.readable.lock().unwrap_or_else(PoisonError::into_inner);
        let Readable { inputs, parts } = &mut *readable;
        let inputs = inputs.get_or_insert_with(|| {
            let inputs = &self.job.inputs;
            let all = inputs.files().map(|(_, file)| file).chain(inputs.side_files.values());
            all.cloned().map(entry).collect()
        });
        let state = self.state();
        if parts.0 != state.step.id {
            let earlier = state.parts.iter().filter(|(step, _)| **step != state.step.id);
            let files = earlier.flat_map(|(step, parts)| step::files(*step, parts));
            *parts = (state.step.id, files.map(entry).collect());
        }
        let permit =
            |(at, range): (Location, Range<u64>)| match inputs.get(&at).or(parts.1.get(&at)) {
                Some(file) if range.start <= range.end && range.end <= file.size => {
                    Ok((file.clone(), range))
                }
                _ => Err(not_an_input()),
            };
        ranges.into_iter().map(permit).collect()
    }

    /// A source that not even the coordinator can pull from is lost, heartbeats or not.
    async fn relay(&self, pull: &Pull, mut to: Sender) -> io::Result<()> {
        let source = self.state().peers.get(&pull.source).and_then(|peer| peer.data.clone());
        let Some(source) = source else {
            return to.end(Err(Fault::engine("its worker has been lost"))).await;
        };
        if let Err(error) = async { to.relay(source.request(pull).await?.1).await }.await {
            self.lose(pull.source, &error);
        }
        Ok(())
    }

    async fn store(
        &self,
        worker: WorkerId,
        attempt: AttemptId,
        file: AttemptFile,
        mut from: Download,
    ) -> Result<Receipt> {
        let task = self.state().scheduler.task_of(worker, attempt);
        let task =
            task.ok_or_else(|| Fault::engine("the attempt is not running on this worker"))?;
        let at = self.job.file_locations(task, attempt).of(&file);
        if !matches!(at, Location::Disk(_)) {
            return Err(Fault::engine("a worker uploads its own parts to S3"));
        }
        let storage = self.job.storage.clone();
        let mut file = unblock(move || storage.create(&at)).await?;
        loop {
            let bytes = from.next(limits::CHUNK_BYTES).await.during(|| "receive a part")?;
            if bytes.is_empty() {
                return unblock(move || file.finish()).await;
            }
            let written = unblock(move || file.write_all(&bytes).map(|()| file)).await;
            file = written.during(|| "store a part")?;
        }
    }
}

fn not_an_input() -> Fault {
    Fault::engine("the worker asked for what is not among the job's inputs")
}

impl JobState {
    fn locate(&self, step: u32, page: u32) -> Option<Locations> {
        let first = page.checked_mul(limits::LOCATIONS_PER_PAGE)?;
        let mut locations = Locations::default();
        for map in (first..self.step.maps().len() as u32).take(limits::LOCATIONS_PER_PAGE as usize)
        {
            let (attempt, worker) = self.scheduler.output(step, map)?;
            locations.outputs.push((attempt, worker));
            // A reducer reads for itself what has no address.
            if worker != WorkerId::CACHE
                && let Entry::Vacant(address) = locations.addresses.entry(worker)
            {
                address.insert(self.peers.get(&worker)?.control.peer());
            }
        }
        Some(locations).filter(|_| step == self.step.id.step)
    }
}
