//! From a data set to an input.

use super::guard::check_for_mask_keys;
use super::masks::maskers;
use crate::format::read::names::Names;
use crate::format::read::{format_by_name, is_compressed};
use crate::input::find::find_input;
use crate::input::find::names::fixed_length;
use crate::input::inputs::{Input, Inputs, KnownKeys, Planning};
use crate::input::partition::{self, FolderFilter};
use crate::input::private::{KeySearch, Named, conceal, log_for_owner, unknown_fields};
use crate::input::rows::folders_rule_out;
use crate::input::table::{Content, Table};
use crate::job::limits::WITHIN_BYTES;
use crate::job::{
    Condition, DataSet, ErrorKind, Fault, InputFile, Operand, Piece, Policy, ReadOptions, Result,
    SharedKeys, Spec, Test, Within,
};
use crate::storage::Storage;
use std::path::Path;
use std::sync::Arc;

impl Inputs {
    /// Adds the input `name`, if it is a data set that has not been opened yet. Until then, nothing
    /// of a data set is listed or read.
    pub fn open_data_set(
        &mut self,
        name: &str,
        spec: &Spec,
        storage: &Arc<Storage>,
        planning: Planning,
    ) -> Result<()> {
        let unopened = spec.data_set_for(name).filter(|_| !self.named.contains_key(name));
        let Some((set_name, set)) = unopened else { return Ok(()) };
        if set.read.first.is_some() && !spec.read.filter.is_empty() {
            let what = format!("a --where would change which are the `first` rows of `{set_name}`");
            return Err(Fault::usage(what));
        }
        let opener = Opener { name: set_name, set, spec, storage, planning };
        let mut input = opener.open(self, None)?;
        input.options.first = [set.read.first, spec.read.first].into_iter().flatten().min();
        self.named.insert(name.into(), input);
        Ok(())
    }
}

struct Opener<'a> {
    name: &'a str,
    set: &'a DataSet,
    spec: &'a Spec,
    storage: &'a Arc<Storage>,
    planning: Planning<'a>,
}

impl Opener<'_> {
    /// With `key`, it must have that field too.
    fn open(&self, inputs: &mut Inputs, key: Option<(&str, Option<u64>)>) -> Result<Input> {
        let mut options = ReadOptions { in_catalog: true, ..self.set.read.clone() };
        options.filter.iter_mut().for_each(|condition| condition.is_policy = true);
        let mut warnings = Vec::new();
        for within in &self.set.within {
            let known = self.keys(inputs, within)?;
            let test = Test::Within(Operand::Field(0), known.keys);
            options.filter.push(Condition {
                fields: vec![within.field.clone()],
                test,
                is_policy: true,
            });
            warnings.extend(known.warnings);
        }
        let mut input = self.find(inputs, &options)?;
        check_for_mask_keys(&self.spec.catalog, &input.files).map_err(|fault| self.named(fault))?;
        self.check_names(inputs, &input, key)?;
        let Some(mut policy) = self.set.policy(self.name) else {
            self.shorten_names(&mut input);
            return Ok(input);
        };
        policy.masks = maskers(self.set).map_err(|fault| self.named(fault))?;
        self.drop_others_partitions(&mut input)?;
        self.fit(&mut policy, &input);
        withhold_names(&mut input, &mut policy);
        input.options.policy = Some(policy);
        input.warnings.extend(warnings);
        Ok(input)
    }

    /// The keys that `within` lets through. No flag of the job narrows the data set that gives them.
    fn keys(&self, inputs: &mut Inputs, within: &Within) -> Result<KnownKeys> {
        if let Some(known) = inputs.keys.get(&within.target) {
            return Ok(known.clone());
        }
        let (name, set, field) = self.spec.catalog.target(within)?;
        let other = Opener { name, set, ..*self };
        let mut input = other.open(inputs, Some((field, within.line)))?;
        input
            .make_records(&mut inputs.copies, self.planning)
            .map_err(|fault| other.unreadable(fault))?;
        let room = self.spec.memory.map_or(WITHIN_BYTES, |all| WITHIN_BYTES.min(all / 2));
        let search = KeySearch {
            input: &input,
            field,
            planning: self.planning,
            max_bad_records: self.spec.max_bad_records,
            most_bytes: room.saturating_sub(inputs.key_bytes()),
        };
        let found = search.run().map_err(|mut fault| {
            if fault.kind == ErrorKind::Memory && fault.file.is_none() {
                // As a lack of memory, it would be blamed on the app.
                fault.kind = ErrorKind::Usage;
                return other.named(fault).help("the keys of `within` may take half of --memory");
            }
            fault = match &input.options.policy {
                Some(policy) => conceal(policy, fault, "file or row"),
                None => other.named(fault),
            };
            fault.help(format!(
                "its rows decide which of `{}` are shown, so no file is skipped",
                self.name
            ))
        })?;
        let mut warnings = input.warnings;
        warnings.extend(found.for_operator);
        warnings.extend((found.bad_rows > 0).then(|| {
            let count = found.bad_rows;
            format!("bad records of data set `{name}` were skipped, {count} in all, and with them any rows that are within them")
        }));
        let known =
            KnownKeys { keys: SharedKeys::new(found.keys), bytes_read: found.bytes_read, warnings };
        inputs.keys.insert(within.target.clone(), known.clone());
        Ok(known)
    }

    /// For a fault that tells nothing of the data.
    fn named(&self, mut fault: Fault) -> Fault {
        fault.what = format!("data set `{}`: {}", self.name, fault.what);
        if fault.file.is_some() { fault } else { self.spec.catalog.place(fault, self.set.line) }
    }

    fn find(&self, inputs: &mut Inputs, options: &ReadOptions) -> Result<Input> {
        let mut find = || {
            let mut input = find_input(self.spec, self.storage, inputs, &self.set.paths, options)?;
            // It is only ever read as rows, and the members of its archives need new names too.
            if self.set.is_restricted() {
                input.make_records(&mut inputs.copies, self.planning)?;
            }
            Ok(input)
        };
        find().map_err(|fault| self.unreadable(fault))
    }

    /// The files' paths are the host's own. For a restricted data set, so is all but a missing path.
    fn unreadable(&self, mut fault: Fault) -> Fault {
        log_for_owner(&fault, None);
        let is_of_path = fault.file.as_ref().is_some_and(|file| self.set.paths.contains(file));
        match self.set.policy(self.name) {
            Some(policy) if !is_of_path || fault.detail.is_some() || fault.line.is_some() => {
                fault = conceal(&policy, fault, "file")
            }
            _ => fault.what = format!("data set `{}`: {}", self.name, fault.what),
        }
        self.spec.catalog.place(fault, self.set.line)
    }

    fn check_names(
        &self,
        inputs: &mut Inputs,
        input: &Input,
        key: Option<(&str, Option<u64>)>,
    ) -> Result<()> {
        let (DataSet { hide, fields, masks, notes, field_lines, .. }, read) =
            (self.set, &input.options);
        let listed = hide.iter().chain(fields.iter().flatten()).chain(read.types.keys());
        let listed = listed.chain(masks.keys()).chain(notes.keys()).map(|it| Named::Listed(it));
        let tested = read.filter_fields().chain(key.map(|(field, _)| field));
        let names: Vec<_> = listed.chain(tested.map(Named::Tested)).collect();
        let search = |input: &Input, names: &[_]| {
            unknown_fields(input, names, self.planning).map_err(|fault| self.unreadable(fault))
        };
        let mut unknown = search(input, &names)?;
        // The folders that `where` has ruled out may have what this tenant's lack.
        if let Some(left) = unknown.as_ref().filter(|it| !it.is_empty() && !read.filter.is_empty())
        {
            let all =
                self.find(inputs, &ReadOptions { filter: Vec::new(), ..input.options.clone() })?;
            if all.files.len() > input.files.len() {
                unknown = search(&all, left)?;
            }
        }
        let Some(field) = unknown.iter().flatten().next().map(Named::name) else { return Ok(()) };
        if let Some((_, line)) = key.filter(|key| key.0 == field) {
            let what =
                format!("`within` names `{field:.100}`, but `{}` has no such field", self.name);
            return Err(self.spec.catalog.place(Fault::usage(what), line));
        }
        let what = format!("data set `{}` names `{field:.100}`, but has no such field", self.name);
        Err(self.spec.catalog.place(Fault::usage(what), field_lines.get(field).copied()))
    }

    /// Drops the files whose folders show that they are another's. They give no rows, but they
    /// would give their columns.
    fn drop_others_partitions(&self, input: &mut Input) -> Result<()> {
        let (options, mut kept) = (&input.options, Vec::new());
        let filter = FolderFilter::new(options, false);
        // A folder above the argument, or of a like name, counts only if the file lacks the field.
        let yields_to_folders = |file: &InputFile| {
            let table = Table::open(self.planning.files, &Piece::whole(file.clone()), &[], options);
            table.ok().flatten().is_some_and(|table| folders_rule_out(&table, file, options))
        };
        for file in std::mem::take(&mut input.files) {
            self.planning.meter.beat()?;
            let folders = partition::of_file(&file);
            let is_in_doubt = || {
                options.filter.iter().any(|it| filter.answer_loosely(it, &folders) == Some(false))
            };
            if !(filter.excludes(&file.folders) || is_in_doubt() && yields_to_folders(&file)) {
                kept.push(file);
            }
        }
        input.files = kept;
        input.number_files();
        Ok(())
    }

    /// Notes the format of the first file that can be read, and how it spells the listed fields.
    fn fit(&self, policy: &mut Policy, input: &Input) {
        let mut stored = input.files.iter().filter(|file| file.size > 0);
        let table = stored.find_map(|file| {
            let piece = Piece::whole(file.clone());
            Some((Table::open(self.planning.files, &piece, &[], &input.options).ok()??, file))
        });
        let Some((table, file)) = table else { return };
        policy.is_json = matches!(table.content, Content::Json(_));
        let columns = table.columns.iter().map(|column| &column.name);
        let all: Vec<_> = columns.chain(file.folders.iter().map(|folder| &folder.name)).collect();
        let names = Names::new(all.iter().copied());
        for field in policy.fields.iter_mut().flatten() {
            if let Ok(Some(index)) = names.find(field) {
                field.clone_from(all[index]);
            }
        }
    }

    /// Names each file by the data set, and its path from the argument down.
    fn shorten_names(&self, input: &mut Input) {
        let catalog = self.spec.catalog.file.as_ref().and_then(|it| std::path::absolute(it).ok());
        let folder = catalog.as_deref().and_then(Path::parent).and_then(Path::to_str);
        let paths = self.set.paths.iter().flat_map(|it| [it.as_str(), &it[..fixed_length(it)]]);
        let above: Vec<_> = paths.chain(folder).map(|it| it.trim_end_matches('/')).collect();
        for file in &mut input.files {
            let below = above.iter().filter_map(|it| file.name.strip_prefix(it)?.strip_prefix('/'));
            let own = below.min_by_key(|own| own.len()).or(file.name.rsplit('/').next());
            file.name = format!("{}/{}", self.name, own.unwrap_or_default());
        }
    }
}

/// A file's name may hold a hidden folder's value, or another tenant's name. From here on it is a
/// number, with the suffixes that say how it is stored.
fn withhold_names(input: &mut Input, policy: &mut Policy) {
    let mut names = blake3::Hasher::new();
    for file in &mut input.files {
        names.update(file.name.as_bytes()).update(b"\0");
        let is_known = |suffix: &&str| {
            let name = format!(".{suffix}");
            format_by_name(&name).is_some() || is_compressed(&format!("_{name}"))
        };
        let last = file.name.rsplit('/').next().unwrap_or_default();
        let suffixes = last.split_once('.').map_or("", |(_, suffixes)| suffixes).rsplit('.');
        let mut kept: Vec<_> = suffixes.take(2).take_while(is_known).collect();
        let number = file.index.to_string();
        kept.push(&number);
        kept.reverse();
        file.name = format!("{}/{}", policy.data_set, kept.join("."));
    }
    policy.names_digest = names.finalize().to_hex().to_string();
    for warning in input.warnings.drain(..) {
        log_for_owner(&Fault::input(warning), None);
    }
    input.warnings.extend(input.doubts.iter().map(|doubt| policy.file_warning(doubt)));
    for (index, fault) in input.bad_files.iter_mut().enumerate() {
        log_for_owner(fault, None);
        let name = format!("{}/archive-{index}", policy.data_set);
        *fault = conceal(policy, fault.clone(), "file").in_file(name);
    }
}
