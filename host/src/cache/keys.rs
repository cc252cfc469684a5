//! A task's key: a hash of all that it can see. It is BLAKE3, since an app could forge a faster one.

use super::content::Contents;
use crate::job::{
    DataSet, Dependencies, InputFile, JobConfig, Piece, Policy, ReadOptions, Spec, Split, Task,
    Within, Work,
};
use crate::storage::parse_s3;
use blake3::{Hash, Hasher};
use serde::Serialize;

/// What it means if each of a task's [`Ingredients::always`] differs from the last run's.
pub const CHANGES: [&str; 9] = [
    "mr itself has changed",
    "the app has changed",
    "a --param has changed",
    "a --file has changed",
    "the plan, or the fields of an input, have changed",
    "a flag or the catalog has changed",
    "the number of reducers has changed",
    "a step that it reads whole has changed",
    "its input has changed",
];

pub struct Ingredients {
    pub always: [Hash; CHANGES.len()],
    /// Each counts only for a task that [depends](Dependencies) on it.
    pub wall_clock: Hash,
    pub file_index: Hash,
    pub whole_file: Hash,
}

impl Ingredients {
    pub fn key(&self, depends_on: Dependencies) -> Hash {
        let Dependencies { wall_clock, file_index, whole_file, .. } = depends_on;
        let mut key = Hasher::new();
        self.always.iter().for_each(|hash| _ = key.update(hash.as_bytes()));
        for (counts, hash) in [
            (wall_clock, self.wall_clock),
            (file_index, self.file_index),
            (whole_file, self.whole_file),
        ] {
            key.update(if counts { hash.as_bytes() } else { &[0; blake3::OUT_LEN] });
        }
        key.finalize()
    }

    /// Every key that the task's result may be under, the likeliest first.
    pub fn keys(&self) -> impl Iterator<Item = Hash> {
        (0..8).map(|bits| {
            let [wall_clock, file_index, whole_file] = [1, 2, 4].map(|bit| bits & bit != 0);
            self.key(Dependencies { wall_clock, file_index, whole_file, ..Default::default() })
        })
    }
}

/// Stands for whoever may learn that a result was in the cache. Jobs with different audiences share
/// nothing: a hit on a reduce, or on any later step, would tell one tenant that another had the same
/// pairs, and a hit on a table that both may read would confirm a guess at the other's script.
pub fn audience(spec: &Spec) -> Hash {
    let terms = |set: &DataSet| DataSet {
        paths: set.paths.iter().map(|path| absolute(path)).collect(),
        about: String::new(),
        notes: Default::default(),
        within: set.within.iter().map(|it| Within { line: None, ..it.clone() }).collect(),
        line: None,
        field_lines: Default::default(),
        ..set.clone()
    };
    let sets: Vec<_> = spec.catalog.data_sets.iter().map(|(name, it)| (name, terms(it))).collect();
    // The command line can choose a tenant's share too, by a path, a data set or a `--where`.
    let chosen = (spec.for_author || !sets.is_empty()).then(|| {
        let paths = |paths: &Vec<String>| Vec::from_iter(paths.iter().map(|it| absolute(it)));
        let inputs = Vec::from_iter(spec.inputs.iter().map(|(name, it)| (name, paths(it))));
        (inputs, &spec.read.filter)
    });
    hash(&format!("{sets:?} {chosen:?}"))
}

fn absolute(path: &str) -> String {
    let whole = std::path::absolute(path).ok().filter(|_| parse_s3(path).is_none());
    whole.map_or(path.into(), |whole| whole.to_string_lossy().into_owned())
}

/// The ingredients that the tasks of one phase share.
pub struct PhaseKeys<'a> {
    config: &'a JobConfig,
    contents: &'a Contents,
    first: [Hash; 5],
    /// For each source; for a reduce, just one.
    flags: Vec<Hash>,
    sides: Hash,
}

impl<'a> PhaseKeys<'a> {
    /// `task` is any of the phase's. `None` if a side file or a side could not be hashed.
    pub fn new(
        config: &'a JobConfig,
        audience: Hash,
        contents: &'a Contents,
        task: &Task,
    ) -> Option<Self> {
        // Naming every field makes whoever adds one decide whether it is part of the key.
        let JobConfig {
            app_name,
            app_digest,
            settings,
            plan,
            read: _,
            write,
            to_stdout,
            limits,
            max_bad_records,
            max_bad_files,
            rejects,
        } = config;
        let crate::job::Settings { params, files, tables, now: _ } = settings;
        let whole = |file: &InputFile| Some(*contents.hash(file, file.size)?.as_bytes());
        let files = files.iter().map(|(name, file)| Some((name, whole(file)?)));
        let sides = task.sides.iter().map(|(step, parts)| {
            Some((step, parts.iter().map(whole).collect::<Option<Vec<_>>>()?))
        });
        let step = plan.step(task.id.step);
        let first = [
            hash(&env!("MR_SOURCE_HASH")),
            hash(&(audience.as_bytes(), app_name, app_digest, &plan.partner)),
            hash(params),
            hash(&files.collect::<Option<Vec<_>>>()?),
            match step.has_blocks() {
                // Its program holds all that the plan means for these tasks. But a partner may call
                // the app, which can ask about the tables.
                true => {
                    let tables = step.is_partners().then_some(tables);
                    hash(&(step, tables, &plan.outputs, task.id.step_id(), task.id.phase))
                }
                false => hash(&(plan, tables, task.id.step_id(), task.id.phase)),
            },
        ];
        let writes = plan.writes_main_output(task.id) || plan.outputs.len() > 1;
        let shared =
            (writes.then_some((write, to_stdout)), limits, max_bad_records, max_bad_files, rejects);
        let sources = plan.step(task.id.step).sources.iter();
        let flags = match task.work {
            Work::Map { .. } => {
                sources.map(|it| hash(&(shared, for_any_files(config.read_options(it))))).collect()
            }
            Work::Reduce(_) => vec![hash(&shared)],
        };
        Some(PhaseKeys {
            config,
            contents,
            first,
            flags,
            sides: hash(&sides.collect::<Option<Vec<_>>>()?),
        })
    }

    /// `received` stands for the pairs of a reduce. `None` if the task's input could not be hashed.
    pub fn of(&self, task: &Task, received: Option<Hash>) -> Option<Ingredients> {
        let config = self.config;
        let (source, reducers, pieces, input) = match &task.work {
            Work::Map { source, split, reducers } => {
                (*source, *reducers, &split.pieces[..], self.split(task, *source, split)?)
            }
            Work::Reduce(partition) => (0, 0, &[][..], hash(&(partition, received?.as_bytes()))),
        };
        // The first task gives each named output a part, even if that has no rows.
        let is_first = task.id.index == 0 && config.plan.outputs.len() > 1;
        let input = hash(&(task.seed, is_first, input.as_bytes()));
        let whole =
            |piece: &Piece| Some(*self.contents.hash(&piece.file, piece.file.size)?.as_bytes());
        let [engine, app, params, files, plan] = self.first;
        Some(Ingredients {
            always: [
                engine,
                app,
                params,
                files,
                plan,
                self.flags[source as usize],
                hash(&reducers),
                self.sides,
                input,
            ],
            wall_clock: hash(&config.settings.now),
            file_index: hash(&Vec::from_iter(pieces.iter().map(|piece| piece.file.index))),
            whole_file: hash(&pieces.iter().map(whole).collect::<Option<Vec<_>>>()?),
        })
    }

    fn split(&self, task: &Task, source: u32, split: &'a Split) -> Option<Hash> {
        let options =
            self.config.read_options(&self.config.plan.step(task.id.step).sources[source as usize]);
        let piece = |piece: &'a Piece| {
            let Piece { file, start, end } = piece;
            let content = *self.contents.hash(file, piece.hashed_end())?.as_bytes();
            Some((
                &file.name,
                &file.folders,
                file.written_csv,
                &file.in_table,
                start,
                end,
                options.last_id(file.index),
                content,
            ))
        };
        Some(hash(&(
            source,
            split.guesses,
            split.pieces.iter().map(piece).collect::<Option<Vec<_>>>()?,
        )))
    }
}

/// `options`, less what follows from the input's other files and matters to no task of its own.
fn for_any_files(options: &ReadOptions) -> ReadOptions {
    let policy = options.policy.clone().map(|it| Policy { names_digest: String::new(), ..it });
    ReadOptions { last_record: None, policy, ..options.clone() }
}

pub fn hash(value: &impl Serialize) -> Hash {
    blake3::hash(&rmp_serde::to_vec_named(value).expect("plain data"))
}
