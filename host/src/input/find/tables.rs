//! Table formats, whose folders hold files that are no longer rows of the table.

use crate::job::{Fault, InputFile, Result};

pub const DELTA_LOG: &str = "_delta_log";
pub const HUDI_FOLDER: &str = ".hoodie";
pub const SPARK_LOG: &str = "_spark_metadata";

/// The refusal of the Iceberg table whose metadata `file` is, if it is that.
pub fn iceberg(file: &str) -> Option<Fault> {
    let (folder, _) = file
        .strip_suffix(".gz")
        .unwrap_or(file)
        .strip_suffix(".metadata.json")?
        .rsplit_once('/')?;
    let table = folder.strip_suffix("metadata").filter(|it| it.is_empty() || it.ends_with('/'))?;
    Some(refusal("an Iceberg", table))
}

pub fn hudi(table: &str) -> Fault {
    refusal("a Hudi", table)
}

pub fn spark_stream(table: &str) -> Fault {
    refusal("a Spark streaming", table)
}

pub fn refusal(format: &str, table: &str) -> Fault {
    Fault::input(format!("the folder is {format} table, which cannot be read"))
        .in_file(table.trim_end_matches('/'))
        .help("its files hold old rows too: export it to Parquet or Delta first")
}

/// Refuses to hand over the bytes of a `file` that may hold rows or columns that its table has dropped.
pub fn check_is_plain(file: &InputFile) -> Result<()> {
    let what = "the file can be read only as rows: its Delta table deletes rows or maps columns";
    file.in_table.as_ref().map_or(Ok(()), |_| Err(Fault::input(what).in_file(&file.name)))
}

/// The table that `path` is in the `hidden` folder of, with its final slash.
pub fn owner<'a>(path: &'a str, hidden: &str) -> Option<&'a str> {
    let mut places = path.match_indices(hidden).map(|(at, _)| path.split_at(at));
    let is_folder = |(before, rest): &(&str, &str)| {
        before.ends_with('/') && rest[hidden.len()..].starts_with('/')
    };
    places.find(is_folder).map(|(table, _)| table)
}
