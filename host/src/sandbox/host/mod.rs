//! The state of one call into an app: what it may reach, and how much it has used.

mod exchange;
mod restart;

pub use exchange::Exchange;

use super::bindings::EnginePre;
use super::bundle::Bundle;
use super::caller::{Environment, TaskIo, TaskRole, Usage};
use super::declared_programs::DeclaredPrograms;
use super::declared_types::DeclaredTypes;
use super::filesystem::OpenFiles;
use super::limiter::{Exceeded, MemoryLimiter};
use super::log::Log;
use super::modules::{Joined, Modules};
use super::operations::Operations;
use super::progress::RecordCount;
use super::symbols::Symbols;
use super::trap::Title;
use super::wasi_state::WasiState;
use super::{engine, plan, trap};
use crate::job::{
    Batch, ErrorKind, Fault, FlatArray, Loop, Meter, Output, Pairs, Result, Sink, limits,
    thread_cpu_time,
};
use bytesize::ByteSize;
use exchange::Serve;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use wasmtime::component::Component;
use wasmtime::{Store, StoreContextMut, UpdateDeadline};

/// What an import is given.
pub type Context<'a> = StoreContextMut<'a, Host>;

/// A component of which instances can be made.
pub struct Linked {
    pub component: Component,
    pub overhead: u64,
    pub symbols: Symbols,
    pub bundle: Bundle,
    pub pre: EnginePre<Host>,
    pub modules: Modules,
}

/// A component that may have yet to be loaded.
pub trait Loadable {
    /// Takes none of this thread's CPU time, and beats `meter` while it waits.
    fn load(&self, meter: &Meter) -> Result<&Linked>;
}

impl Loadable for Linked {
    fn load(&self, _: &Meter) -> Result<&Linked> {
        Ok(self)
    }
}

/// The two components of a call into an app.
#[derive(Clone, Copy)]
pub struct Components<'a> {
    pub title: Title<'a>,
    /// The one whose export is called, and the one that its `partner.call` reaches.
    pub first: &'a Linked,
    pub other: &'a dyn Loadable,
    pub first_is_partner: bool,
}

/// The data of a store.
pub struct Host {
    /// wasmtime demands `'static`, so this stays private, and is lent out only through `&self`.
    borrowed: Borrowed<'static>,
    /// These five, and the places that `records` and `operations` watch, stay with their store.
    pub is_partner: bool,
    pub wasi: WasiState,
    pub open_files: OpenFiles,
    serve: Option<Serve>,
    module: Option<Arc<Joined>>,
    /// The other component's store, between calls of it.
    other: Option<Store<Host>>,
    /// While `serve` runs.
    pub exchange: Option<Exchange>,
    /// The instance has read and written nothing yet, so another could take its place.
    can_restart: bool,
    wants_restart: bool,
    pub note: Option<String>,
    pub log: Log,
    pub counters: BTreeMap<String, u64>,
    /// The batch that the app is working on.
    pub batch: Option<Rc<Batch>>,
    /// The arrays of the last typed batch.
    pub lent: Vec<FlatArray>,
    pub consumed: u64,
    pub tables_asked: usize,
    /// What `plan` has declared so far.
    pub main_output: Option<String>,
    pub named_outputs: Vec<Output>,
    pub declared_types: DeclaredTypes,
    pub loops: Vec<Loop>,
    pub programs: DeclaredPrograms,
    drained: bool,
    emitted: u64,
    pub records: RecordCount,
    pub operations: Operations,
    progressed: bool,
    /// This thread's CPU time when the app was last seen to make progress.
    progress_at: Duration,
    pub memory: MemoryLimiter,
    /// Why an import stopped the app.
    fault: Option<Fault>,
    /// The fault is the other component's, and has its frames.
    is_explained: bool,
}

/// What a store borrows from whoever calls the app.
struct Borrowed<'a> {
    components: Components<'a>,
    environment: Environment<'a>,
    task: Option<TaskIo<'a>>,
    /// Also in the store that is not running, which has no `task`.
    is_in_task: bool,
}

impl Borrowed<'static> {
    /// For a store that is not running.
    fn idle(&self) -> Self {
        Borrowed { task: None, ..*self }
    }
}

impl Host {
    /// Runs `body`, which makes an instance, with a fresh store, and explains its error.
    pub fn with_store<'a, T>(
        components: Components<'a>,
        environment: Environment<'a>,
        task: Option<TaskIo<'a>>,
        body: impl FnMut(&EnginePre<Host>, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> (Result<T>, Usage) {
        let Components { first, first_is_partner, .. } = components;
        let role = task.as_ref().map(|task| task.role);
        let has_job_clock = !role.is_some_and(|role| role.step.has_blocks());
        let wasi = WasiState::new(&seed(role), has_job_clock, environment.settings.now);
        let borrowed = Borrowed { components, environment, task, is_in_task: role.is_some() };
        // SAFETY: only the lifetime changes. Both stores are dropped before this function ends,
        // and no reference to what they borrow outlives a borrow of one.
        let borrowed = unsafe { std::mem::transmute::<Borrowed<'a>, Borrowed<'static>>(borrowed) };
        let mut store = Host::new(borrowed, first, first_is_partner, wasi).into_store();
        let _ticking = engine::Ticking::start();
        let result = Host::first_call(&mut store, first, body);
        let mut host = store.into_data();
        let result = result.map_err(|error| host.explain(&error, &first.symbols));
        let (hit_ceiling, advice) =
            (host.memory.exceeded == Some(Exceeded::Ceiling), host.advice(""));
        let Host { counters, emitted, log, note, operations, .. } = host;
        let (log, operations) = (log.into_text(), operations.finish());
        (result, Usage { counters, emitted, note, operations, log, advice, hit_ceiling })
    }

    fn new(borrowed: Borrowed<'static>, of: &Linked, is_partner: bool, wasi: WasiState) -> Host {
        let limits = borrowed.environment.limits;
        Host {
            borrowed,
            is_partner,
            wasi,
            open_files: OpenFiles::new(of.bundle.clone()),
            serve: None,
            module: None,
            other: None,
            exchange: None,
            can_restart: false,
            wants_restart: false,
            note: None,
            log: Log::default(),
            counters: BTreeMap::new(),
            batch: None,
            lent: Vec::new(),
            consumed: 0,
            tables_asked: 0,
            main_output: None,
            named_outputs: Vec::new(),
            declared_types: DeclaredTypes::default(),
            loops: Vec::new(),
            programs: DeclaredPrograms::default(),
            drained: false,
            emitted: 0,
            records: RecordCount::default(),
            operations: Operations::default(),
            progressed: true,
            progress_at: Duration::ZERO,
            memory: MemoryLimiter::new(limits.memory, limits.ceiling),
            fault: None,
            is_explained: false,
        }
    }

    fn into_store(self) -> Store<Host> {
        let (limit, is_in_task) = (self.memory.limit, self.borrowed.is_in_task);
        let one_call = if is_in_task { 2 * limits::RECORD_BYTES } else { limits::PLAN_BYTES };
        let mut store = Store::new(engine::get(), self);
        store.limiter(|host| &mut host.memory);
        store.set_hostcall_fuel(one_call.min(limit as usize));
        store.set_max_component_handles(limits::HANDLES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            let place = store.data().records.place.as_ref();
            let count = place.map_or(0, |place| place.as_le_slice(&store)[0]);
            let operation = Host::running_operation(&store);
            store.data_mut().tick(count, operation)
        });
        store
    }

    pub fn running_operation(cx: &Context) -> Option<u32> {
        let Operations { running, calling, .. } = &cx.data().operations;
        calling.or_else(|| running.as_ref().map(|place| place.as_le_slice(cx)[0]))
    }

    /// It goes by what the app tried, since its author did not write the partner.
    fn advice(&self, message: &str) -> Vec<&'static str> {
        let app = if self.is_partner { self.other.as_ref().map(Store::data) } else { Some(self) };
        app.map(|app| app.wasi.advice(message)).unwrap_or_default()
    }

    fn explain(&mut self, error: &wasmtime::Error, symbols: &Symbols) -> Fault {
        let title = self.borrowed.components.title;
        let mut fault = match (self.fault.take(), self.memory.exceeded) {
            (Some(fault), _) if self.is_explained => return fault,
            (Some(fault), _) => fault,
            (None, Some(Exceeded::Limit)) => trap::memory(title, self.memory.limit),
            (None, Some(Exceeded::Ceiling)) => return Fault::records_too_large(),
            (None, None) => trap::classify(title, error, &mut self.log, self.memory.limit),
        };
        if title == Title::Query {
            trap::advise_on_query(&mut fault);
        } else if fault.kind.is_app_failure() {
            trap::add_backtrace(&mut fault, error, symbols);
            let advice = self.advice(fault.detail.as_deref().unwrap_or_default());
            fault.help.extend(advice.into_iter().map(String::from));
        }
        fault
    }

    pub fn title(&self) -> Title<'_> {
        self.borrowed.components.title
    }

    pub fn environment(&self) -> Environment<'_> {
        self.borrowed.environment
    }

    pub fn is_planning(&self) -> bool {
        self.environment().columns.is_some()
    }

    pub fn round(&self) -> u32 {
        self.borrowed.task.as_ref().map_or(0, |task| task.role.id.round)
    }

    /// The error that unwinds the guest, for the reason given.
    pub fn stop(&mut self, fault: Fault) -> wasmtime::Error {
        self.fault = Some(fault);
        wasmtime::format_err!("stopped")
    }

    /// A fault for what the app `did`.
    fn fault(&self, kind: ErrorKind, did: &str) -> Fault {
        Fault::new(kind, format!("{} {did}", self.borrowed.components.title))
    }

    /// Stops the app for what it `did`.
    pub fn blame(&mut self, kind: ErrorKind, did: &str) -> wasmtime::Error {
        self.stop(self.fault(kind, did))
    }

    /// Stops the app for a breach of the interface.
    pub fn protocol(&mut self, why: &str) -> wasmtime::Error {
        self.stop(trap::protocol(self.borrowed.components.title, why))
    }

    /// Checks what `run-map` or `run-reduce` returned.
    pub fn returned(&mut self, result: Result<(), String>) -> wasmtime::Result<()> {
        result.map_err(|text| self.stop(trap::returned(self.borrowed.components.title, &text)))?;
        // Records that it never asked for would be lost in silence.
        if self.advance()?.is_some() {
            return Err(self.protocol("it returned before the end of its input"));
        }
        Ok(())
    }

    pub fn role(&mut self) -> wasmtime::Result<TaskRole<'_>> {
        Ok(self.task()?.role)
    }

    fn task(&mut self) -> wasmtime::Result<&mut TaskIo<'static>> {
        if self.borrowed.task.is_none() {
            return Err(self.protocol("it used the `task` interface outside a task"));
        }
        Ok(self.borrowed.task.as_mut().expect("checked above"))
    }

    /// Moves on to the next batch.
    pub fn advance(&mut self) -> wasmtime::Result<Option<&Batch>> {
        self.batch = None;
        if !self.drained {
            self.progress();
            self.environment().meter.beat().map_err(|cancelled| self.stop(cancelled))?;
            self.batch = self.task()?.input.next_batch().map_err(|fault| self.stop(fault))?;
            self.drained = self.batch.is_none();
            self.count_input_copies(self.batch.as_ref().map_or(0, |it| it.records.size()))?;
        }
        Ok(self.batch.as_deref())
    }

    pub fn skip_input(&mut self) -> wasmtime::Result<()> {
        self.batch = None;
        if !std::mem::replace(&mut self.drained, true) {
            self.task()?.input.skip_rest().map_err(|fault| self.stop(fault))?;
            self.progress();
        }
        Ok(())
    }

    pub fn next_side(&mut self, step: u32) -> wasmtime::Result<Option<Pairs>> {
        if !self.role()?.step.sides.contains(&step) {
            return Err(self.protocol("it read a step that is not one of its sides"));
        }
        self.can_restart = false;
        let pairs = (self.task()?.sides)(step).map_err(|fault| self.stop(fault))?;
        if let Some(pairs) = &pairs {
            self.consumed += pairs.size() as u64;
            self.count_input_copies(pairs.size())?;
            self.progress();
        }
        Ok(pairs)
    }

    fn count_input_copies(&mut self, batch_size: usize) -> wasmtime::Result<()> {
        let copies = self.environment().limits.input_copies * batch_size as u64;
        self.memory.input_copies = self.memory.input_copies.max(copies);
        self.memory.make_room(0)
    }

    /// Call it before the output is given a record of this size.
    pub fn count_output_copies(&mut self, record_size: u64) -> wasmtime::Result<()> {
        let copies = self.environment().limits.output_copies * record_size;
        self.memory.output_copies = self.memory.output_copies.max(copies);
        self.memory.make_room(0)
    }

    /// Stops the app if it has more than `most` of something.
    pub fn at_most(&mut self, count: usize, most: usize, what: &str) -> wasmtime::Result<()> {
        plan::at_most(count, most, what)
            .map_err(|why| self.stop(why.fault(self.borrowed.components.title)))
    }

    pub fn reject(&mut self, index: u32, reason: String) -> wasmtime::Result<()> {
        let fault = self.fault(ErrorKind::Input, "rejected the record").detail(reason);
        self.skip_record(index, fault)
    }

    pub fn skip_raised(&mut self, index: u32, error: &str) -> wasmtime::Result<bool> {
        let fault = trap::returned(self.title(), error);
        let skips = fault.kind == ErrorKind::Panic && self.task()?.input.has_skipped_an_exception();
        if skips { self.skip_record(index, fault).map(|()| true) } else { Ok(false) }
    }

    fn skip_record(&mut self, index: u32, fault: Fault) -> wasmtime::Result<()> {
        if !self.task()?.input.reject(index as usize, fault).map_err(|fault| self.stop(fault))? {
            return Err(self.protocol("it rejected a record that it does not have"));
        }
        Ok(())
    }

    /// Lets `write` read the guest's memory while it holds the output of the task that is running.
    pub fn with_output<T>(cx: &mut Context, write: impl FnOnce(&Context, &mut dyn Sink) -> T) -> T {
        let task = cx.data_mut().borrowed.task.take().expect("the caller checked for a task");
        let result = write(cx, &mut *task.output);
        cx.data_mut().borrowed.task = Some(task);
        result
    }

    /// Restarts the timeout.
    pub fn progress(&mut self) {
        (self.progressed, self.can_restart) = (true, false);
        self.records.begin_batch();
    }

    /// Counts `bytes` of output against the quota.
    pub fn charge(&mut self, bytes: u64) -> wasmtime::Result<()> {
        let Environment { meter, limits, .. } = self.borrowed.environment;
        let earned = self.consumed.saturating_mul(limits.output_per_input_byte);
        let quota = limits.output.saturating_add(earned).min(limits.output_cap);
        self.emitted += bytes.max(limits::EMIT_CHARGE);
        meter.bytes_out.store(self.emitted, Relaxed);
        if self.emitted > quota {
            let did = format!("emitted more than {} in one task", ByteSize(quota));
            let fault = self.fault(ErrorKind::Quota, &did);
            return Err(self.stop(fault.help("if that is meant, raise --app-output")));
        }
        self.progress();
        Ok(())
    }

    /// `count` is the app's [`RecordCount`].
    fn tick(&mut self, count: u32, operation: Option<u32>) -> wasmtime::Result<UpdateDeadline> {
        let Environment { meter, limits, .. } = self.borrowed.environment;
        meter.beat().map_err(|cancelled| self.stop(cancelled))?;
        let now = thread_cpu_time();
        meter.note_cpu(now);
        operation.into_iter().for_each(|operation| self.operations.sample(operation, now));
        let has_advanced = self.records.has_advanced(count);
        if std::mem::take(&mut self.progressed) || has_advanced {
            self.progress_at = now;
        } else if now - self.progress_at > limits.timeout {
            let limit = humantime::format_duration(limits.timeout);
            let did = match self.records.is_endless() {
                _ if self.title() == Title::Query => {
                    format!("ran for {limit} without reading or writing a row")
                }
                true => format!("kept emitting for {limit} without consuming a record"),
                false => format!("ran for {limit} without consuming or emitting a record"),
            };
            let fault = self.fault(ErrorKind::Timeout, &did);
            return Err(self.stop(fault.help("if it is slow and not stuck, raise --app-timeout")));
        }
        Ok(UpdateDeadline::Continue(1))
    }
}

/// What the random numbers of a task follow from.
fn seed(role: Option<TaskRole>) -> String {
    let seed = |role: TaskRole| role.seed.map_or(role.id.to_string(), |seed| seed.to_string());
    role.map(seed).unwrap_or_default()
}
