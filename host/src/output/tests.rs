//! What no shipped app can reach: odd batches, cells of the wrong kind, damage, and redone commits.

use super::*;
use crate::format::{pairs, parquet};
use crate::job::{
    ColumnKind, ColumnSpec, Compression, ErrorKind, Field, Found, OutputFormat, Pairs, Phase,
    Piece, Plan, Shape, Sink, Step, TaskOutput, TaskResult, WriteOptions,
};
use std::path::Path;
use std::sync::Arc;
use std::{fs, io, slice};

/// A job whose last step writes rows of `kinds`, after one that writes pairs.
fn config(format: OutputFormat, compress: Option<Compression>, kinds: &[ColumnKind]) -> JobConfig {
    let column = |(index, &kind)| ColumnSpec::new(format!("c{index}"), kind);
    let step = |output| Step {
        name: "".into(),
        sources: vec![],
        shuffle: None,
        sides: vec![],
        output,
        program: None,
        operations: Default::default(),
    };
    let steps = vec![
        step(Shape::Pairs { key: ColumnKind::Bytes, value: ColumnKind::Bytes }),
        step(Shape::Rows(kinds.iter().enumerate().map(column).collect())),
    ];
    let write = WriteOptions { format: Some(format), compress, ..WriteOptions::default() };
    JobConfig { plan: Plan::new(steps), write, ..JobConfig::default() }
}

fn write_part(
    path: &Path,
    config: &JobConfig,
    step: u32,
    fill: impl FnOnce(&mut PartWriter) -> Result<()>,
) -> Result<Part> {
    let at = Location::Disk(path.into());
    let mut writer =
        PartWriter::new(config, TaskId::new(step, Phase::Map, 0), Storage::default().create(&at)?)?;
    fill(&mut writer)?;
    Ok(Part { at, label: None, receipt: writer.finish(TaskResult::default())?.files.remove(0) })
}

/// Writes a batch in which every column holds `cells`.
fn emit(writer: &mut PartWriter, columns: usize, cells: &[impl AsRef<[u8]>]) -> Result<()> {
    let field = Field { values: cells.iter().collect(), nulls: Vec::new() };
    writer.rows(&vec![field.view(); columns])
}

#[test]
fn a_parts_bytes_do_not_depend_on_how_its_rows_were_batched() {
    let dir = tempfile::tempdir().unwrap();
    let cells: Vec<_> = (0..9_000).map(|n| format!("{n},").repeat(n % 400)).collect();
    for (format, compress, rows) in [
        (OutputFormat::Text, Some(Compression::Zstd), 2_000),
        (OutputFormat::Csv, Some(Compression::Gzip), 2_000),
        (OutputFormat::Jsonl, None, 2_000),
        (OutputFormat::Parquet, None, 9_000),
    ] {
        let config = config(format, compress, &[ColumnKind::Text, ColumnKind::Bytes]);
        let [few, many] = [7, 5_000].map(|batch| {
            let fill =
                |it: &mut _| cells[..rows].chunks(batch).try_for_each(|cells| emit(it, 2, cells));
            write_part(&dir.path().join("part"), &config, 1, fill).unwrap().receipt
        });
        assert_eq!(few, many, "{format:?}");
    }
}

#[test]
fn a_cell_that_is_not_of_its_kind_fails_the_app_and_leaves_no_file() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("part");
    let (json, parquet) = (OutputFormat::Jsonl, OutputFormat::Parquet);
    let money = ColumnKind::Decimal { precision: 4, scale: 2 };
    for (formats, kind, cell) in [
        (&[json, parquet][..], ColumnKind::Integer, &b"1,\"admin\":true"[..]),
        (&[json, parquet], ColumnKind::Unsigned, b"-1"),
        (&[json, parquet], ColumnKind::Float, b"1e"),
        (&[json, parquet], ColumnKind::Boolean, b"yes"),
        (&[json, parquet], ColumnKind::Json, b"1}\n{"),
        (&[json, parquet], ColumnKind::Text, b"\xFF"),
        (&[parquet], ColumnKind::Integer, b"9223372036854775808"),
        (&[parquet], money, b"100.00"),
        (&[parquet], money, b"0.001"),
        (&[parquet], ColumnKind::Date, b"2023-02-29"),
        (&[parquet], ColumnKind::Timestamp { digits: 200, utc: true }, b"9999-01-01T00:00:00Z"),
    ] {
        for &format in formats {
            let written =
                write_part(&path, &config(format, None, &[kind]), 1, |it| emit(it, 1, &[cell]));
            assert_eq!(written.unwrap_err().kind, ErrorKind::Protocol, "{format:?} {kind:?}");
            assert!(!path.exists());
        }
    }
}

#[test]
fn any_damage_to_the_pairs_between_steps_is_found() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("part");
    let pairs = Pairs { keys: ["a", ""].iter().collect(), values: ["", "bc"].iter().collect() };
    let fill = |it: &mut PartWriter| it.pairs(pairs.keys.view(), pairs.values.view(), None);
    let part = write_part(&path, &config(OutputFormat::Text, None, &[]), 0, fill).unwrap();
    let read = |bytes: &[u8]| -> Result<Vec<Pairs>> {
        fs::write(&path, bytes).unwrap();
        let file = InputFile { size: bytes.len() as u64, ..part.file() };
        let mut reader = pairs::Reader::open(&Storage::default(), &file)?;
        std::iter::from_fn(|| reader.next().transpose()).collect()
    };
    let whole = fs::read(&path).unwrap();
    assert_eq!(read(&whole).unwrap(), [pairs]);
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x10;
        assert!(read(&flipped).is_err() && read(&whole[..at]).is_err(), "byte {at}");
    }
}

#[test]
fn a_damaged_parquet_file_gives_rows_or_an_input_error_that_names_it() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("part");
    let kinds =
        [ColumnKind::Text, ColumnKind::Float, ColumnKind::Decimal { precision: 30, scale: 2 }];
    let cells: Vec<_> = (0..50).map(|n| (n % 9).to_string()).collect();
    let config = config(OutputFormat::Parquet, None, &kinds);
    let file = write_part(&path, &config, 1, |it| emit(it, 3, &cells)).unwrap().file();
    let files: Arc<dyn Files> = Arc::new(Storage::default());
    let read = || -> Result<Vec<Found>> {
        let columns = parquet::columns(&files, &file, &[])?;
        let piece = Piece::whole(file.clone());
        let indexes = Vec::from_iter(0..columns.len());
        let mut reader =
            parquet::Reader::open(&files, &piece, &columns, &indexes, 0, parquet::Form::Cells)?;
        std::iter::from_fn(|| reader.next().transpose()).collect()
    };
    let (whole, mut rng, mut refused) = (fs::read(&path).unwrap(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..3_000 {
        let mut bytes = whole.clone();
        bytes[rng.usize(..whole.len())] = rng.u8(..);
        fs::write(&path, bytes).unwrap();
        if let Err(fault) = read() {
            assert_eq!((fault.kind, &fault.file), (ErrorKind::Input, &Some(file.name.clone())));
            refused += 1;
        }
    }
    assert!(refused > 500, "{refused}");
}

#[test]
fn a_commit_links_its_parts_and_can_be_redone_only_with_the_same_ones() {
    use std::os::unix::fs::MetadataExt;
    let (dir, storage) = (tempfile::tempdir().unwrap(), Arc::new(Storage::default()));
    let config = config(OutputFormat::Text, None, &[ColumnKind::Text]);
    let [ours, other] = ["a", "b"].map(|name| {
        write_part(&dir.path().join(name), &config, 1, |it| emit(it, 1, &[name])).unwrap()
    });
    let output = Some(dir.path().join("out").display().to_string());
    let spec = Spec { output, resume: true, ..Spec::default() };
    let commit = |part| {
        Destination::check(&spec, &storage, false)?.commit(
            &config,
            slice::from_ref(part),
            &storage,
            &mut io::sink(),
        )
    };
    // What a commit that was killed left behind.
    fs::create_dir(dir.path().join(".out.mr-new")).unwrap();
    fs::write(dir.path().join(".out.mr-new/part-00001"), "stale").unwrap();

    commit(&ours).unwrap();
    commit(&ours).unwrap();
    assert_eq!(commit(&other).unwrap_err().kind, ErrorKind::Usage);
    let inode = |name| dir.path().join(name).metadata().unwrap().ino();
    assert_eq!(inode("a"), inode("out/part-00000"));
    assert!(!dir.path().join("out/part-00001").exists());
}

#[test]
fn control_characters_do_not_reach_a_terminal() {
    let dir = tempfile::tempdir().unwrap();
    let config = config(OutputFormat::Text, None, &[ColumnKind::Text]);
    let fill = |it: &mut _| emit(it, 1, &["\x1b[2J\u{9b}£\té\r"]);
    let parts = [write_part(&dir.path().join("part"), &config, 1, fill).unwrap()];
    let (terminal, mut shown) = (Destination::Stdout { terminal: true }, Vec::new());
    terminal.commit(&config, &parts, &Storage::default(), &mut shown).unwrap();
    assert_eq!(String::from_utf8(shown).unwrap(), "\\x1b[2J\\x9b£\té\\x0d\n");
    assert!(terminal.suits(&self::config(OutputFormat::Parquet, None, &[])).is_err());
}

#[test]
fn part_names_sort_as_their_indexes_do() {
    let config = config(OutputFormat::Jsonl, Some(Compression::Zstd), &[]);
    let format = OutputLayout::main(&config).unwrap().parts;
    let names = [0, 99_999, 100_000, 999_999, 1_000_000].map(|it| format.part_name(it));
    assert_eq!(names[0], "part-00000.jsonl.zst");
    assert!(names.is_sorted(), "{names:?}");
}

#[test]
fn a_worker_cannot_report_a_part_outside_the_output() {
    let mut config = config(OutputFormat::Csv, None, &[ColumnKind::Text; 2]);
    let accepts = |config: &JobConfig, paths: &[Option<&str>]| {
        let receipt =
            |path: &Option<&str>| Receipt { path: path.map(String::from), ..Receipt::default() };
        let task = TaskId::new(1, Phase::Map, 0);
        are_files_of(config, task, &paths.iter().map(receipt).collect::<Vec<_>>())
    };
    let good = Some("c0=a/part-00000.csv");
    assert!(
        accepts(&config, &[None]) && !accepts(&config, &[]) && !accepts(&config, &[None, good])
    );
    config.write.partition_by.insert(String::new(), vec!["c0".into()]);
    assert!(accepts(&config, &[]) && accepts(&config, &[good]) && !accepts(&config, &[None]));
    for path in
        ["../part-00000", "/tmp/part-00000", "a/../../part-00000", "c0=a/_SUCCESS", "part-00000"]
    {
        assert!(!accepts(&config, &[good, Some(path)]), "{path}");
    }
}
