//! One job's use of the cache. Every call blocks, and they come in the order of the job's events.

use super::content::Contents;
use super::entry::{CachedPairs, Entry};
use super::explain::Explainer;
use super::folder::Folder;
use super::in_parallel;
use super::keys::{Ingredients, PhaseKeys, audience};
use super::sections::Sections;
use crate::job::{
    AttemptId, During, FileLocations, InputFile, JobConfig, Meter, Monitor, Notice, Phase, Piece,
    Result, Spec, Task, TaskId, Work, limits,
};
use crate::output::OutputLayout;
use crate::scheduler::Reused;
use crate::shuffle::MapOutputs;
use crate::storage::Storage;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What the cache must know of its job.
pub struct CachedJob {
    pub spec: Arc<Spec>,
    pub config: Arc<JobConfig>,
    pub storage: Arc<Storage>,
    pub monitor: Arc<Monitor>,
    /// The folder of the parts that steps write.
    pub parts: PathBuf,
    /// Cancelled once the job has ended.
    pub meter: Arc<Meter>,
}

/// The tasks of one phase that are still to be done, each with the place for its files.
pub type Question = Vec<(Task, FileLocations)>;

/// As [`Scheduler::reuse`](crate::scheduler::Scheduler::reuse) takes them.
#[derive(Default)]
pub struct Found {
    pub hits: Vec<Reused>,
    pub lost: Vec<TaskId>,
}

pub struct Cache {
    job: CachedJob,
    folder: Folder,
    audience: blake3::Hash,
    outputs: MapOutputs,
    layouts: Vec<OutputLayout>,
    contents: Contents,
    explainer: Explainer,
    /// The running step's tasks that have a key.
    keyed: HashMap<TaskId, (Task, Ingredients)>,
    sections: Option<Sections>,
    /// Its maps that were found, each with the attempt that stands for it.
    found_maps: Vec<(TaskId, AttemptId, CachedPairs)>,
    /// What this job may still add. More would only evict what it has just added.
    room: u64,
    has_missed: bool,
}

impl Cache {
    pub fn open(path: &Path, job: CachedJob) -> Result<Cache> {
        let (folder, audience) = (Folder::open(path)?, audience(&job.spec));
        Ok(Cache {
            outputs: MapOutputs::new(folder.own().into(), limits::GIB),
            folder,
            audience,
            layouts: OutputLayout::all(&job.config)?,
            contents: Contents::new(job.storage.clone()),
            explainer: Explainer::new(&job.config.app_name, audience),
            keyed: HashMap::new(),
            sections: None,
            found_maps: Vec::new(),
            room: job.spec.cache_size.unwrap_or(limits::CACHE_BYTES),
            has_missed: false,
            job,
        })
    }

    /// For the steps that are still to come.
    pub fn revise(&mut self, config: Arc<JobConfig>) {
        self.layouts = OutputLayout::all(&config).expect("the revision was checked");
        self.job.config = config;
    }

    /// Where workers must write their map outputs, and find those that come from here.
    pub fn map_folder(&self) -> &Path {
        self.folder.own()
    }

    /// `asked` is not empty. A step that shuffles asks about all its maps, and later about reduces.
    pub fn find(&mut self, asked: Question) -> Result<Found> {
        let (first, count) = (asked[0].0.clone(), asked.len());
        let mut received = None;
        match first.work {
            Work::Map { reducers, .. } => self.begin_step(first.id.step, count, reducers)?,
            Work::Reduce(_) => received = self.sections.as_ref().and_then(Sections::received),
        }
        let config = self.job.config.clone();
        let files =
            asked.iter().flat_map(|(task, _)| pieces(task)).chain(shared_files(&config, &first));
        self.contents.learn(files, &self.folder, &self.job.meter);
        let keys = PhaseKeys::new(&config, self.audience, &self.contents, &first);
        let looked_up = in_parallel(asked, |(task, files)| {
            let received = received.as_ref().map(|all| all[task.id.index as usize % all.len()]);
            let ingredients = keys.as_ref().and_then(|keys| keys.of(&task, received));
            let hit = ingredients.as_ref().and_then(|it| self.restore(it, task.id, &files));
            (task, ingredients, hit)
        });
        let missed = looked_up.iter().filter(|(.., hit)| hit.is_none());
        let missed: Vec<_> =
            missed.map(|(task, ingredients, _)| (task, ingredients.as_ref())).collect();
        let lost = self.note_misses(first.id.phase, &missed);
        let mut hits = Vec::new();
        for (task, ingredients, hit) in looked_up {
            let Some(ingredients) = ingredients else { continue };
            if let Some((entry, pairs)) = hit {
                self.explainer.note(&task, &ingredients, entry.done.depends_on);
                hits.push(self.reused(&task, entry, pairs));
            }
            self.keyed.insert(task.id, (task, ingredients));
        }
        Ok(Found { hits, lost })
    }

    fn begin_step(&mut self, step: u32, maps: usize, reducers: u32) -> Result<()> {
        self.keyed.clear();
        self.contents.forget_parts(&self.job.parts);
        self.found_maps.drain(..).for_each(|(_, attempt, _)| self.outputs.remove(attempt));
        let shuffle = self.job.config.plan.step(step).shuffle;
        let sections =
            shuffle.map(|it| Sections::new(self.folder.own(), maps, reducers, it.total_order));
        self.sections = sections.transpose().during(|| "write to the cache")?;
        Ok(())
    }

    fn restore(
        &self,
        ingredients: &Ingredients,
        task: TaskId,
        files: &FileLocations,
    ) -> Option<(Entry, Option<CachedPairs>)> {
        self.job.meter.beat().ok()?;
        let (entry, folder) = ingredients
            .keys()
            .find_map(|key| Some((self.folder.read::<Entry>(&key)?, self.folder.path(&key))))?;
        let pairs = entry.pairs_in(&folder);
        Some((entry.restore(&folder, task, (files, &self.layouts), &self.job.storage)?, pairs))
    }

    fn reused(
        &mut self,
        &Task { id: task, attempt, .. }: &Task,
        entry: Entry,
        pairs: Option<CachedPairs>,
    ) -> Reused {
        if let (Some(sections), Some((_, hashes)), Some(pairs)) =
            (&mut self.sections, &entry.pairs, pairs)
        {
            sections.add(task.index, hashes);
            self.found_maps.push((task, attempt, pairs));
        }
        Reused { task, attempt, first_win: entry.first_win, done: entry.done, log: entry.log }
    }

    /// A reduce that has to run needs the pairs of the maps that were found. Gives those that are lost.
    fn note_misses(
        &mut self,
        phase: Phase,
        missed: &[(&Task, Option<&Ingredients>)],
    ) -> Vec<TaskId> {
        self.has_missed |= !missed.is_empty();
        if self.job.spec.cache_explain && !missed.is_empty() {
            let lines = self.explainer.explain(missed, &self.folder);
            lines.into_iter().for_each(|line| self.job.monitor.post(Notice::Info(line)));
        }
        if phase == Phase::Map || missed.is_empty() {
            return Vec::new();
        }
        let maps = self.found_maps.iter().collect();
        let lost = in_parallel(maps, |(task, attempt, pairs)| {
            (!pairs.restore(&self.outputs.path(*attempt))).then_some(*task)
        });
        lost.into_iter().flatten().collect()
    }

    /// Keeps the result of an attempt that has won, if it can.
    pub fn add(
        &mut self,
        Reused { task, attempt, first_win, done, log }: Reused,
        files: &FileLocations,
    ) {
        let mut entry = Entry { first_win, done, log, pairs: None };
        if let (Phase::Map, Some(sections)) = (task.phase, &mut self.sections) {
            // Its worker may have been lost since, and then it runs again.
            let Ok(hashes) = sections.hash(&self.outputs, attempt) else { return };
            sections.add(task.index, &hashes);
            entry.pairs = Some((0, hashes.into()));
        }
        let Some((task, ingredients)) = self.keyed.get(&task) else { return };
        if let Work::Map { split, .. } = &task.work {
            // Where its first row starts follows from all the bytes before that.
            let starts_later = |piece: &Piece| first_win.from > Some(piece.hashed_end());
            entry.done.depends_on.whole_file |= split.pieces.iter().any(starts_later);
        }
        let depends_on = entry.done.depends_on;
        self.explainer.note(task, ingredients, depends_on);
        let mut read = pieces(task).chain(self.job.config.settings.files.values());
        // A key covers only a partner that the plan names.
        let has_unknown_partner = depends_on.partner && self.job.config.plan.partner.is_none();
        if depends_on.timing
            || has_unknown_partner
            || !read.all(|file| self.contents.still_holds(file, &self.folder, &self.job.meter))
        {
            return;
        }
        let pairs = self.outputs.path(attempt);
        let size = entry.done.files.iter().map(|file| file.size).sum::<u64>()
            + pairs.metadata().map_or(0, |it| it.len());
        let Some(room) = self.room.checked_sub(size) else {
            return self
                .warn("this job's results do not all fit in the cache; raise --cache-size".into());
        };
        self.room = room;
        match self
            .folder
            .publish(&ingredients.key(depends_on), |folder| entry.fill(folder, files, &pairs))
        {
            // The job has already removed a file that it had no more use for.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => self.warn(format!("some results are not in the cache: {}", error.kind())),
            Ok(()) => {}
        }
    }

    pub fn close(mut self) {
        let has_news = self.contents.remember(&self.folder);
        if self.has_missed {
            self.explainer.save(&self.folder);
        }
        if has_news || self.has_missed || self.job.spec.cache_size.is_some() {
            self.folder.evict(self.job.spec.cache_size.unwrap_or(limits::CACHE_BYTES));
        }
    }

    fn warn(&self, warning: String) {
        self.job.monitor.post(Notice::Warning(warning));
    }
}

fn pieces(task: &Task) -> impl Iterator<Item = &InputFile> {
    let pieces = if let Work::Map { split, .. } = &task.work { &split.pieces[..] } else { &[] };
    pieces.iter().map(|piece| &piece.file)
}

/// What every task of the phase may read.
fn shared_files<'a>(config: &'a JobConfig, task: &'a Task) -> impl Iterator<Item = &'a InputFile> {
    config.settings.files.values().chain(task.sides.values().flatten())
}
