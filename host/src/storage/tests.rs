//! Files and work folders on a real disk.

use super::*;
use crate::job::{During, ErrorKind, Spec};
use std::fs;
use std::io::Write;
use std::path::Path;

fn read(file: &InputFile, range: Range<u64>) -> Result<String> {
    std::io::read_to_string(Storage::default().read(file, range)?).during(|| "read")
}

#[test]
fn an_input_that_changed_or_went_away_is_an_input_error() {
    let disk = tempfile::NamedTempFile::new().unwrap();
    fs::write(&disk, "0123456789").unwrap();
    let (location, version) =
        (Location::Disk(disk.path().into()), version_of(&disk.path().metadata().unwrap()));
    let file = InputFile::new("in".into(), location, 10, version);
    assert_eq!(read(&file, 2..5).unwrap(), "234");
    disk.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(read(&file, 2..5), Err(changed("in")));
    drop(disk);
    assert_eq!(read(&file, 2..5).unwrap_err().kind, ErrorKind::Input);
}

#[test]
fn a_file_stays_only_if_its_writer_finishes() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name| {
        let mut file =
            Storage::default().create(&Location::Disk(folder.path().join(name))).unwrap();
        file.write_all(b"abc").unwrap();
        file
    };
    drop(write("dropped"));
    let receipt = write("finished").finish().unwrap();
    assert_eq!((receipt.size, receipt.checksum), (3, twox_hash::XxHash3_64::oneshot(b"abc")));
    assert!(folder.path().join("finished").exists() && !folder.path().join("dropped").exists());
}

#[test]
fn a_work_folder_serves_one_job_and_keeps_its_journal_only_for_resume() {
    let folder = tempfile::tempdir().unwrap();
    let output = Some(folder.path().join("out").display().to_string());
    let open = |resume| WorkDir::open(&Spec { output: output.clone(), resume, ..Spec::default() });
    let work = open(false).unwrap();
    assert!(open(false).err().unwrap().what.starts_with("another job is running"));
    let journal = work.path().join(JOURNAL_FILE);
    fs::write(&journal, "").unwrap();
    work.close(true);
    open(true).unwrap().close(true);
    assert!(journal.exists());
    open(false).unwrap().close(true);
    assert!(!folder.path().join("out.work").exists());
}

#[test]
fn only_abandoned_folders_of_our_own_are_cleared() {
    let folder = tempfile::tempdir().unwrap();
    let live = Scratch::new(folder.path()).unwrap();
    let [abandoned, foreign] = ["mr-worker-a/.mr-work", "mr-worker-b/notes"].map(|name| {
        let file = folder.path().join(name);
        fs::create_dir(file.parent().unwrap()).and_then(|()| fs::write(&file, "")).unwrap();
        file
    });
    drop(Scratch::new(folder.path()).unwrap());
    assert_eq!([live.path(), &abandoned, &foreign].map(Path::exists), [true, false, true]);
}
