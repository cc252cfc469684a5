//! All of wasmtime: compiling an app, and calling it within its limits.

mod bundle;
mod cache;
mod child;
mod child_main;
mod compile;
mod compiler_settings;
mod declared_programs;
mod declared_scans;
mod declared_types;
mod demangle;
mod engine;
mod filesystem;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod host;
mod imports;
mod limiter;
mod link;
mod log;
mod memory;
mod overhead;
mod plan;
mod prebuilt;
mod progress;
mod symbols;
mod trap;
mod wasi;
mod wasi_state;
mod wasi_types;

pub use crate::job::clip;
pub use bundle::{Wasm, add_file};
pub use cache::{make_private, private_folder as cache_folder};
pub use child_main::serve_if_child;
pub use host::{
    ColumnLookup, Demands, Environment, GuestLimits, InputFacts, Revision, TaskInput, TaskIo,
    TaskRole, Usage,
};
pub use trap::Title;

use crate::job::{Fault, Manifest, OutputFormat, Phase, Plan, Result, limits};
use bundle::Bundle;
use compile::Compiled;
use host::Host;
use link::link;
use plan::Refusal;
use std::path::Path;
use std::sync::Arc;
use symbols::Symbols;
use wasmtime::Store;
use wasmtime::component::Component;

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "engine" });
}

/// The stack of a thread that calls an app.
pub const STACK_BYTES: usize = 4 * limits::APP_STACK;

/// The file that tells the Python runtime which script to load.
pub const SCRIPT_ENTRY: &str = "etc/script";
/// The file from which the query runtime reads its query.
pub const QUERY_ENTRY: &str = "etc/query";

/// Runs `body` on a thread with room for an app's frames, which the caller's may lack.
pub fn on_app_stack<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, body);
        let ended = thread.expect("a thread for the app").join();
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A compiled app. Cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Linked>);

struct Linked {
    name: String,
    digest: blake3::Hash,
    component: Component,
    overhead: u64,
    symbols: Symbols,
    bundle: Bundle,
    pre: bindings::EnginePre<Host>,
    warning: Option<String>,
}

impl App {
    /// Compiles `wasm`, or takes it from the code cache. May block for many seconds. `helper` is
    /// the `mr` binary, to run as a child process in place of this program.
    pub fn load(name: &str, wasm: &Wasm, helper: Option<&Path>) -> Result<App> {
        App::load_announcing(name, wasm, helper, &|| {})
    }

    /// As `load`. If the code is not in the cache, `announce` is first called.
    pub fn load_announcing(
        name: &str,
        wasm: &Wasm,
        helper: Option<&Path>,
        announce: &dyn Fn(),
    ) -> Result<App> {
        // Scripts differ only in their files, so all share the compiled code of one runtime.
        let (code, bundle) = Bundle::split(wasm)
            .map_err(|why| Fault::usage(format!("`{name}` is not a valid component: {why}")))?;
        let mut hasher = blake3::Hasher::new();
        let code_digest = hasher.update(&code).finalize();
        let digest =
            hasher.update(&wasm.component[code.len()..]).update(&wasm.added_files).finalize();
        let program = helper.map(Path::to_owned).or_else(child_main::own_program);
        let Compiled { component, overhead, warning } =
            compile::component(name, &code, &code_digest, program.as_deref(), announce)?;
        let pre = link(&component).map_err(|error| link::refusal(name, &component, &error))?;
        let symbols = Symbols::new(code, program);
        Ok(App(Arc::new(Linked {
            name: name.into(),
            digest,
            component,
            overhead,
            symbols,
            bundle,
            pre,
            warning,
        })))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What went wrong in loading it, short of failing.
    pub fn warning(&self) -> Option<String> {
        self.0.warning.clone()
    }

    /// The BLAKE3 hash of the component, in hex.
    pub fn digest(&self) -> String {
        self.0.digest.to_hex().to_string()
    }

    /// Whether it is a script, packed with the runtime that loads it.
    pub fn is_script(&self) -> bool {
        self.0.bundle.find(SCRIPT_ENTRY).is_some()
    }

    /// Whether it is a query, packed with the query runtime.
    pub fn is_query(&self) -> bool {
        self.0.bundle.find(QUERY_ENTRY).is_some()
    }

    pub fn title(&self) -> Title<'_> {
        if self.is_query() { Title::Query } else { Title::App(self.name()) }
    }

    /// Whether its clock starts with its job, unless `--now` is given.
    pub fn has_job_clock(&self) -> bool {
        self.is_script() || self.is_query()
    }

    /// The interfaces that it imports.
    pub fn imports(&self) -> Vec<String> {
        let component = self.0.component.component_type();
        component.imports(engine::get()).map(|(name, _)| name.to_owned()).collect()
    }

    pub fn describe(&self, environment: Environment) -> Result<Manifest> {
        let manifest = self.call(environment, None, |app, store| app.call_describe(store)).0?;
        plan::manifest(manifest).map_err(|why| why.fault(self.title()))
    }

    /// The app's plan, checked, and what it printed. An error that it returns is a usage fault.
    /// `format` is the one that the user chose for the output.
    pub fn plan(
        &self,
        environment: Environment,
        format: Option<OutputFormat>,
    ) -> (Result<Plan>, String) {
        let emits_batches = self.imports().iter().any(|name| name == imports::BATCHES);
        let (plan, usage) = self.call(environment, None, |app, store| {
            let steps = app.call_plan(&mut *store)?;
            let host = store.data_mut();
            let (main, named) = (host.main_output.take(), std::mem::take(&mut host.named_outputs));
            let types = std::mem::take(&mut host.declared_types);
            let loops = std::mem::take(&mut host.loops);
            let programs = std::mem::take(&mut host.programs);
            let steps = steps.map_err(|text| trap::refused(self.title(), &text));
            Ok(steps.and_then(|steps| {
                plan::plan(steps)
                    .and_then(|plan| plan::with_outputs(plan, main, named))
                    .and_then(|plan| plan::with_loops(plan, loops))
                    .and_then(|plan| programs.apply(plan))
                    .and_then(|plan| {
                        types.apply(plan, format, emits_batches).map_err(Refusal::Rule)
                    })
                    .map_err(|why| why.fault(self.title()))
            }))
        });
        (plan.flatten(), usage.log)
    }

    /// Runs one map or reduce in a fresh instance, on this thread.
    pub fn run(&self, environment: Environment, task: TaskIo) -> (Result<()>, Usage) {
        let TaskIo { role, input, sides, output } = task;
        let TaskRole { id, source, .. } = role;
        self.call(environment, Some(TaskIo { role, input, sides, output }), |app, store| {
            let result = match id.phase {
                Phase::Map => app.call_run_map(&mut *store, id.step, source)?,
                Phase::Reduce => app.call_run_reduce(&mut *store, id.step)?,
            };
            store.data_mut().returned(result)
        })
    }

    /// A shuffled key as the app's author would write it, if the app can say.
    pub fn show_key(&self, environment: Environment, step: u32, key: &[u8]) -> Option<String> {
        let shown = self.call(environment, None, |app, store| app.call_show_key(store, step, key));
        shown.0.ok().map(|text| clip(&text, limits::PREVIEW_BYTES))
    }

    fn call<'a, T>(
        &'a self,
        environment: Environment<'a>,
        task: Option<TaskIo<'a>>,
        export: impl FnOnce(&bindings::Engine, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> (Result<T>, Usage) {
        Host::with_store(
            self.title(),
            &self.0.symbols,
            &self.0.bundle,
            environment,
            task,
            |store| {
                store.data_mut().memory.grow(self.0.overhead)?;
                export(&self.0.pre.instantiate(&mut *store)?, store)
            },
        )
    }
}
