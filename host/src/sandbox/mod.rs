//! All of wasmtime: compiling an app, and calling it within its limits.

mod bundle;
mod cache;
mod caller;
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
mod load;
mod log;
mod memory;
mod modules;
mod operations;
mod overhead;
mod partner;
mod plan;
mod prebuilt;
mod progress;
mod symbols;
mod trap;
mod wasi;
mod wasi_state;
mod wasi_types;

pub use crate::job::clip;
pub use bundle::{PARTNER_FILE, Wasm, add_file};
pub use cache::{make_private, private_folder as cache_folder};
pub use caller::{
    ColumnLookup, Demands, Environment, GuestLimits, InputFacts, Revision, TaskInput, TaskIo,
    TaskRole, Usage,
};
pub use child_main::serve_if_child;
pub use partner::PartnerSource;
pub use trap::Title;

use crate::job::{Manifest, Meter, Phase, Plan, Result, Step, limits};
use bytes::Bytes;
use host::{Components, Host, Linked, Loadable};
use load::Loaded;
use partner::Partner;
use plan::Refusal;
use std::path::Path;
use std::sync::Arc;
use wasmtime::Store;

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "engine" });
}

/// The stack of a thread that calls an app, and through that its partner.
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
pub struct App(Arc<Parts>);

struct Parts {
    name: String,
    own: Loaded,
    partner: Partner,
}

impl App {
    /// Compiles `wasm`, or takes it from the code cache. May block for many seconds, before which
    /// `announce` is called. `helper` is the `mr` binary, to run as a child process in place of this
    /// program.
    pub fn load(
        name: &str,
        wasm: &Wasm,
        partner: Option<PartnerSource>,
        helper: Option<&Path>,
        announce: &dyn Fn(),
    ) -> Result<App> {
        let own = load::load(name, wasm, helper, announce)?;
        let none = trap::protocol(Title::App(name), "it called a partner, and has none");
        let source = partner.unwrap_or_else(|| PartnerSource::new(move || Err(none.clone())));
        let partner = Partner::new(format!("{name} (partner)"), source, helper.map(Path::to_owned));
        Ok(App(Arc::new(Parts { name: name.into(), own, partner })))
    }

    /// The digest and the bytes of its partner, which this loads if nothing has yet.
    pub fn partner(&self, meter: &Meter) -> Result<(&str, &Bytes)> {
        self.0.partner.get(meter).map(|(loaded, bytes)| (&*loaded.digest, bytes))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What went wrong in loading it, short of failing.
    pub fn warning(&self) -> Option<String> {
        self.0.own.warning.clone()
    }

    /// The BLAKE3 hash of the component without its partner, in hex.
    pub fn digest(&self) -> String {
        self.0.own.digest.clone()
    }

    /// Whether it is a script, packed with the runtime that loads it.
    pub fn is_script(&self) -> bool {
        self.0.own.linked.bundle.find(SCRIPT_ENTRY).is_some()
    }

    /// Whether it is a query, packed with the query runtime.
    pub fn is_query(&self) -> bool {
        self.0.own.linked.bundle.find(QUERY_ENTRY).is_some()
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
        imports_of(&self.0.own.linked)
    }

    pub fn describe(&self, environment: Environment) -> Result<Manifest> {
        let manifest = self.ask(environment, |app, store| app.call_describe(store)).0?;
        plan::manifest(manifest).map_err(|why| why.fault(self.title()))
    }

    /// The app's plan, checked, and what it printed. An error that it returns is a usage fault.
    pub fn plan(&self, environment: Environment) -> (Result<Plan>, String) {
        let demands = environment.facts.map(InputFacts::demands).unwrap_or_default();
        let (plan, usage) = self.ask(environment, |app, store| {
            let steps = app.call_plan(&mut *store)?;
            let host = store.data_mut();
            let steps = steps.map_err(|text| host.stop(trap::refused(self.title(), &text)))?;
            let partner = host.has_called_other().then(|| self.0.partner.get(environment.meter));
            let partner = partner.transpose().map_err(|fault| host.stop(fault))?.map(|it| &it.0);
            let mut both = partner.into_iter().chain([&self.0.own]);
            let emits_batches =
                both.any(|it| imports_of(&it.linked).iter().any(|name| name == imports::BATCHES));
            let (main, named) = (host.main_output.take(), std::mem::take(&mut host.named_outputs));
            let types = std::mem::take(&mut host.declared_types);
            let plan = plan::plan(steps)
                .and_then(|plan| plan::with_outputs(plan, main, named))
                .and_then(|plan| plan::with_loops(plan, std::mem::take(&mut host.loops)))
                .and_then(|plan| host.programs.apply(plan, demands))
                .map(|plan| host.operations.apply(plan))
                .and_then(|plan| {
                    types.apply(plan, demands.output_format, emits_batches).map_err(Refusal::Rule)
                })
                .map_err(|why| host.stop(why.fault(self.title())))?;
            Ok(Plan { partner: partner.map(|it| it.digest.clone()), ..plan })
        });
        (plan, usage.log)
    }

    /// Calls `describe` or `plan`. If it fails on a way that a cautious plan need not take, the fault
    /// says so.
    fn ask<T>(
        &self,
        environment: Environment,
        export: impl Fn(&bindings::Engine, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> (Result<T>, Usage) {
        let mut has_tried = false;
        let (mut result, usage) = self.call(false, environment, None, |app, store| {
            let result = export(app, store);
            has_tried = store.data().has_called_other() || store.data().programs.has_tentative;
            result
        });
        if let (Err(fault), true) = (&mut result, has_tried) {
            fault.ask_for_caution();
        }
        (result, usage)
    }

    /// Runs one map or reduce in a fresh instance, on this thread.
    pub fn run(&self, environment: Environment, task: TaskIo) -> (Result<()>, Usage) {
        let TaskIo { role, input, sides, output } = task;
        let TaskRole { id, source, .. } = role;
        let task = Some(TaskIo { role, input, sides, output });
        self.call(role.step.is_partners(), environment, task, |app, store| {
            let result = match id.phase {
                Phase::Map => app.call_run_map(&mut *store, id.step, source)?,
                Phase::Reduce => app.call_run_reduce(&mut *store, id.step)?,
            };
            store.data_mut().returned(result)
        })
    }

    /// A shuffled key as the app's author would write it, if the app can say.
    pub fn show_key(
        &self,
        environment: Environment,
        (number, step): (u32, &Step),
        key: &[u8],
    ) -> Option<String> {
        let shown = self.call(step.is_partners(), environment, None, |app, store| {
            app.call_show_key(store, number, key)
        });
        shown.0.ok().map(|text| clip(&text, limits::PREVIEW_BYTES))
    }

    /// Calls an export of a fresh instance: of the partner if `of_partner`, or else of the app.
    fn call<'a, T>(
        &'a self,
        of_partner: bool,
        environment: Environment<'a>,
        task: Option<TaskIo<'a>>,
        mut export: impl FnMut(&bindings::Engine, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> (Result<T>, Usage) {
        let Parts { own: Loaded { linked: own, .. }, partner, .. } = &*self.0;
        let (first, other): (_, &dyn Loadable) = match of_partner {
            true => (partner.load(environment.meter), own),
            false => (Ok(own), partner),
        };
        let first = match first {
            Ok(first) => first,
            Err(fault) => return (Err(fault), Usage::default()),
        };
        let components =
            Components { title: self.title(), first, other, first_is_partner: of_partner };
        Host::with_store(components, environment, task, |pre, store| {
            export(&pre.instantiate(&mut *store)?, store)
        })
    }
}

fn imports_of(linked: &Linked) -> Vec<String> {
    let component = linked.component.component_type();
    component.imports(engine::get()).map(|(name, _)| name.to_owned()).collect()
}
