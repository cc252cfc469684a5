//! `--overwrite-partitions`: replacing some partitions of a table, each all at once.

use super::layout::{OutputLayout, marked_folders, written_in};
use super::{Part, hive, logged_tables, tree};
use crate::job::{During, Fault, Result, Written};
use crate::storage::{OUTPUT_MARKER, SUCCESS_FILE};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// Refuses a `table` whose parts lie in other folders or have another format than this job's
/// would, since no reader could take the two for one table.
pub fn check_same_layout(table: &Path, layouts: &[OutputLayout]) -> Result<()> {
    for layout in layouts {
        let root = table.join(&layout.root);
        logged_tables::check_only(&root)?;
        // Without the output's own folder, any part shows that another app wrote the table.
        let searched = if root.exists() { &root } else { table };
        let Some(part) = tree::parts_in(searched).next() else { continue };
        let fits =
            part.path().strip_prefix(&root).is_ok_and(|path| fits(layout, &path.to_string_lossy()));
        if !fits {
            let found = part.path().strip_prefix(table).unwrap_or(part.path());
            return Err(Fault::usage("the existing output has other folders or another format")
                .detail(format!("it holds {}", found.display()))
                .help("give the flags that wrote it, or replace all of it with --overwrite"));
        }
    }
    Ok(())
}

/// Whether `path`, from the output's own folder, is one that `layout` gives a part.
fn fits(layout: &OutputLayout, path: &str) -> bool {
    let mut names = path.split('/');
    let in_folders = layout.keys.iter().all(|(_, column)| {
        let mut start = String::new();
        hive::folder_name(&column.name, Some(b""), &mut start);
        names.next().is_some_and(|name| name.starts_with(&start))
    });
    let file = names.next().unwrap_or_default();
    let extensions = file.find('.').map_or("", |dot| &file[dot..]);
    in_folders && names.next().is_none() && extensions == layout.parts.extensions()
}

/// Moves each partition that `parts` are in from `staging` into `table`. While the table is a mix
/// of old and new partitions it has no `_SUCCESS`, and doing this again completes it.
pub fn replace_partitions(
    staging: &Path,
    table: &Path,
    spare: &Path,
    layouts: &[OutputLayout],
    parts: &[(String, &Part)],
) -> Result<()> {
    let partitions = parts.iter().filter_map(|(path, _)| Some(path.rsplit_once('/')?.0));
    let partitions: BTreeSet<_> = partitions.collect();
    check_same_layout(table, layouts)?;
    partitions.iter().try_for_each(|partition| check_replaceable(table, partition))?;
    let replace = || {
        for folder in marked_folders(layouts).collect::<Vec<_>>().into_iter().rev() {
            fs::create_dir_all(table.join(folder))?;
            let success = table.join(folder).join(SUCCESS_FILE);
            success.exists().then(|| fs::remove_file(success)).transpose()?;
        }
        marked_folders(layouts)
            .try_for_each(|it| mark(&table.join(it), written_in(it, layouts)))?;
        for partition in partitions {
            let (new, path) = (staging.join(partition), table.join(partition));
            if path.exists() {
                tree::remove_old(&tree::swap(&new, &path, spare)?);
            } else {
                fs::create_dir_all(path.parent().unwrap_or(table))?;
                fs::rename(new, path)?;
            }
        }
        tree::mark_whole(table, layouts)
    };
    replace().during(|| format!("replace the partitions of {}", table.display()))
}

/// Leaves in the marker of `folder` only what holds for its old parts and for the `new` ones.
fn mark(folder: &Path, new: Option<&Written>) -> std::io::Result<()> {
    let path = folder.join(OUTPUT_MARKER);
    let old = fs::read(&path).ok().and_then(|marker| Written::parse(&marker));
    let shared = match tree::parts_in(folder).next() {
        Some(_) => new.zip(old).map(|(new, old)| new.shared_with(&old)),
        None => new.cloned(),
    };
    fs::write(path, Written::marker(shared.as_ref()))
}

/// Refuses to follow a link, to delete what mr did not write, or to change what a log names.
fn check_replaceable(table: &Path, partition: &str) -> Result<()> {
    let path = table.join(partition);
    let mut folders = path.ancestors().take_while(|folder| *folder != table);
    folders.clone().try_for_each(logged_tables::check_only)?;
    let foreign = match folders.find(|it| it.symlink_metadata().is_ok_and(|it| !it.is_dir())) {
        Some(other) => Some(other.to_owned()),
        None if path.exists() => {
            let found =
                tree::first_foreign(&path).during(|| format!("read {}", table.display()))?;
            found.map(|inner| path.join(inner))
        }
        None => None,
    };
    foreign.map_or(Ok(()), |path| {
        Err(Fault::usage("--overwrite-partitions would replace something that mr did not write")
            .detail(path.strip_prefix(table).unwrap_or(&path).to_string_lossy())
            .help("move it away, and run the job again"))
    })
}
