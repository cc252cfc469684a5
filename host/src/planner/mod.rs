//! From a spec to a plan: loading the app, finding the files, and asking the app for its steps.
//! `mr run`, `--repeat`, `mr pipe` and `mr inspect` all plan through here.

mod describe;
mod facts;
mod load;
mod params;

pub use load::{load, load_announcing};

pub use describe::describe_input;

use crate::cache::KeptEvidence;
use crate::input::{self, Extent, Inputs, Planning};
use crate::job::{
    ColumnQuery, ErrorKind, Fault, Files, InputColumns, JobConfig, Manifest, Meter, Plan, Rejects,
    Result, Settings, Source, Spec,
};
use crate::sandbox::{App, ColumnLookup, Environment, on_app_stack};
use crate::storage::Storage;
use crate::task::Budget;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

pub struct Planner<'a> {
    pub spec: &'a Spec,
    pub app: &'a App,
    pub storage: &'a Arc<Storage>,
    /// Where standard input is copied.
    pub work: &'a Path,
    pub meter: &'a Meter,
}

impl Planner<'_> {
    pub fn describe(&self, not_given: &ColumnLookup) -> Result<Manifest> {
        let mut inputs = input::find(self.spec, self.storage, self.work)?;
        self.describe_with(&self.settings(&inputs), &mut inputs, not_given)
    }

    /// A script's top level runs here too, and may read side files and ask for columns.
    fn describe_with(
        &self,
        settings: &Settings,
        inputs: &mut Inputs,
        not_given: &ColumnLookup,
    ) -> Result<Manifest> {
        let (manifest, _) = self.ask(settings, inputs, not_given, |it| self.app.describe(it));
        manifest.map_err(|fault| self.during("describe", "in its top-level code", fault))
    }

    /// `not_given` answers an app that asks for the columns of an input that the spec lacks. Even
    /// if planning fails, `log` gets what the app printed: bounded, not yet escaped.
    pub fn plan(&self, not_given: &ColumnLookup, log: &mut String) -> Result<(JobConfig, Inputs)> {
        self.plan_on(input::find(self.spec, self.storage, self.work)?, not_given, log)
    }

    /// The same, on inputs that have been found already: a stream can be read only once.
    pub fn plan_on(
        &self,
        mut inputs: Inputs,
        not_given: &ColumnLookup,
        log: &mut String,
    ) -> Result<(JobConfig, Inputs)> {
        let Planner { spec, app, .. } = *self;
        input::check_flags(spec, &inputs)?;
        let mut settings = self.settings(&inputs);
        let manifest = self.describe_with(&settings, &mut inputs, not_given)?;
        settings.params = params::resolve(app.title(), &manifest, &spec.params)?;
        let ((plan, printed), settings) =
            self.ask(&settings, &mut inputs, not_given, |it| app.plan(it));
        *log = printed;
        let plan = plan.map_err(|fault| self.during("plan", "while it set up its job", fault))?;
        let sources = plan.steps.iter().flat_map(|step| &step.sources);
        let lines = sources.filter(|it| matches!(it, Source::Lines(_)));
        // For each input of lines, whether it is a data set, which takes no reading flag.
        let in_catalog: Vec<_> =
            lines.filter_map(Source::input).map(|it| spec.data_set_for(it).is_some()).collect();
        if spec.read.record_start.is_some() && !in_catalog.contains(&false) {
            let what = format!("--record-start joins lines, but {} reads none", app.title());
            return Err(match in_catalog.is_empty() {
                true => Fault::usage(what),
                false => Fault::usage(format!("{what} outside the catalog"))
                    .help("give the data set the key `record-start`"),
            });
        }
        let mut config = self.config(settings, plan);
        input::note_input_types(&mut config)?;
        Ok((config, inputs))
    }

    /// All but how each input is read, which `settle` adds.
    pub fn config(&self, settings: Settings, plan: Plan) -> JobConfig {
        let Planner { spec, app, .. } = *self;
        JobConfig {
            app_name: app.name().into(),
            app_digest: app.digest(),
            settings,
            plan,
            read: Default::default(),
            write: spec.write.clone(),
            to_stdout: spec.output.is_none(),
            limits: spec.limits,
            max_bad_records: spec.max_bad_records,
            max_bad_files: spec.max_bad_files,
            rejects: spec
                .rejects
                .as_ref()
                .map(|_| if spec.redact { Rejects::Redacted } else { Rejects::Whole }),
        }
    }

    /// Fits the inputs to what the plan reads of them, and tells `config` how each is read.
    pub fn settle(&self, config: &mut JobConfig, inputs: &mut Inputs) -> Result<()> {
        let sources: Vec<_> = config.plan.steps.iter().flat_map(|step| &step.sources).collect();
        let files = &self.files();
        for name in sources.iter().filter_map(|source| source.input()) {
            inputs.open_data_set(name, self.spec, self.storage, self.planning(files))?;
        }
        inputs.settle(&sources, self.planning(files))?;
        let options = inputs.named.iter().map(|(name, it)| (name.clone(), it.options.clone()));
        config.read = options.collect();
        Ok(())
    }

    /// What `paths` stand for, as the input "", beside the inputs of the spec.
    pub fn find(&self, paths: &[String]) -> Result<Inputs> {
        let inputs = [(String::new(), paths.into())].into();
        let spec = Spec { inputs, read: self.spec.read.clone(), ..Spec::default() };
        input::find(&spec, self.storage, self.work)
    }

    pub fn files(&self) -> Arc<dyn Files> {
        self.storage.clone()
    }

    pub fn planning<'a>(&'a self, files: &'a Arc<dyn Files>) -> Planning<'a> {
        Planning {
            files,
            max_bad_files: self.spec.max_bad_files,
            meter: self.meter,
            extent: Extent::Wide,
            store: None,
        }
    }

    /// How much of an input is read to answer `query`.
    fn extent(&self, query: &ColumnQuery) -> Extent {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        match self.spec.checks_all_rows {
            true => Extent::Whole { threads: self.spec.threads.unwrap_or_else(cores).max(1) },
            false if query.own_kinds && !self.spec.inputs_are_samples => Extent::Quick,
            false => Extent::Wide,
        }
    }

    /// All but the parameters and the columns. A script's clock starts with its job, in whole seconds.
    fn settings(&self, inputs: &Inputs) -> Settings {
        let seconds = Duration::from_secs(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        let now = self.spec.now.or(self.app.has_job_clock().then(|| UNIX_EPOCH + seconds));
        Settings { files: inputs.side_files.clone(), now, ..Settings::default() }
    }

    /// Makes one `call` into the app. The settings that it gives also hold the app's answers about
    /// columns, so that tasks can be given the same ones.
    fn ask<T: Send>(
        &self,
        settings: &Settings,
        inputs: &mut Inputs,
        not_given: &ColumnLookup,
        call: impl FnOnce(Environment) -> T + Send,
    ) -> (T, Settings) {
        let Planner { spec, app, meter, .. } = *self;
        let files = &self.files();
        let state = Mutex::new((settings.clone(), inputs));
        // A sample says nothing of its table's size, and `--reducers` asks for a shuffle.
        let must_shuffle = spec.inputs_are_samples || spec.reducers.is_some();
        let lookup = |query: &ColumnQuery| {
            let (answered, inputs) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(columns) = answered.columns_of(query) {
                return Ok(columns.clone());
            }
            let planning = self.planning(files);
            let opened = inputs.open_data_set(&query.input, spec, self.storage, planning);
            let input = opened.and_then(|()| inputs.for_records(&query.input, planning));
            let columns = input.and_then(|input| match input {
                Some(_) if query.if_small && must_shuffle => Ok(Vec::new()),
                Some(_) if query.stored && spec.inputs_are_samples => Ok(Vec::new()),
                Some(input) if query.stored => input.stored_types(&query.wanted, planning),
                Some(input) if query.if_small => input.kinds_if_small(query, planning),
                Some(input) if query.peeks => input.kinds(query, planning),
                Some(input) => {
                    let cache = spec.cache.as_deref().filter(|_| spec.checks_all_rows);
                    let kept =
                        cache.map(|it| KeptEvidence::open(it, self.storage.clone())).transpose()?;
                    let store = kept.as_ref().map(|it| it as _);
                    input.answer(query, Planning { extent: self.extent(query), store, ..planning })
                }
                None => not_given(query),
            });
            let columns = columns.or_else(|fault| match fault.kind {
                ErrorKind::Input | ErrorKind::Usage if query.peeks => Ok(Vec::new()),
                _ => Err(fault),
            })?;
            answered.tables.push(InputColumns { query: query.clone(), columns: columns.clone() });
            input::check_answers(app.name(), &answered.tables).map(|()| columns)
        };
        let (limits, columns) =
            (Budget::alone(spec.limits).guest(), Some(&lookup as &ColumnLookup));
        let facts = &facts::Facts { planner: self, state: &state, not_given };
        let result = on_app_stack(|| {
            call(Environment {
                settings,
                files: &**files,
                columns,
                facts: Some(facts),
                limits,
                meter,
            })
        });
        (result, state.into_inner().unwrap_or_else(PoisonError::into_inner).0)
    }

    /// Says where the app failed. A script's author knows nothing of exports.
    fn during(&self, export: &str, in_script: &str, mut fault: Fault) -> Fault {
        if fault.kind.is_app_failure() {
            fault.what += &match self.app {
                app if app.is_script() => format!(" {in_script}"),
                app if app.is_query() => " while it was planned".into(),
                _ => format!(" in `{export}`"),
            };
        }
        fault
    }
}

/// How the command line gives the input of this name.
pub fn argument(input: &str) -> String {
    if input.is_empty() { "INPUT...".into() } else { format!("--input {input}=PATH") }
}
