//! From a data set to an input.

use crate::format::read::names::Names;
use crate::format::read::{format_by_name, is_compressed};
use crate::input::find::find_input;
use crate::input::find::names::fixed_length;
use crate::input::inputs::{Input, Inputs, Planning};
use crate::input::partition::{self, FolderFilter};
use crate::input::private::{Named, conceal, log_for_owner, unknown_fields};
use crate::input::rows::folders_rule_out;
use crate::input::table::{Content, Table};
use crate::job::{DataSet, Fault, InputFile, Piece, Policy, ReadOptions, Result, Spec};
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
        let mut input = opener.open(self)?;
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
    fn open(&self, inputs: &mut Inputs) -> Result<Input> {
        let mut options = ReadOptions { in_catalog: true, ..self.set.read.clone() };
        options.filter.iter_mut().for_each(|condition| condition.is_policy = true);
        let mut input = self.find(inputs, &options)?;
        let Some(mut policy) = self.set.policy(self.name) else {
            self.check_names(inputs, &input)?;
            self.shorten_names(&mut input);
            return Ok(input);
        };
        self.check_names(inputs, &input)?;
        self.drop_others_partitions(&mut input)?;
        self.fit(&mut policy, &input);
        withhold_names(&mut input, &mut policy);
        input.options.policy = Some(policy);
        Ok(input)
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

    fn check_names(&self, inputs: &mut Inputs, input: &Input) -> Result<()> {
        let DataSet { read, hide, fields, field_lines, .. } = self.set;
        let listed = hide.iter().chain(fields.iter().flatten()).chain(read.types.keys());
        let listed = listed.map(|it| Named::Listed(it));
        let names: Vec<_> = listed.chain(read.filter_fields().map(Named::Tested)).collect();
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
