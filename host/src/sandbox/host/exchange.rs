//! One `partner.call`.
//!
//! An app and its partner each have a store. All that they share is in the store that is running,
//! and moves to the other for the time of the call.

use super::{Borrowed, Host, Linked, seed};
use crate::sandbox::wasi_state::WasiState;
use std::mem::swap;
use wasmtime::Store;
use wasmtime::component::TypedFunc;

/// What crosses between the components.
pub struct Exchange {
    pub request: Vec<u8>,
    pub reply: Vec<u8>,
}

pub type Serve = TypedFunc<(), (Result<(), String>,)>;

impl Host {
    /// Runs the other component's `serve`. If that fails in any way but by returning an error, so
    /// does this call.
    pub fn call_other(&mut self, request: Vec<u8>) -> wasmtime::Result<Result<Vec<u8>, String>> {
        if self.exchange.is_some() {
            return Err(self.protocol("it called its partner from `serve`"));
        }
        let Borrowed { components, environment, .. } = self.borrowed;
        let linked = components.other.load(environment.meter).map_err(|fault| self.stop(fault))?;
        let mut store = self.other.take().unwrap_or_else(|| {
            let role = self.borrowed.task.as_ref().map(|task| task.role);
            let wasi = WasiState::new(&seed(role), true, environment.settings.now);
            Host::new(self.borrowed.idle(), linked, !self.is_partner, wasi).into_store()
        });
        (self.exchange, self.can_restart) = (Some(Exchange { request, reply: Vec::new() }), false);
        self.swap_shared(store.data_mut());
        let served = Host::serve(&mut store, linked);
        let served = served.map_err(|error| store.data_mut().explain(&error, &linked.symbols));
        self.swap_shared(store.data_mut());
        (self.other, self.is_explained) = (Some(store), served.is_err());
        let reply = self.exchange.take().map(|it| it.reply).unwrap_or_default();
        Ok(served.map_err(|fault| self.stop(fault))?.map(|()| reply))
    }

    /// Whether the first component has called the other.
    pub fn has_called_other(&self) -> bool {
        self.other.is_some()
    }

    pub(super) fn swap_shared(&mut self, other: &mut Host) {
        swap(self, other);
        swap(&mut self.is_partner, &mut other.is_partner);
        swap(&mut self.wasi, &mut other.wasi);
        swap(&mut self.open_files, &mut other.open_files);
        swap(&mut self.serve, &mut other.serve);
        swap(&mut self.module, &mut other.module);
        self.records.swap_places(&mut other.records);
        swap(&mut self.operations.running, &mut other.operations.running);
    }

    fn serve(store: &mut Store<Host>, linked: &Linked) -> wasmtime::Result<Result<(), String>> {
        if let Some(serve) = store.data().serve {
            return Ok(serve.call(store, ())?.0);
        }
        Host::first_call(store, linked, |pre, store| {
            let instance = pre.instance_pre().instantiate(&mut *store)?;
            let found = instance.get_typed_func(&mut *store, "serve");
            let host = store.data_mut();
            let serve: Serve =
                found.map_err(|_| host.protocol("it called a partner with no `serve`"))?;
            host.serve = Some(serve);
            Ok(serve.call(store, ())?.0)
        })
    }
}
