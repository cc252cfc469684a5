//! An app's partner, which is loaded only if it is needed.

use super::host::{Linked, Loadable};
use super::load::{Loaded, load};
use crate::job::{During, Fault, Meter, Result, lock};
use bytes::Bytes;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

/// How soon whoever waits for it notices that their work has been cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Where an app's partner comes from.
pub struct PartnerSource {
    /// Gives its bytes. It may block.
    pub fetch: Box<dyn Fn() -> Result<Bytes> + Send + Sync>,
    /// Called before it is compiled, if its code is not in the cache.
    pub announce: Box<dyn Fn() + Send + Sync>,
}

impl PartnerSource {
    pub fn new(fetch: impl Fn() -> Result<Bytes> + Send + Sync + 'static) -> PartnerSource {
        PartnerSource { fetch: Box::new(fetch), announce: Box::new(|| {}) }
    }
}

pub struct Partner(Arc<Shared>);

struct Shared {
    name: String,
    source: PartnerSource,
    helper: Option<PathBuf>,
    loaded: OnceLock<(Loaded, Bytes)>,
    loading: Mutex<Loading>,
    ended: Condvar,
}

#[derive(Default)]
struct Loading {
    is_running: bool,
    /// Of the last try. The next to need the partner tries again.
    fault: Option<Fault>,
}

impl Partner {
    pub fn new(name: String, source: PartnerSource, helper: Option<PathBuf>) -> Partner {
        let (loaded, loading, ended) = Default::default();
        Partner(Arc::new(Shared { name, source, helper, loaded, loading, ended }))
    }

    /// With its bytes. It is loaded on a thread of its own, since that may take minutes, in which a
    /// task must show that it is alive, and use up none of its app's time.
    pub fn get(&self, meter: &Meter) -> Result<&(Loaded, Bytes)> {
        let mut loading = lock(&self.0.loading);
        if !loading.is_running && self.0.loaded.get().is_none() {
            let (shared, thread) = (self.0.clone(), std::thread::Builder::new());
            thread.spawn(move || shared.load()).during(|| "start a thread")?;
            loading.is_running = true;
        }
        while loading.is_running {
            meter.beat()?;
            let waited = self.0.ended.wait_timeout(loading, POLL_INTERVAL);
            loading = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        self.0.loaded.get().ok_or_else(|| loading.fault.clone().expect("the last try failed"))
    }
}

impl Loadable for Partner {
    fn load(&self, meter: &Meter) -> Result<&Linked> {
        Ok(&self.get(meter)?.0.linked)
    }
}

impl Shared {
    fn load(&self) {
        let Shared { name, source, helper, .. } = self;
        let result = catch_unwind(AssertUnwindSafe(|| {
            let bytes = (source.fetch)()?;
            let loaded = load(name, &bytes.clone().into(), helper.as_deref(), &source.announce)?;
            self.loaded.get_or_init(|| (loaded, bytes));
            Ok(())
        }));
        let result = result.unwrap_or_else(|_| Err(Fault::engine("a bug in mr ended the job")));
        *lock(&self.loading) = Loading { is_running: false, fault: result.err() };
        self.ended.notify_all();
    }
}
