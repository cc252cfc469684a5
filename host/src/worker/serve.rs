//! Serving map outputs: to peers, to the coordinator's relay, and to this worker's own reducers.

use super::resources::Resources;
use crate::job::{Concat, During, Fault, limits};
use crate::net::{Close, Connection, Receiver, Sender};
use crate::protocol::Pull;
use crate::shuffle::Consolidator;
use std::io::{self, Read};
use std::sync::Arc;
use tokio::task::JoinSet;

pub async fn serve_pulls(resources: Arc<Resources>, connection: Connection) -> io::Result<()> {
    let mut pulls = JoinSet::new();
    loop {
        tokio::select! {
            stream = connection.accept() => drop(pulls.spawn(serve_pull(resources.clone(), stream?))),
            Some(served) = pulls.join_next() => match served {
                Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    connection.close(Close::Refused, &error.to_string());
                }
                // Any other error means only that the reducer no longer wants the answer.
                _ => {}
            },
        }
    }
}

async fn serve_pull(
    resources: Arc<Resources>,
    (mut sender, mut receiver): (Sender, Receiver),
) -> io::Result<()> {
    let pull: Pull = receiver.receive(limits::REQUEST_BYTES).await?;
    let welcome = &resources.link.welcome;
    if (pull.run, pull.source) != (welcome.run, welcome.ticket.worker) {
        return sender.end(Err(Fault::engine("another worker has its address now"))).await;
    }
    sender.transfer(sections(resources.consolidator.clone(), pull)).await
}

/// The answer to a pull, with one file open at a time.
pub fn sections(outputs: Arc<Consolidator>, pull: Pull) -> impl Read + Send {
    let Pull { attempts, partition, reducers, mut skip, .. } = pull;
    Concat::new(outputs.clone().serve(attempts, partition, reducers).map(move |mut section| {
        if skip > 0 && !outputs.repeats_itself() {
            return Err(Fault::engine("the map output has changed since its start was sent"));
        }
        let skipped = io::copy(&mut section.by_ref().take(skip), &mut io::sink());
        skip -= skipped.during(|| "read a map's output")?;
        Ok(section)
    }))
}
