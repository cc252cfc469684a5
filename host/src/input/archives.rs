//! Unpacking zip and tar archives into the work folder, to be read as folders.
//!
//! A member's name is only ever shown: its copy has a name of ours, so it cannot land elsewhere.

mod sparse;

use super::copies::Copies;
use super::find::names::hidden_in;
use super::find::tables::{self, DELTA_LOG, HUDI_FOLDER};
use super::partition;
use crate::format::read::{Archive, Codec};
use crate::job::limits::{ARCHIVE_ENTRIES, TAR_HEADER_BYTES, UNPACKED_BYTES, UNPACKED_RATIO};
use crate::job::{During, Fault, Files, InputFile, Location, Meter, Result};
use bytesize::ByteSize;
use sparse::SparseMember;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read};

const UNPACK: &str = "unpack it yourself, and name the folder";
const TAR_BLOCK: u64 = 512;

/// The types of entry that hold no file's bytes: a symbolic link, two kinds of device, a folder, a
/// pipe, a global header, and GNU's list of a folder and label of a volume.
const NOT_FILES: &[u8] = b"23456gDV";

pub struct Unpacker<'a> {
    archive: &'a InputFile,
    copies: &'a mut Copies,
    meter: &'a Meter,
    /// Of two with one path the later wins, as it does for `tar`.
    members: BTreeMap<MemberPath, InputFile>,
    entries: usize,
    bytes: u64,
    has_links: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MemberPath {
    /// The names within it, as they are shown.
    names: Vec<String>,
    /// It keeps apart two members that are shown alike, such as `a` and `../a`.
    stored: Vec<u8>,
}

pub struct Unpacked {
    /// In name order, less the hidden ones.
    pub members: Vec<InputFile>,
    /// Symbolic links were left out.
    pub has_links: bool,
}

impl<'a> Unpacker<'a> {
    pub fn new(archive: &'a InputFile, copies: &'a mut Copies, meter: &'a Meter) -> Self {
        let members = BTreeMap::new();
        Unpacker { archive, copies, meter, members, entries: 0, bytes: 0, has_links: false }
    }

    pub fn unpack(mut self, kind: Archive, files: &dyn Files) -> Result<Unpacked> {
        let unpacked = match kind {
            Archive::Zip => self.zip(files),
            Archive::Tar => self.tar(files),
        };
        if let Err(fault) = unpacked {
            self.members.values().for_each(remove);
            return Err(fault.in_file(&self.archive.name));
        }
        Ok(Unpacked { members: self.members.into_values().collect(), has_links: self.has_links })
    }

    fn zip(&mut self, files: &dyn Files) -> Result<()> {
        // Its table of contents is at its end, and reading that takes many small seeks.
        let fetched = match self.archive.location {
            Location::Disk(_) => None,
            Location::S3 { .. } => {
                let stored = files.read(self.archive, 0..self.archive.size)?;
                Some(self.copies.add(&self.archive.name, stored, corrupt)?)
            }
        };
        let Location::Disk(path) = &fetched.as_ref().unwrap_or(self.archive).location else {
            unreachable!("it was copied");
        };
        let file = File::open(path).during(|| "open the archive")?;
        fetched.iter().for_each(remove);
        let mut zip = zip::ZipArchive::new(BufReader::new(file)).map_err(unsupported)?;
        if zip.has_duplicate_names() {
            return Err(Fault::input("the archive holds two members of one name").help(UNPACK));
        }
        for index in 0..zip.len() {
            self.count(zip.by_index_raw(index).map_err(unsupported)?.size())?;
        }
        for index in 0..zip.len() {
            let entry = zip.by_index(index).map_err(unsupported)?;
            self.has_links |= entry.is_symlink();
            // A name in Shift JIS may end in the byte of a backslash, and so pass for a folder's.
            if entry.is_file() || (entry.is_dir() && entry.size() > 0) {
                let stored = entry.name_raw().to_vec();
                let name = entry.name().map_or_else(|_| escaped(&stored), String::from);
                let path = MemberPath { names: names_of(&name.replace('\\', "/")), stored };
                self.add(path, entry.size(), entry)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, files: &dyn Files) -> Result<()> {
        let (mut stored, mut head) = (files.read(self.archive, 0..self.archive.size)?, Vec::new());
        stored.by_ref().take(16).read_to_end(&mut head).map_err(corrupt)?;
        let codec = Codec::of(&self.archive.name, &head);
        let mut stream: Box<dyn Read + Send> = Box::new(Cursor::new(head).chain(stored));
        if let Some(codec) = codec {
            stream = codec.decoder(stream).map_err(corrupt)?;
        }
        let (position, limit) = (&Cell::new(0), &Cell::new(TAR_HEADER_BYTES));
        let mut tar =
            tar::Archive::new(Metered { stream: BufReader::new(stream), position, limit });
        // That reads archives that were joined end to end, and reaches the codec's checksum.
        tar.set_ignore_zeros(true);
        let mut end_of_data = 0;
        for entry in tar.entries().map_err(corrupt)? {
            let mut entry = entry.map_err(corrupt)?;
            limit.set(u64::MAX);
            self.tar_entry(&mut entry)?;
            io::copy(&mut entry, &mut io::sink()).map_err(corrupt)?;
            end_of_data = position.get().next_multiple_of(TAR_BLOCK);
            limit.set(end_of_data + TAR_HEADER_BYTES);
        }
        // Cut between two members, it would otherwise pass for whole.
        match position.get() < end_of_data + TAR_BLOCK {
            true => Err(corrupt(io::Error::other("it lacks its last block of zeros"))),
            false => Ok(()),
        }
    }

    fn tar_entry(&mut self, entry: &mut tar::Entry<impl Read>) -> Result<()> {
        let (kind, size) = (entry.header().entry_type(), entry.size());
        let path = MemberPath::in_tar(&entry.path_bytes());
        self.count(size)?;
        self.has_links |= kind.is_symlink();
        if kind.is_hard_link() {
            return self
                .link(path, MemberPath::in_tar(&entry.link_name_bytes().unwrap_or_default()));
        }
        // The oldest archives mark a folder only by its slash.
        if NOT_FILES.contains(&kind.as_byte()) || (size == 0 && entry.path_bytes().ends_with(b"/"))
        {
            return Ok(());
        }
        if !(kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse()) {
            let what = format!(
                "a member has the tar type `{}`, which cannot be read",
                kind.as_byte().escape_ascii()
            );
            return Err(Fault::input(what).detail(path.names.join("/")).help(UNPACK));
        }
        let Some(sparse) = SparseMember::of(entry).map_err(corrupt)? else {
            return self.add(path, size, entry);
        };
        self.count(sparse.size.saturating_sub(size))?;
        let path = sparse.path.as_deref().map_or(path, MemberPath::in_tar);
        self.add(path, sparse.size, sparse.content(entry))
    }

    /// Counts an entry against the limits, before any of it is unpacked.
    fn count(&mut self, size: u64) -> Result<()> {
        self.meter.beat()?;
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        let most = self.archive.size.saturating_mul(UNPACKED_RATIO).max(UNPACKED_BYTES);
        let what = match () {
            _ if self.entries > ARCHIVE_ENTRIES => format!("{ARCHIVE_ENTRIES} entries"),
            _ if self.bytes > most => ByteSize(most).to_string(),
            _ => return Ok(()),
        };
        Err(Fault::input(format!("the archive holds more than {what}, the limit for its size"))
            .help("if you trust it, unpack it yourself and name the folder"))
    }

    fn add(&mut self, path: MemberPath, size: u64, content: impl Read) -> Result<()> {
        self.meter.beat()?;
        let Some(name) = self.visible_name(&path)? else { return Ok(()) };
        // One byte more reaches the checksum, and shows a size that lied.
        let copy = self.copies.add(&name, content.take(size + 1), corrupt)?;
        let is_whole = copy.size == size;
        self.insert(path, copy);
        if is_whole {
            Ok(())
        } else {
            Err(corrupt(io::Error::other("a member has another size than it says")))
        }
    }

    fn link(&mut self, path: MemberPath, target: MemberPath) -> Result<()> {
        let Some(name) = self.visible_name(&path)? else { return Ok(()) };
        let Some(target) = self.members.get(&target).cloned() else {
            let fault = Fault::input("a member is a hard link to one that is hidden or missing");
            return Err(fault.detail(path.names.join("/")).help(UNPACK));
        };
        // It takes no room, but it is read again.
        self.count(target.size)?;
        self.insert(path, InputFile { name, ..target });
        Ok(())
    }

    fn insert(&mut self, path: MemberPath, member: InputFile) {
        let mut folders = self.archive.folders.to_vec();
        partition::extend(&mut folders, &path.names[..path.names.len() - 1].join("/"));
        self.members.insert(path, InputFile { folders: folders.into(), ..member });
    }

    /// What a member is called, unless a name in its path hides it.
    fn visible_name(&self, MemberPath { names, .. }: &MemberPath) -> Result<Option<String>> {
        let path = names.join("/");
        let is_table = names.iter().any(|name| [DELTA_LOG, HUDI_FOLDER].contains(&name.as_str()));
        if is_table || tables::iceberg(&path).is_some() {
            let fault = Fault::input("the archive holds a Delta, Iceberg or Hudi table");
            return Err(fault.help("unpack it, and name the table's folder"));
        }
        let is_visible = !names.is_empty() && hidden_in(&path).next().is_none();
        Ok(is_visible.then(|| format!("{}/{path}", self.archive.name)))
    }
}

impl MemberPath {
    fn in_tar(path: &[u8]) -> MemberPath {
        let names = path.split(|&byte| byte == b'/').filter(|name| !matches!(name, [] | [b'.']));
        MemberPath { names: names_of(&escaped(path)), stored: Vec::from_iter(names).join(&b'/') }
    }
}

/// `path` with `%XX` for each byte that is not UTF-8, as in the name of a partition folder.
fn escaped(path: &[u8]) -> String {
    let mut text = String::new();
    for chunk in path.utf8_chunks() {
        text += chunk.valid();
        text.extend(
            chunk.invalid().iter().map(|&byte| percent_encoding::percent_encode_byte(byte)),
        );
    }
    text
}

fn names_of(path: &str) -> Vec<String> {
    path.split('/').filter(|name| !matches!(*name, "" | "." | "..")).map(String::from).collect()
}

fn remove(copy: &InputFile) {
    if let Location::Disk(path) = &copy.location {
        let _ = fs::remove_file(path);
    }
}

/// An error that is not the storage's is a decoder's.
fn corrupt(error: io::Error) -> Fault {
    let decoders = || Fault::input("the archive is truncated or corrupt").detail(error.to_string());
    Fault::inside(&error).cloned().unwrap_or_else(decoders)
}

fn unsupported(error: zip::result::ZipError) -> Fault {
    use zip::result::ZipError::{InvalidArchive, Io};
    match error {
        Io(_) | InvalidArchive(_) => corrupt(error.into()),
        _ => Fault::input(format!("cannot unpack the zip archive: {error}"))
            .help("it must use deflate or no compression, and no password; or unpack it yourself"),
    }
}

/// The `tar` crate reads a long name whole, however long it claims to be, so it gets only so much.
struct Metered<'a, R> {
    stream: R,
    position: &'a Cell<u64>,
    limit: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position.get() > self.limit.get() {
            let most = ByteSize(TAR_HEADER_BYTES);
            return Err(io::Error::other(format!(
                "over {most} of it are headers or padding in a row"
            )));
        }
        let count = self.stream.read(buffer)?;
        self.position.set(self.position.get() + count as u64);
        Ok(count)
    }
}
