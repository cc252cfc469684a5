//! Once the app has said what it reads: fitting each input's files and options to that.

use super::filter::Scopes;
use super::find::tables::check_is_plain;
use super::inputs::{Input, Inputs, Planning};
use super::partition;
use super::private::concealed;
use crate::format::read::names::Names;
use crate::job::{Condition, Fault, Result, Source};
use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat;

/// The inputs that the app reads, each with the sources that read it.
type Read<'a> = BTreeMap<&'a str, Vec<&'a Source>>;

/// How sure it is that an input has a field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    /// An input without rows says nothing against a name.
    NoRows,
    /// The app asks for it, and later rows may have it.
    Asked,
    Has,
}

impl Inputs {
    /// `sources` are those of every step.
    pub fn settle(&mut self, sources: &[&Source], planning: Planning) -> Result<()> {
        let mut read = Read::new();
        for &source in sources {
            if let Some(name) = source.input().filter(|name| self.named.contains_key(*name)) {
                read.entry(name).or_default().push(source);
            }
        }
        for (&name, own) in &read {
            let is_whole = |source: &&Source| matches!(source, Source::Files(_));
            if !own.iter().all(is_whole) {
                self.for_records(name, planning)?;
            }
            if self.named[name].is_unpacked && own.iter().any(is_whole) {
                let what = "the app reads one input both as whole files and as the records in its archives, workbooks or Arrow files";
                return Err(Fault::usage(what).help(
                    "unpack the archives and name the folder, or give the files as two inputs",
                ));
            }
        }
        self.note_guesses(sources);
        self.share_filter(&read, planning)?;
        self.check_types(&read, planning)?;
        read.iter().try_for_each(|(&name, own)| {
            self.named.get_mut(name).expect("it is one of them").settle(own, planning)
        })
    }

    /// For a job of just the unnamed input, with no app: applies all of the job's `--where`.
    pub fn narrow_wholly(&mut self, planning: Planning) -> Result<()> {
        self.share_filter(&[("", Vec::new())].into(), planning)
    }

    /// Gives each condition of the job's `--where` to the input that it is for.
    fn share_filter(&mut self, read: &Read, planning: Planning) -> Result<()> {
        let Inputs { named, scopes, .. } = self;
        if let Some(name) = scopes.by_input.keys().find(|name| !read.contains_key(name.as_str())) {
            let name = Scopes::name_of(name);
            let what =
                format!("the --where is for `{name}`, but the app reads no input of that name");
            return Err(Fault::usage(what));
        }
        // The only input has had the whole filter from the start, and its tasks check the fields.
        if read.is_empty() || named.len() == 1 && !named.values().any(|it| it.options.in_catalog) {
            return Ok(());
        }
        let mut fits = BTreeMap::new();
        for (&name, sources) in read {
            let conditions = scopes.open.iter().chain(scopes.own(name));
            let fields = conditions.flat_map(|it| &it.fields).map(String::as_str).collect();
            fits.insert(name, named[name].fits(fields, sources, planning)?);
        }
        let fit = |name: &str, condition: &Condition| {
            let each = condition.fields.iter().map(|field| fits[name][field.as_str()]);
            each.min().unwrap_or(Fit::NoRows)
        };
        let mut given = Vec::new();
        for condition in &scopes.open {
            let best = read.keys().map(|name| fit(name, condition)).max().unwrap_or(Fit::No);
            let names = read.keys().copied().filter(|name| fit(name, condition) == best);
            match (best, &names.collect::<Vec<_>>()[..]) {
                (Fit::No, _) => return Err(unmatched(condition)),
                (Fit::Asked | Fit::Has, [a, b, ..]) => return Err(ambiguous(condition, [a, b])),
                (_, names) => given.extend(names.iter().map(|&name| (name, condition))),
            }
        }
        for (name, condition) in read.keys().flat_map(|&it| repeat(it).zip(scopes.own(it))) {
            if fit(name, condition) == Fit::No {
                let (name, fields) = (Scopes::name_of(name), condition.fields.join("`, `"));
                let what = format!("input `{name}` lacks the fields `{fields}` of the --where");
                return Err(Fault::usage(what));
            }
            given.push((name, condition));
        }
        named.values_mut().for_each(|input| input.options.filter.retain(|it| it.is_policy));
        for (name, condition) in given {
            let input = named.get_mut(name).expect("it is one of them");
            input.narrow(condition)?;
        }
        Ok(())
    }

    /// Refuses a `--type` whose field no input has.
    fn check_types(&self, read: &Read, planning: Planning) -> Result<()> {
        let mut is_known = BTreeMap::<&str, bool>::new();
        for (input, sources) in read.iter().map(|(&name, sources)| (&self.named[name], sources)) {
            let types = input.options.types.keys().filter(|_| !input.options.in_catalog);
            // A file is opened only for a field that neither the app nor the filter names.
            let asked = sources.iter().flat_map(|source| source.fields()).map(|it| &it.name);
            let used =
                Names::new(asked.chain(input.options.filter.iter().flat_map(|it| &it.fields)));
            let (known, others): (BTreeSet<_>, _) =
                types.map(String::as_str).partition(|field| used.has(field));
            is_known.extend(known.into_iter().zip(repeat(true)));
            for (field, fit) in input.fits(others, sources, planning)? {
                *is_known.entry(field).or_default() |= fit > Fit::No;
            }
        }
        match is_known.into_iter().find(|(_, is_known)| !is_known) {
            Some((field, _)) => {
                Err(Fault::usage(format!("--type names `{field}`, which is no input's field")))
            }
            None => Ok(()),
        }
    }
}

fn unmatched(condition: &Condition) -> Fault {
    let fields = condition.fields.join("`, `");
    Fault::usage(format!("no input has the fields `{fields}` of the --where"))
        .help("a condition applies to the input that has all the fields that it names")
}

fn ambiguous(condition: &Condition, inputs: [&str; 2]) -> Fault {
    let ([a, b], field) = (inputs.map(Scopes::name_of), &condition.fields[0]);
    let fields = condition.fields.join("`, `");
    Fault::usage(format!("both `{a}` and `{b}` have the fields `{fields}` of the --where")).help(
        format!(
            "put the input's name before each field, as in `{a}.{field}` or `{b}.{field}`; to \
             filter both, write the condition for each"
        ),
    )
}

impl Input {
    /// What concerns this input alone. `sources` are those that read it, and are not empty.
    pub fn settle(&mut self, sources: &[&Source], planning: Planning) -> Result<()> {
        if sources.iter().any(|source| !matches!(source, Source::Rows { .. })) {
            self.files.iter().try_for_each(check_is_plain)?;
        }
        match &self.options.policy {
            Some(policy) => self.check_sources(policy, sources, planning)?,
            None => self.check_against_schema(sources)?,
        }
        self.options.first.map_or(Ok(()), |count| self.keep_first(count, sources[0], planning))
    }

    /// Adds a `condition` of the job's, all of whose fields fit.
    fn narrow(&mut self, condition: &Condition) -> Result<()> {
        let spelled = |spell: for<'a> fn(&'a Input, &'a str) -> Option<&'a str>| {
            let fields = condition.fields.iter().map(|it| spell(self, it).map(String::from));
            Some(Condition { fields: fields.collect::<Option<_>>()?, ..condition.clone() })
        };
        match (spelled(Input::testable), spelled(Input::masked), &mut self.options.policy) {
            (Some(plain), ..) => self.options.filter.push(plain),
            (_, Some(masked), Some(policy)) => policy.after_masks.push(masked),
            _ => {
                return Err(Fault::usage(
                    "one term of the --where tests both a masked field and another",
                )
                .help("join the two by `and`, or test them in the app"));
            }
        }
        Ok(())
    }

    /// Whether it has each of `fields`, by its folders and its first file. A hidden field, or one
    /// with a hidden part, is one that it lacks.
    fn fits<'a>(
        &self,
        fields: BTreeSet<&'a str>,
        sources: &[&Source],
        planning: Planning,
    ) -> Result<BTreeMap<&'a str, Fit>> {
        let find = partition::finder(&self.options);
        let in_folder =
            |name: &str| self.files.iter().any(|it| find(&partition::of_file(it), name).is_some());
        let testable = |field| self.testable(field).or_else(|| self.masked(field));
        let shown = fields.iter().copied().filter_map(testable);
        let in_files: Vec<_> = shown.filter(|name| !in_folder(name)).collect();
        let has_rows =
            sources.is_empty() || sources.iter().any(|it| matches!(it, Source::Rows { .. }));
        let columns = match has_rows && !in_files.is_empty() {
            true => self.columns_if_there(&in_files, planning),
            false => Ok(Vec::new()),
        };
        let columns = columns.map_err(|fault| match &self.options.policy {
            Some(policy) => concealed(policy, fault, "file"),
            None => fault,
        })?;
        let names = Names::new(columns.iter().map(|it| &it.name)).read_with(&self.options);
        let asked = Names::new(sources.iter().flat_map(|it| it.fields()).map(|it| &it.name));
        let fit = |field| match testable(field) {
            Some(name) if !in_files.contains(&name) || names.has(name) => Fit::Has,
            Some(_) if has_rows && columns.is_empty() => Fit::NoRows,
            Some(name) if asked.exactly(name).is_some() => Fit::Asked,
            _ => Fit::No,
        };
        Ok(fields.iter().map(|&field| (field, fit(field))).collect())
    }

    /// A table's files may each lack a field, but its schema may not.
    fn check_against_schema(&self, sources: &[&Source]) -> Result<()> {
        let fields = sources.iter().flat_map(|source| source.fields()).map(|it| it.name.as_str());
        let mut fields = fields.chain(self.options.filter_fields());
        let Some(schema) = &self.schema else {
            // Among several tables a field may be missing, but must not be misspelled.
            let names = Names::new(&self.delta_names);
            let misspelled = fields.find(|name| names.has(name) && names.exactly(name).is_none());
            return misspelled.map_or(Ok(()), |name| Err(names.missing(name)));
        };
        let names = Names::new(schema.iter().map(|column| &column.name)).read_with(&self.options);
        let folders = self.files.first().map(partition::in_name).unwrap_or_default();
        let has = |name: &str| {
            let mut parents = name.match_indices('.').map(|(dot, _)| &name[..dot]);
            names.has(name)
                || parents.any(|it| names.has(it))
                || partition::exactly(&folders, name).is_some()
        };
        match fields.find(|name| !has(name)) {
            Some(name) => Err(names.missing(name)),
            None => Ok(()),
        }
    }
}
