//! Files on this machine.

use super::{changed, has_changed};
use crate::job::{During, ErrorKind, Fault, FileVersion, InputFile, Receipt, Result, Upload};
use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, Read, Seek, SeekFrom, Take, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use twox_hash::XxHash3_64;

/// Reads straight into the caller's buffer.
pub struct Reader {
    rest: Take<File>,
    file: InputFile,
}

impl Reader {
    pub fn open(path: &Path, file: &InputFile, range: Range<u64>) -> Result<Reader> {
        let mut opened = File::open(path).map_err(|error| unreadable(file, &error))?;
        if range.start > 0 {
            opened.seek(SeekFrom::Start(range.start)).map_err(|error| unreadable(file, &error))?;
        }
        let length = range.end.saturating_sub(range.start);
        let reader = Reader { rest: opened.take(length), file: file.clone() };
        if length == 0 {
            reader.vouch(Ok(0))?;
        }
        Ok(reader)
    }

    /// Passes on the result of a read if the file is still as the job found it. This follows every
    /// read, because a caller may stop before the end of its range.
    fn vouch(&self, read: io::Result<usize>) -> Result<usize> {
        let file = &self.file;
        let count = read.map_err(|error| unreadable(file, &error))?;
        let now = self.rest.get_ref().metadata().map_err(|error| unreadable(file, &error))?;
        let cut_short = count == 0 && self.rest.limit() > 0;
        let same = !cut_short && now.len() == file.size;
        match file.version {
            FileVersion::WorkFile if !same => {
                Err(Fault::engine("a work file is damaged").in_file(&file.name))
            }
            _ if !same || has_changed(&file.version, &now) => Err(changed(&file.name)),
            _ => Ok(count),
        }
    }
}

/// A missing or forbidden input is the user's to fix; anything else may go better on another try.
fn unreadable(file: &InputFile, error: &io::Error) -> Fault {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
    let lasting =
        matches!(error.kind(), NotFound | PermissionDenied | IsADirectory | NotADirectory);
    let is_input = file.version != FileVersion::WorkFile;
    let kind = if lasting && is_input { ErrorKind::Input } else { ErrorKind::Engine };
    Fault::new(kind, format!("cannot read the file: {error}")).in_file(&file.name).because_of(error)
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rest.limit() == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let read = self.rest.read(buffer);
        Ok(self.vouch(read)?)
    }

    /// The default would fill the buffer with zeros first.
    fn read_to_end(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        buffer.reserve(self.rest.limit() as usize);
        let read = self.rest.read_to_end(buffer);
        let count = self.vouch(read)?;
        if self.rest.limit() > 0 {
            self.vouch(Ok(0))?;
        }
        Ok(count)
    }
}

/// Does not sync: the journal keeps the checksum, which shows a part that a power cut damaged.
pub struct Writer {
    file: File,
    path: PathBuf,
    size: u64,
    hash: XxHash3_64,
    finished: bool,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Writer> {
        let file = File::create(path).during(|| format!("create {}", path.display()))?;
        Ok(Writer { file, path: path.into(), size: 0, hash: XxHash3_64::new(), finished: false })
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes).during(|| format!("write {}", self.path.display()))?;
        self.hash.write(bytes);
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Writer {
    fn finish(mut self: Box<Self>) -> Result<Receipt> {
        self.finished = true;
        Ok(Receipt { size: self.size, checksum: self.hash.finish(), upload: None, path: None })
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !self.finished {
            let _ = fs::remove_file(&self.path);
        }
    }
}
