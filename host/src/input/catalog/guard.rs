//! Refusing flags that would get around a catalog.

use crate::input::find::names::expand_braces;
use crate::input::inputs::Inputs;
use crate::job::{Catalog, DataSet, Fault, InputFile, Location, ReadOptions, Result, Spec};
use crate::storage;
use std::path::{Path, PathBuf};

/// The real paths of a catalog's file and keys, and of the files and folders that its data sets name.
pub fn catalog_paths(catalog: &Catalog) -> Vec<PathBuf> {
    real_paths(catalog, catalog.data_sets.values())
}

fn real_paths<'a>(catalog: &Catalog, sets: impl Iterator<Item = &'a DataSet>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = catalog.file.iter().chain(mask_keys(catalog)).cloned().collect();
    for argument in sets.flat_map(|set| &set.paths) {
        paths.push(argument.into());
        let patterns = expand_braces(argument).unwrap_or_default();
        paths.extend(patterns.iter().flat_map(|it| glob::glob(it)).flatten().flatten());
    }
    paths.iter().filter_map(|path| path.canonicalize().ok()).collect()
}

fn mask_keys(catalog: &Catalog) -> impl Iterator<Item = &PathBuf> {
    catalog.data_sets.values().flat_map(|set| &set.mask_key)
}

/// Refuses a data set that has the file of a `mask-key` among its `files`.
pub fn check_for_mask_keys(catalog: &Catalog, files: &[InputFile]) -> Result<()> {
    let keys: Vec<_> = mask_keys(catalog).filter_map(|path| path.canonicalize().ok()).collect();
    let is_key = |file: &InputFile| match &file.location {
        Location::Disk(path) => path.canonicalize().is_ok_and(|path| keys.contains(&path)),
        Location::S3 { .. } => false,
    };
    match !keys.is_empty() && files.iter().any(is_key) {
        true => {
            Err(Fault::usage("one of its files is a `mask-key`")
                .help("keep the key in another folder"))
        }
        false => Ok(()),
    }
}

/// `inputs` are those that the spec gives beside its catalog.
pub fn check_flags(spec: &Spec, inputs: &Inputs) -> Result<()> {
    let catalog = &spec.catalog;
    if catalog.data_sets.is_empty() {
        return Ok(());
    }
    catalog.check_links()?;
    if let Some(name) = inputs.named.keys().find(|name| catalog.data_sets.contains_key(*name)) {
        return Err(Fault::usage(format!(
            "`{name}` is a data set, and cannot be given a path too"
        )));
    }
    let parsing = ReadOptions { filter: Vec::new(), first: None, ..spec.read.clone() };
    if inputs.named.is_empty() && parsing != ReadOptions::default() {
        return Err(Fault::usage("no flag changes how a data set is parsed")
            .help("set it in the catalog, where each reading flag is a key"));
    }
    let mut files =
        inputs.files().map(|(_, file)| file).chain(inputs.side_files.values()).peekable();
    if files.peek().is_none() {
        return Ok(());
    }
    let restricted = || catalog.data_sets.values().filter(|set| set.is_restricted());
    let on_disk = real_paths(catalog, restricted());
    let is_private = |location: &Location| match location {
        Location::Disk(path) => {
            path.canonicalize().is_ok_and(|path| on_disk.iter().any(|it| path.starts_with(it)))
        }
        Location::S3 { bucket, key } => {
            let url = format!("s3://{bucket}/{key}");
            restricted().flat_map(|set| &set.paths).any(|argument| covers(argument, &url))
        }
    };
    match files.find(|file| is_private(&file.location)) {
        Some(_) => Err(Fault::usage("another input or a side file holds the catalog or its data")
            .help("an app may read those files only through the catalog")),
        None => Ok(()),
    }
}

/// Whether the object at `url` is, or lies under, something that `argument` matches.
fn covers(argument: &str, url: &str) -> bool {
    let Some((bucket, key)) = storage::parse_s3(argument) else { return false };
    let argument = &format!("s3://{bucket}/{key}");
    let patterns = expand_braces(argument.trim_end_matches('/')).unwrap_or_default();
    let matches = |path: &Path| {
        path == Path::new(argument)
            || patterns.iter().flat_map(|it| glob::Pattern::new(it)).any(|it| it.matches_path(path))
    };
    Path::new(url).ancestors().any(matches)
}

#[test]
fn an_object_is_covered_however_its_data_set_is_spelled() {
    for argument in
        ["s3://b/t", "s3://b/t/", "s3a://b/t", "s3://b//t", "s3a://b/{t,u}/*.csv", "s3://b"]
    {
        assert!(covers(argument, "s3://b/t/1.csv"), "{argument}");
    }
    assert!(!covers("s3://b/t", "s3://b/tt/1.csv") && !covers("b/t", "s3://b/t/1.csv"));
}
