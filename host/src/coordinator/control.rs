//! Workers as they come and go, and the control connection to each.

use super::peer::Peer;
use super::state::JobState;
use super::{Coordinator, random};
use crate::job::{Fault, Notice, WorkerId, limits};
use crate::net::{self, Close, Connection, Incoming, Receiver, Sender};
use crate::output;
use crate::protocol::{Hello, Order, Ticket, Update, VERSION, Versioned, Welcome, this_process};
use crate::scheduler::Departure;
use std::io;
use tokio::sync::mpsc;
use tokio::time::timeout;

impl Coordinator {
    /// Serves one connection to its end. Nothing that happens on it reaches another.
    pub(super) async fn admit(self, incoming: Incoming) {
        let connection = match incoming.handshake().await {
            Ok(connection) => connection,
            Err(error) => return tracing::debug!(%error, "a handshake failed"),
        };
        let greeting = timeout(limits::HELLO_WAIT, greet(&connection)).await;
        match greeting.map_err(io::Error::from).flatten() {
            _ if self.state().dismissed => connection.close(Close::Ended, "the job is over"),
            Ok((hello @ Hello { ticket: None, .. }, sender, receiver)) => {
                self.control(connection, hello, sender, receiver).await;
            }
            Ok((Hello { ticket: Some(ticket), .. }, mut sender, _)) => {
                if self.state().attach(ticket, &connection) {
                    let _ = sender.send(&()).await;
                    self.serve_data(ticket.worker, &connection).await;
                }
            }
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                tracing::info!(peer = %connection.peer(), %error, "refused a peer");
                connection.close(Close::Refused, &error.to_string());
            }
            Err(error) => connection.close(Close::Dropped, &error.to_string()),
        }
    }

    async fn control(
        &self,
        connection: Connection,
        hello: Hello,
        mut sender: Sender,
        mut receiver: Receiver,
    ) {
        let (orders, mut queue) = mpsc::unbounded_channel();
        let welcome = self.state().welcome(connection, hello, orders);
        let worker = welcome.ticket.worker;
        let write = async {
            sender.send(&welcome).await?;
            while let Some(order) = queue.recv().await {
                sender.send(&order).await?;
            }
            Ok(())
        };
        let read = async {
            loop {
                let update = receiver.receive(limits::MESSAGE_FRAME_BYTES).await?;
                self.update(|state| state.hear(worker, update));
            }
        };
        let ended: io::Result<()> =
            tokio::select! { ended = write => ended, ended = read => ended };
        if let Err(error) = ended {
            self.lose(worker, &error);
        }
    }

    pub fn has_worker(&self, pid: u32) -> bool {
        self.state().peers.values().any(|peer| peer.pid == pid)
    }

    pub(super) fn lose(&self, worker: WorkerId, error: &io::Error) {
        self.update(|state| {
            let reason = net::explain(error);
            let how =
                if net::said_goodbye(error) { Departure::Announced } else { Departure::Sudden };
            state.scheduler.lose(state.now(), worker, how, &reason);
            // One that was not ready yet is unknown to the scheduler.
            state.drop_peer(worker, &reason);
        });
    }
}

async fn greet(connection: &Connection) -> io::Result<(Hello, Sender, Receiver)> {
    let (sender, mut receiver) = connection.accept().await?;
    let frame = receiver.frame(limits::HELLO_BYTES).await?;
    match net::decode(&frame)? {
        Versioned { version: VERSION } => Ok((net::decode(&frame)?, sender, receiver)),
        Versioned { version } => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            format!(
                "it speaks version {VERSION} of the protocol, not {version}; run the same mr on both"
            ),
        )),
    }
}

impl JobState {
    fn welcome(
        &mut self,
        control: Connection,
        Hello { pid, process, .. }: Hello,
        orders: mpsc::UnboundedSender<Order>,
    ) -> Welcome {
        self.joined += 1;
        let ticket = Ticket { worker: WorkerId(self.joined), secret: random() };
        let name = format!("w{}-pid{pid}@{}", self.joined, control.peer().ip());
        tracing::info!(worker = name, "joined");
        let (secret, revisions) = (ticket.secret, self.job.revisions());
        let peer = Peer { name, control, data: None, pid, process, secret, revisions, orders };
        self.peers.insert(ticket.worker, peer);
        if let Some(earlier) = process.and_then(|process| self.lost.remove(&process)) {
            self.scheduler.came_back(earlier);
        }
        let (config, shared_fs) = (self.job.config().clone(), self.job.spec.shared_fs);
        let map_folder = self.cache.as_ref().map(|cache| cache.map_folder.clone());
        Welcome { run: self.run, ticket, config, shared_fs, map_folder }
    }

    fn attach(&mut self, ticket: Ticket, data: &Connection) -> bool {
        let peer = self.peers.get_mut(&ticket.worker);
        let peer = peer.filter(|peer| peer.secret == ticket.secret && peer.data.is_none());
        peer.map(|peer| peer.data = Some(data.clone())).is_some()
    }

    fn hear(&mut self, worker: WorkerId, update: Update) {
        let now = self.now();
        match update {
            _ if !self.peers.contains_key(&worker) => {}
            Update::Ready { slots } => {
                self.scheduler.join(now, worker, (slots as usize).min(limits::SLOTS));
                if self.peers[&worker].process == Some(this_process()) {
                    self.scheduler.mark_embedded(worker);
                }
                self.count_workers();
            }
            Update::Unable(fault) => {
                let name = self.name(worker);
                self.reporter.warn(format!("worker {name} cannot run this job: {}", fault.what));
            }
            Update::Heartbeat(readings) => self.scheduler.heartbeat(now, worker, &readings),
            Update::Finished(attempt, mut outcome) => {
                if let (Some(task), Ok(done)) =
                    (self.scheduler.task_of(worker, attempt), &outcome.result)
                    && !output::are_files_of(self.job.config(), task, &done.files)
                {
                    outcome.result =
                        Err(Fault::engine("a worker handed in the wrong kind of output").into());
                }
                self.reporter.note_usage(attempt, &outcome);
                self.scheduler.finish(now, worker, attempt, *outcome);
            }
        }
    }

    pub fn drop_peer(&mut self, worker: WorkerId, reason: &str) {
        let Some(peer) = self.peers.remove(&worker) else { return };
        let code = if self.dismissed { Close::Ended } else { Close::Dropped };
        peer.data
            .iter()
            .chain([&peer.control])
            .for_each(|connection| connection.close(code, reason));
        if !self.decided.is_cancelled() {
            self.job.monitor.post(Notice::Info(format!("lost worker {}: {reason}", peer.name)));
            self.reporter.worker_lost(peer.name, reason.into());
            self.count_workers();
        }
        match peer.process {
            // It noticed first that it was cut off, and has joined again already.
            Some(_) if self.peers.values().any(|other| other.process == peer.process) => {
                self.scheduler.came_back(worker);
            }
            Some(process) => drop(self.lost.insert(process, worker)),
            None => {}
        }
    }

    fn count_workers(&self) {
        self.job.monitor.report().workers = self.scheduler.workers() as u32;
    }

    /// Tells every worker that the job is over, and gives their control connections.
    pub fn dismiss(&mut self) -> Vec<Connection> {
        self.dismissed = true;
        self.peers.values().for_each(|peer| peer.order(Order::End));
        self.connections()
    }

    pub fn connections(&self) -> Vec<Connection> {
        self.peers.values().map(|peer| peer.control.clone()).collect()
    }
}
