//! The state of one instance: what it may reach, and how much it has used.

use super::bundle::Bundle;
use super::declared_programs::DeclaredPrograms;
use super::declared_types::DeclaredTypes;
use super::filesystem::OpenFiles;
use super::limiter::{Exceeded, MemoryLimiter};
use super::log::Log;
use super::progress::RecordCount;
use super::symbols::Symbols;
use super::trap::Title;
use super::wasi_state::WasiState;
use super::{engine, plan, trap};
use crate::job::{
    Batch, ColumnQuery, ColumnSpec, ErrorKind, Fault, Files, FlatArray, Loop, Meter, Output, Pairs,
    Result, Settings, Sink, Spec, Step, TableStatistics, TaskId, limits, thread_cpu_time,
};
use bytesize::ByteSize;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use wasmtime::{Store, StoreContextMut, UpdateDeadline};

/// What an import is given.
pub type Context<'a> = StoreContextMut<'a, Host>;

/// The limits of one instance.
#[derive(Clone, Copy, Debug)]
pub struct GuestLimits {
    pub memory: u64,
    /// For its memory together with the host's copies of its largest batch and emitted record...
    pub ceiling: u64,
    /// ...of which the host makes this many.
    pub input_copies: u64,
    pub output_copies: u64,
    pub timeout: Duration,
    /// What it may emit, beside `output_per_input_byte` for each byte that it has consumed...
    pub output: u64,
    pub output_per_input_byte: u64,
    /// ...but never more than this.
    pub output_cap: u64,
}

/// Answers `input-columns` and `input-kinds`.
pub type ColumnLookup<'a> = dyn Fn(&ColumnQuery) -> Result<Vec<ColumnSpec>> + Sync + 'a;

/// Answers the questions of an app that plans whose answers its tasks do not get.
pub trait InputFacts: Sync {
    /// Whether there is an answer to be had about the input of `query`.
    fn has_input(&self, query: &ColumnQuery) -> bool;
    fn statistics(&self, input: &str, fields: &[String]) -> Result<Option<TableStatistics>>;
    fn input_names(&self) -> Vec<String>;
    fn demands(&self) -> Demands;
    fn revision(&self) -> Option<Revision<'_>>;
}

/// What a job asks of its plan, as `wit/programs.wit` describes.
#[derive(Clone, Copy, Default)]
pub struct Demands {
    pub splits: bool,
    pub shuffles: bool,
    pub fixed: bool,
}

impl Demands {
    pub fn of(spec: &Spec) -> Demands {
        Demands {
            splits: spec.split_size.is_some() || spec.cache.is_some(),
            shuffles: spec.reducers.is_some(),
            fixed: spec.inputs_are_samples,
        }
    }
}

/// Why a plan is made again.
#[derive(Clone, Copy)]
pub struct Revision<'a> {
    pub draft: &'a [u8],
    /// Each step whose parts took more than the plan allowed for, and what they took.
    pub outgrown: &'a [(u32, u64)],
}

/// What every call into an app can reach.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub settings: &'a Settings,
    pub files: &'a dyn Files,
    /// While planning. Tasks get the answers that `settings` holds.
    pub columns: Option<&'a ColumnLookup<'a>>,
    pub facts: Option<&'a dyn InputFacts>,
    pub limits: GuestLimits,
    pub meter: &'a Meter,
}

/// Which map or reduce an instance runs.
#[derive(Clone, Copy)]
pub struct TaskRole<'a> {
    /// Also seeds the random numbers, unless there is a `seed`.
    pub id: TaskId,
    pub seed: Option<u64>,
    /// For a map: the index of its source in the step.
    pub source: u32,
    /// For a map: the reducers of its step, where they are known.
    pub reducers: Option<u32>,
    pub step: &'a Step,
    pub outputs: &'a [Output],
}

/// What one map or reduce reads and writes.
pub struct TaskIo<'a> {
    pub role: TaskRole<'a>,
    pub input: &'a mut dyn TaskInput,
    /// The next pairs of one of the step's sides.
    pub sides: &'a mut dyn FnMut(u32) -> Result<Option<Pairs>>,
    pub output: &'a mut dyn Sink,
}

/// Where a task's records come from.
pub trait TaskInput {
    /// Not called again once it has given `None`.
    fn next_batch(&mut self) -> Result<Option<Rc<Batch>>>;
    /// The app rejects record `index` of the last batch. False if there is no such record.
    fn reject(&mut self, index: usize, fault: Fault) -> Result<bool>;
    /// The app needs no more records. Nothing is called after this.
    fn skip_rest(&mut self) -> Result<()>;
}

/// What a call left behind, however it ended.
#[derive(Default)]
pub struct Usage {
    pub counters: BTreeMap<String, u64>,
    pub log: String,
    pub emitted: u64,
    /// What to use instead of the things that it tried and the sandbox withholds.
    pub advice: Vec<&'static str>,
    /// It was stopped at [`GuestLimits::ceiling`].
    pub hit_ceiling: bool,
}

/// The data of a store.
pub struct Host {
    /// wasmtime demands `'static`, so this stays private, and is lent out only through `&self`.
    borrowed: Borrowed<'static>,
    pub wasi: WasiState,
    pub open_files: OpenFiles,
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
    progressed: bool,
    /// This thread's CPU time when the app was last seen to make progress.
    progress_at: Duration,
    pub memory: MemoryLimiter,
    /// Why an import stopped the app.
    fault: Option<Fault>,
}

/// What a store borrows from whoever calls the app.
struct Borrowed<'a> {
    title: Title<'a>,
    environment: Environment<'a>,
    task: Option<TaskIo<'a>>,
}

impl Host {
    /// Runs `body` with a fresh store, and explains its error.
    pub fn with_store<'a, T>(
        title: Title<'a>,
        symbols: &Symbols,
        bundle: &Bundle,
        environment: Environment<'a>,
        task: Option<TaskIo<'a>>,
        body: impl FnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
    ) -> (Result<T>, Usage) {
        let limit = environment.limits.memory;
        let one_call = if task.is_some() { 2 * limits::RECORD_BYTES } else { limits::PLAN_BYTES };
        let seed = |role: TaskRole| role.seed.map_or(role.id.to_string(), |seed| seed.to_string());
        let seed = task.as_ref().map(|task| seed(task.role)).unwrap_or_default();
        let runs_program = task.as_ref().is_some_and(|task| task.role.step.program.is_some());
        let wasi = WasiState::new(&seed, environment.settings.now.filter(|_| !runs_program));
        let borrowed = Borrowed { title, environment, task };
        let host = Host {
            // SAFETY: only the lifetime changes. The store is dropped before this function ends,
            // and no reference to what it borrows outlives a borrow of the store.
            borrowed: unsafe { std::mem::transmute::<Borrowed<'a>, Borrowed<'static>>(borrowed) },
            wasi,
            open_files: OpenFiles::new(bundle.clone()),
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
            progressed: true,
            progress_at: Duration::ZERO,
            memory: MemoryLimiter::new(limit, environment.limits.ceiling),
            fault: None,
        };
        let mut store = Store::new(engine::get(), host);
        store.limiter(|host| &mut host.memory);
        store.set_hostcall_fuel(one_call.min(limit as usize));
        store.set_max_component_handles(limits::HANDLES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            let place = store.data().records.place.as_ref();
            let count = place.map_or(0, |place| place.as_le_slice(&store)[0]);
            store.data_mut().tick(count)
        });
        let _ticking = engine::Ticking::start();
        let result = body(&mut store);
        let mut host = store.into_data();
        let result = result.map_err(|error| host.explain(&error, symbols));
        let hit_ceiling = host.memory.exceeded == Some(Exceeded::Ceiling);
        let Host { counters, emitted, log, wasi, .. } = host;
        (
            result,
            Usage { counters, emitted, log: log.into_text(), advice: wasi.advice(""), hit_ceiling },
        )
    }

    fn explain(&mut self, error: &wasmtime::Error, symbols: &Symbols) -> Fault {
        let title = self.borrowed.title;
        let mut fault = match (self.fault.take(), self.memory.exceeded) {
            (Some(fault), _) => fault,
            (None, Some(Exceeded::Limit)) => trap::memory(title, self.memory.limit),
            (None, Some(Exceeded::Ceiling)) => return Fault::records_too_large(),
            (None, None) => trap::classify(title, error, &mut self.log, self.memory.limit),
        };
        if title == Title::Query {
            trap::advise_on_query(&mut fault);
        } else if fault.kind.is_app_failure() {
            trap::add_backtrace(&mut fault, error, symbols);
            let advice = self.wasi.advice(fault.detail.as_deref().unwrap_or_default());
            fault.help.extend(advice.into_iter().map(String::from));
        }
        fault
    }

    pub fn title(&self) -> Title<'_> {
        self.borrowed.title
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
        Fault::new(kind, format!("{} {did}", self.borrowed.title))
    }

    /// Stops the app for what it `did`.
    pub fn blame(&mut self, kind: ErrorKind, did: &str) -> wasmtime::Error {
        self.stop(self.fault(kind, did))
    }

    /// Stops the app for a breach of the interface.
    pub fn protocol(&mut self, why: &str) -> wasmtime::Error {
        self.stop(trap::protocol(self.borrowed.title, why))
    }

    /// Checks what `run-map` or `run-reduce` returned.
    pub fn returned(&mut self, result: Result<(), String>) -> wasmtime::Result<()> {
        result.map_err(|text| self.stop(trap::returned(self.borrowed.title, &text)))?;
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
        plan::at_most(count, most, what).map_err(|why| self.stop(why.fault(self.borrowed.title)))
    }

    pub fn reject(&mut self, index: u32, reason: String) -> wasmtime::Result<()> {
        let fault = self.fault(ErrorKind::Input, "rejected the record").detail(reason);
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
        self.progressed = true;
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
    fn tick(&mut self, count: u32) -> wasmtime::Result<UpdateDeadline> {
        let Environment { meter, limits, .. } = self.borrowed.environment;
        meter.beat().map_err(|cancelled| self.stop(cancelled))?;
        let now = thread_cpu_time();
        meter.note_cpu(now);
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
