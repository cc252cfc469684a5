//! Copies in the work folder of what can be read only once, or only from its start.

use crate::job::limits::CONVERSION_MEMORY_FLOOR;
use crate::job::{During, Fault, FileVersion, InputFile, Location, Result};
use crate::platform::machine_memory;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Copies {
    pub folder: PathBuf,
    /// `--memory`.
    memory: Option<u64>,
    count: usize,
}

impl Copies {
    pub fn new(folder: PathBuf, memory: Option<u64>) -> Copies {
        Copies { folder, memory, count: 0 }
    }

    /// What making one may take. No task runs yet, so that is all the job's memory.
    pub fn memory(&self) -> u64 {
        self.memory.unwrap_or_else(|| machine_memory() / 4 * 3).max(CONVERSION_MEMORY_FLOOR)
    }

    /// The copy is called `name`, and known by a hash of its bytes. `unreadable` words a failure of
    /// the `stream`.
    pub fn add(
        &mut self,
        name: &str,
        mut stream: impl Read,
        unreadable: impl Fn(io::Error) -> Fault,
    ) -> Result<InputFile> {
        let mut buffer = vec![0; 64 << 10];
        self.make(name, |copy| {
            loop {
                match stream.read(&mut buffer) {
                    Ok(0) => return Ok(()),
                    Ok(count) => copy.write_all(&buffer[..count]).during(|| "write a copy")?,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(unreadable(error)),
                }
            }
        })
    }

    /// The same for a copy whose bytes `fill` writes. An error in writing holds a [`Fault`].
    pub fn make(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<InputFile> {
        let path = self.folder.join(format!("stream-{}", self.count));
        self.count += 1;
        let doing = format!("copy {name} to {}", path.display());
        let file = BufWriter::new(File::create(&path).during(|| doing.as_str())?);
        let mut copy = Hashed { file, hash: blake3::Hasher::new(), doing: &doing };
        if let Err(fault) = fill(&mut copy).and_then(|()| copy.flush().during(|| doing.as_str())) {
            let _ = fs::remove_file(&path);
            return Err(fault);
        }
        let version = FileVersion::Hash(copy.hash.finalize().to_string());
        Ok(InputFile::new(name.into(), Location::Disk(path), copy.hash.count(), version))
    }
}

struct Hashed<'a> {
    file: BufWriter<File>,
    hash: blake3::Hasher,
    doing: &'a str,
}

impl Write for Hashed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes).during(|| self.doing)?;
        self.hash.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(self.file.flush().during(|| self.doing)?)
    }
}
