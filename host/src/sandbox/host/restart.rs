//! An instance's first call, which starts again if the app brings a module of its own.

use super::{Host, Linked};
use crate::sandbox::bindings::EnginePre;
use crate::sandbox::modules::Place;
use wasmtime::Store;

impl Host {
    /// Runs `body`, which makes an instance of `linked` and calls it. If it runs twice, nothing
    /// stays of the first time.
    pub(super) fn first_call<T>(
        store: &mut Store<Host>,
        linked: &Linked,
        mut body: impl FnMut(&EnginePre<Host>, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> wasmtime::Result<T> {
        let host = store.data_mut();
        host.module = host.place().and_then(|place| linked.modules.latest(place));
        let wasi = host.wasi.clone();
        let before = (host.memory.clone(), host.log.clone(), host.counters.clone());
        let mut call = |store: &mut Store<Host>, can_restart: bool| {
            let host = store.data_mut();
            let module = host.module.clone();
            host.memory.grow(linked.overhead + module.as_ref().map_or(0, |it| it.overhead))?;
            host.can_restart = can_restart;
            let result = body(module.as_ref().map_or(&linked.pre, |it| &it.pre), store);
            store.data_mut().can_restart = false;
            result
        };
        let result = call(store, true);
        let old = store.data_mut();
        if !std::mem::take(&mut old.wants_restart) {
            return result;
        }
        let mut new = Host::new(old.borrowed.idle(), linked, old.is_partner, wasi);
        new.swap_shared(old);
        (new.memory, new.log, new.counters) = before;
        new.module = old.module.take();
        *store = new.into_store();
        call(store, false)
    }

    /// Where in the job this call is, if it may compile.
    pub fn place(&self) -> Option<Place> {
        let role = self.borrowed.task.as_ref()?.role;
        role.compiles.then_some((role.id.step, role.id.phase, role.source))
    }

    /// Gives `Ok` if the instance has `wasm`, or says why it cannot. Otherwise it ends the call, for
    /// [`first_call`](Host::first_call) to make another.
    pub fn use_module(&mut self, wasm: &[u8]) -> wasmtime::Result<Result<(), String>> {
        let Some(place) = self.place() else { return Ok(Err("this call compiles nothing".into())) };
        if self.module.as_ref().is_some_and(|it| it.digest == blake3::hash(wasm)) {
            return Ok(Ok(()));
        }
        if !std::mem::take(&mut self.can_restart) {
            return Ok(Err("the call has gone too far to start again".into()));
        }
        let (components, meter) = (self.borrowed.components, self.borrowed.environment.meter);
        let linked = match self.is_partner == components.first_is_partner {
            true => components.first,
            false => components.other.load(meter).map_err(|fault| self.stop(fault))?,
        };
        let joined = linked.modules.join(&linked.component, place, wasm);
        self.progress();
        match joined {
            Ok(joined) => (self.module, self.wants_restart) = (Some(joined), true),
            Err(why) => return Ok(Err(why)),
        }
        wasmtime::bail!("the call starts again")
    }
}
