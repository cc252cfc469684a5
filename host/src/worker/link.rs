//! A worker's connections for one job: to its coordinator, and to the peers that it pulls from.

use super::{Worker, WorkerKind};
use crate::job::{Location, WorkerId, limits, lock};
use crate::net::{Connection, Download, Endpoint, Receiver, Role, Sender};
use crate::protocol::{Hello, Locations, Request, VERSION, Welcome, this_process};
use crate::storage::Storage;
use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// The stream for updates and orders.
pub type Control = (Sender, Receiver);

pub struct Link {
    pub welcome: Welcome,
    pub endpoint: Endpoint,
    pub control: Connection,
    pub data: Connection,
    pub storage: Arc<Storage>,
    /// The coordinator's paths hold here too.
    shares_disk: bool,
    /// Each has its own lock, so that one handshake serves all who wait for it.
    routes: Mutex<HashMap<WorkerId, Arc<tokio::sync::Mutex<Route>>>>,
    /// The pages of map locations of one generation.
    pages: Mutex<(u64, HashMap<u32, Arc<Locations>>)>,
}

#[derive(Default)]
enum Route {
    #[default]
    Untried,
    Direct(Connection),
    Relayed {
        since: Instant,
    },
}

impl Link {
    pub async fn open(
        worker: &Worker,
        endpoint: &Endpoint,
        to: SocketAddr,
    ) -> io::Result<(Arc<Link>, Control)> {
        let connect = || endpoint.connect(to, Role::Coordinator);
        let (pid, process) = (std::process::id(), Some(this_process()));
        let hello = |ticket| Hello { version: VERSION, pid, process, ticket };
        let (control, data) = tokio::try_join!(connect(), connect())?;
        let (sender, mut receiver) = control.request(&hello(None)).await?;
        let welcome: Welcome = receiver.receive(limits::MESSAGE_FRAME_BYTES).await?;
        data.request(&hello(Some(welcome.ticket)))
            .await?
            .1
            .receive::<()>(limits::HELLO_BYTES)
            .await?;
        let link = Link {
            shares_disk: welcome.shared_fs || !matches!(worker.kind, WorkerKind::Remote),
            welcome,
            endpoint: endpoint.clone(),
            control,
            data,
            storage: worker.storage.clone(),
            routes: Mutex::default(),
            pages: Mutex::default(),
        };
        Ok((Arc::new(link), (sender, receiver)))
    }

    /// Whether this worker reads or writes `at` itself, instead of through the coordinator.
    pub fn reaches(&self, at: &Location) -> bool {
        self.shares_disk || matches!(at, Location::S3 { .. })
    }

    pub async fn download(&self, request: &Request) -> io::Result<Download> {
        Ok(Download::new(self.data.request(request).await?.1))
    }

    /// Gives nothing if one of those outputs has been lost.
    pub async fn locate(
        &self,
        generation: u64,
        step: u32,
        page: u32,
    ) -> io::Result<Option<Arc<Locations>>> {
        if let (known, pages) = &*lock(&self.pages)
            && let Some(page) = pages.get(&page).filter(|_| *known == generation)
        {
            return Ok(Some(page.clone()));
        }
        let (_, mut answer) = self.data.request(&Request::Locate { step, page }).await?;
        let found: Option<Arc<Locations>> = answer.receive(limits::REQUEST_BYTES).await?;
        let (known, pages) = &mut *lock(&self.pages);
        if *known < generation {
            (*known, *pages) = (generation, HashMap::new());
        }
        pages.extend(found.clone().filter(|_| *known == generation).map(|found| (page, found)));
        Ok(found)
    }

    /// A connection to `peer`, unless it is out of reach.
    pub async fn direct(&self, peer: WorkerId, mut address: SocketAddr) -> Option<Connection> {
        let route = self.route(peer);
        let mut route = route.lock().await;
        match &*route {
            Route::Direct(connection) if connection.is_open() => return Some(connection.clone()),
            Route::Relayed { since } if since.elapsed() < limits::RELAY_SPELL => return None,
            _ => {}
        }
        // The coordinator's loopback is its own machine.
        if address.ip().is_loopback() && !self.control.peer().ip().is_loopback() {
            address.set_ip(self.control.peer().ip());
        }
        let connection = self.endpoint.connect(address, Role::Worker).await;
        let connection =
            connection.inspect_err(|error| tracing::info!(%address, %error, "relaying")).ok();
        *route = connection.clone().map_or(Route::Relayed { since: Instant::now() }, Route::Direct);
        connection
    }

    /// Turns to the relay, after a direct pull has failed.
    pub async fn avoid(&self, peer: WorkerId) {
        *self.route(peer).lock().await = Route::Relayed { since: Instant::now() };
    }

    fn route(&self, peer: WorkerId) -> Arc<tokio::sync::Mutex<Route>> {
        lock(&self.routes).entry(peer).or_default().clone()
    }
}
