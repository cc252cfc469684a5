//! A worker's part in one job: setting up, and following orders.

use super::link::{Control, Link};
use super::resources::Resources;
use super::serve::serve_pulls;
use super::slots::Slots;
use super::{SessionEnd, Worker, WorkerKind};
use crate::job::{During, Fault, Location, Meter, Result, SharedKeys, Step, limits};
use crate::net::{Close, Receiver, Refusal, Waiter, unblock};
use crate::platform;
use crate::protocol::{Order, Request, Update};
use crate::sandbox::{App, PartnerSource};
use crate::shuffle::{Consolidator, MapOutputs};
use crate::storage::Scratch;
use crate::task::{Budget, WorkerMemory, tasks_within_address_limit};
use bytes::Bytes;
use std::io;
use std::sync::Arc;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;

pub async fn run(
    worker: &Worker,
    link: Arc<Link>,
    mut control: Control,
    stop: &CancellationToken,
) -> SessionEnd {
    let (mut slots, mut scratch) = (None, None);
    let work = async {
        let prepared = tokio::select! {
            prepared = prepare(worker, &link, &mut scratch) => prepared,
            ended = await_end(&mut control.1) => return ended.map(|()| SessionEnd::JobOver),
        };
        match prepared {
            Ok(resources) => follow(slots.insert(Slots::new(resources)), &mut control).await?,
            Err(fault) if !link.data.is_open() => return Err(fault.into()),
            Err(fault) => {
                control.0.send(&Update::Unable(fault.clone())).await?;
                // One that stays must not join this job again; any other only lets that arrive.
                let wait =
                    if worker.options.stay { std::time::Duration::MAX } else { limits::HEARTBEAT };
                let _ = tokio::time::timeout(wait, await_end(&mut control.1)).await;
                return Ok(SessionEnd::Unable(fault));
            }
        }
        Ok(SessionEnd::JobOver)
    };
    let ending = match stop.run_until_cancelled(work).await {
        None => SessionEnd::JobOver,
        Some(Ok(ending)) => ending,
        Some(Err(_)) if matches!(link.control.refusal(), Some(Refusal::Ended)) => {
            SessionEnd::JobOver
        }
        Some(Err(error)) => SessionEnd::Broken(error),
    };
    // The coordinator clears the work folder once it hears the goodbye, so the attempts stop first.
    if let Some(slots) = slots {
        slots.stop().await;
    }
    [&link.control, &link.data].iter().for_each(|it| it.close(Close::Dropped, "it left"));
    unblock(move || drop(scratch)).await;
    ending
}

/// Until a worker is ready, no other order is of use to it.
async fn await_end(orders: &mut Receiver) -> io::Result<()> {
    while !matches!(orders.receive(limits::MESSAGE_FRAME_BYTES).await?, Order::End) {}
    Ok(())
}

async fn prepare(
    worker: &Worker,
    link: &Arc<Link>,
    scratch: &mut Option<Scratch>,
) -> Result<Resources> {
    let (options, config) = (&worker.options, &link.welcome.config);
    let app = match &worker.kind {
        WorkerKind::Embedded(app) => app.clone(),
        _ => {
            let wasm = download(link, Request::App).await.during(|| "fetch the app")?.into();
            let (name, helper) = (config.app_name.clone(), options.helper.clone());
            let partner = Some(partner_source(link.clone()));
            let needs_partner = config.plan.steps.iter().any(Step::is_partners);
            unblock(move || {
                let app = App::load(&name, &wasm, partner, helper.as_deref(), &|| {})?;
                needs_partner.then(|| app.partner(&Meter::default())).transpose()?;
                Ok::<_, Fault>(app)
            })
            .await?
        }
    };
    if let Some(warning) = app.warning() {
        worker.say(format!("warning: {warning}"));
    }
    for keys in config.key_sets().filter(|keys| keys.held().is_none()) {
        fetch_keys(link, keys).await.during(|| "fetch the keys of a `within`")?;
    }
    let parent = options.work_dir.clone().unwrap_or_else(std::env::temp_dir);
    let folder = scratch.insert(unblock(move || Scratch::new(&parent)).await?).path().to_owned();
    let memory =
        options.memory.map_or(WorkerMemory::SharedBy(options.sharers), WorkerMemory::Given);
    if options.memory.is_some() {
        platform::return_freed_memory();
    }
    let threads = worker.threads().min(tasks_within_address_limit(config.limits));
    let budget = Budget::new(memory, threads, config.limits, options.caps);
    let shared = if let Some(Location::Disk(path)) = &link.welcome.map_folder {
        Some(path.clone())
    } else {
        None
    };
    let quarter = budget.index_memory / 4;
    let outputs = Arc::new(MapOutputs::new(folder.clone(), 3 * quarter).in_shared_folder(shared));
    let consolidator = Arc::new(Consolidator::new(outputs.clone(), quarter));
    let (link, turns) = (link.clone(), Default::default());
    Ok(Resources { link, app, budget, turns, outputs, consolidator, folder })
}

async fn fetch_keys(link: &Link, keys: &SharedKeys) -> io::Result<()> {
    let mut download = link.download(&Request::Keys(keys.digest.clone())).await?;
    let mut encoded = Vec::new();
    while encoded.len() as u64 <= limits::WITHIN_BYTES {
        let bytes = download.next(limits::BATCH_BYTES).await?;
        encoded.extend_from_slice(&bytes);
        if bytes.len() < limits::BATCH_BYTES {
            break;
        }
    }
    let _received = unblock(move || SharedKeys::decode(&encoded)).await;
    keys.held().map(drop).ok_or_else(|| io::Error::other("they are damaged"))
}

fn partner_source(link: Arc<Link>) -> PartnerSource {
    let runtime = tokio::runtime::Handle::current();
    let waiter = Waiter { runtime, cancel: CancellationToken::new() };
    PartnerSource::new(move || {
        waiter.wait(download(&link, Request::Partner)).during(|| "fetch the app's partner")
    })
}

/// Fetches a component.
async fn download(link: &Link, request: Request) -> io::Result<Bytes> {
    let (mut download, mut wasm) = (link.download(&request).await?, Vec::new());
    while let bytes @ [_, ..] = &download.next(limits::CHUNK_BYTES).await?[..] {
        wasm.extend_from_slice(bytes);
        if wasm.len() as u64 > limits::APP_BYTES {
            return Err(io::Error::other("it is too large"));
        }
    }
    Ok(wasm.into())
}

/// Follows orders until the job is over. Nothing here waits for a slot or for data.
async fn follow(slots: &mut Slots, (updates, orders): &mut Control) -> io::Result<()> {
    let resources = slots.resources.clone();
    let mut servers = JoinSet::new();
    servers.spawn(serve_pulls(resources.clone(), resources.link.data.clone()));
    updates.send(&Update::Ready { slots: resources.budget.slots as u32 }).await?;
    let mut heart = interval(limits::HEARTBEAT);
    heart.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            order = orders.receive(limits::MESSAGE_FRAME_BYTES) => match order? {
                Order::Run(assignment) => slots.start(*assignment)?,
                Order::Revise(config) => slots.config = config,
                Order::Cancel(attempt) => slots.cancel(attempt),
                Order::Discard(attempt) => slots.discard(Some(attempt)),
                Order::Release(key) => slots.release(key),
                Order::Clear => slots.discard(None),
                Order::End => return Ok(()),
            },
            (attempt, outcome) = slots.finished() => {
                updates.send(&Update::Finished(attempt, Box::new(outcome))).await?;
            }
            _ = heart.tick() => updates.send(&Update::Heartbeat(slots.readings())).await?,
            peer = resources.link.endpoint.accept() => {
                let resources = resources.clone();
                servers.spawn(async move { serve_pulls(resources, peer.handshake().await?).await });
            }
            Some(_) = servers.join_next() => {}
        }
    }
}
