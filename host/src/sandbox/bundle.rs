//! The files that a component carries: each is a custom section `mr:file:PATH` at its end.

use crate::job::limits::{APP_FILES, APP_PATH_BYTES};
use bytes::Bytes;
use std::io::{Cursor, Read};
use std::sync::Arc;
use wasmparser::{BinaryReader, Parser};

const PREFIX: &str = "mr:file:";
/// The magic number and the version.
const HEADER_BYTES: usize = 8;
const CUSTOM_SECTION: u8 = 0;

/// The file that holds a component's partner.
pub const PARTNER_FILE: &str = "etc/partner";

/// An app's bytes, in two pieces, so that a large runtime need not be copied to add a file to it.
#[derive(Clone)]
pub struct Wasm {
    pub component: Bytes,
    /// What [`add_file`] wrote.
    pub added_files: Bytes,
}

impl Wasm {
    pub fn size(&self) -> usize {
        self.component.len() + self.added_files.len()
    }

    /// Takes out the [`PARTNER_FILE`], if it carries one.
    pub fn take_partner(&mut self) -> Option<Bytes> {
        let sections = self.component.get(HEADER_BYTES..)?;
        let (mut reader, mut found) = (BinaryReader::new(sections, 0), None);
        while !reader.eof() {
            let start = HEADER_BYTES + reader.current_position();
            match read_file(&mut reader) {
                Some((PARTNER_FILE, partner)) => {
                    found = Some((start..HEADER_BYTES + reader.current_position(), partner))
                }
                Some(_) => {}
                None => found = None,
            }
        }
        let (section, partner) = found.filter(|_| Parser::is_component(&self.component))?;
        let partner = self.component.slice_ref(partner);
        self.added_files = [&self.component[section.end..], &self.added_files].concat().into();
        self.component.truncate(section.start);
        Some(partner)
    }

    /// Gives the two pieces as one component.
    pub fn reader(&self) -> impl Read + Send + use<> {
        Cursor::new(self.component.clone()).chain(Cursor::new(self.added_files.clone()))
    }
}

impl From<Bytes> for Wasm {
    fn from(component: Bytes) -> Wasm {
        Wasm { component, added_files: Bytes::new() }
    }
}

/// Sorted by path. A path has no `/` at either end, and a folder exists if it leads to a file.
#[derive(Clone, Default)]
pub struct Bundle(Arc<[File]>);

struct File {
    path: Box<str>,
    contents: Bytes,
}

/// A file or a folder.
#[derive(Clone, Copy, PartialEq)]
pub struct Node {
    /// The file, or the folder's first.
    pub index: usize,
    /// How much of that file's path is this node's.
    pub path_len: usize,
}

impl Bundle {
    pub const ROOT: Node = Node { index: 0, path_len: 0 };

    /// Cuts `wasm` into its code and its files. What is no component is left whole, for the
    /// compiler to refuse.
    pub fn split(wasm: &Wasm) -> Result<(Bytes, Bundle), String> {
        let (mut code_len, mut files) = (wasm.component.len(), Vec::new());
        if Parser::is_component(&wasm.component) {
            code_len =
                HEADER_BYTES + read_files(&wasm.component.slice(HEADER_BYTES..), &mut files)?;
            read_files(&wasm.added_files, &mut files)?;
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok((wasm.component.slice(..code_len), Bundle(files.into())))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(&self, path: &str) -> Option<Node> {
        if path.is_empty() {
            return Some(Bundle::ROOT);
        }
        let file = self.0.binary_search_by(|file| (*file.path).cmp(path));
        let index = file.ok().or_else(|| {
            let folder = format!("{path}/");
            let first = self.0.partition_point(|file| *file.path < *folder);
            self.0.get(first)?.path.starts_with(&folder).then_some(first)
        })?;
        Some(Node { index, path_len: path.len() })
    }

    pub fn path(&self, node: Node) -> &str {
        &self.0[node.index].path[..node.path_len]
    }

    /// `None` for a folder.
    pub fn contents(&self, node: Node) -> Option<&Bytes> {
        let file = &self.0[node.index];
        (file.path.len() == node.path_len).then_some(&file.contents)
    }

    /// The first entry of `folder` from file `from` on, and where to look for the next.
    pub fn entry(&self, folder: Node, from: usize) -> Option<(Node, usize)> {
        let path = &*self.0.get(from)?.path;
        let rest = match folder.path_len {
            0 => path,
            _ => path.strip_prefix(self.path(folder))?.strip_prefix('/')?,
        };
        let Some(name_len) = rest.find('/') else {
            return Some((Node { index: from, path_len: path.len() }, from + 1));
        };
        let path_len = path.len() - rest.len() + name_len;
        let inside = self.0[from..].partition_point(|it| it.path.starts_with(&path[..=path_len]));
        Some((Node { index: from, path_len }, from + inside))
    }
}

/// Adds the files with which `sections` end, and gives the place of the first.
fn read_files(sections: &Bytes, files: &mut Vec<File>) -> Result<usize, String> {
    let (mut reader, mut first, earlier) = (BinaryReader::new(sections, 0), 0, files.len());
    while !reader.eof() {
        let Some((path, contents)) = read_file(&mut reader) else {
            first = reader.current_position();
            files.truncate(earlier);
            continue;
        };
        let is_plain = path.split('/').all(|name| !matches!(name, "" | "." | ".."));
        if !is_plain || path.len() > APP_PATH_BYTES {
            return Err(format!("a file's path is odd, or over {APP_PATH_BYTES} bytes long"));
        }
        if files.len() == APP_FILES {
            return Err(format!("it carries more than {APP_FILES} files"));
        }
        files.push(File { path: path.into(), contents: sections.slice_ref(contents) });
    }
    Ok(first)
}

/// Reads one section, and gives its path and contents if it is a file.
fn read_file<'a>(reader: &mut BinaryReader<'a>) -> Option<(&'a str, &'a [u8])> {
    let section = reader.read_u8().and_then(|id| Ok((id, reader.read_reader()?)));
    let Ok((id, mut body)) = section else {
        let _ = reader.read_bytes(reader.bytes_remaining());
        return None;
    };
    let name = (id == CUSTOM_SECTION).then(|| body.read_unlimited_string())?.ok()?;
    Some((name.strip_prefix(PREFIX)?, body.read_bytes(body.bytes_remaining()).ok()?))
}

/// Appends the section that makes a component carry one more file.
pub fn add_file(wasm: &mut Vec<u8>, path: &str, contents: &[u8]) {
    let mut name = Vec::new();
    write_size(&mut name, PREFIX.len() + path.len());
    name.extend([PREFIX, path].concat().bytes());
    wasm.push(CUSTOM_SECTION);
    write_size(wasm, name.len() + contents.len());
    wasm.extend(name);
    wasm.extend(contents);
}

/// In LEB128.
fn write_size(out: &mut Vec<u8>, mut size: usize) {
    while size >= 128 {
        out.push(size as u8 | 128);
        size >>= 7;
    }
    out.push(size as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

    fn carrying(paths: &[&str]) -> Result<(Bytes, Bundle), String> {
        let mut wasm = EMPTY_COMPONENT.to_vec();
        paths.iter().for_each(|path| add_file(&mut wasm, path, path.repeat(50).as_bytes()));
        Bundle::split(&Bytes::from(wasm).into())
    }

    #[test]
    fn a_folder_lists_each_entry_once_however_their_names_sort() {
        let (code, bundle) = carrying(&["a/b/c", "a/b.py", "a-1", "a/b/d/e", "a/é", "z"]).unwrap();
        assert_eq!(code, EMPTY_COMPONENT);
        let list = |path| {
            let folder = bundle.find(path).unwrap();
            let first = bundle.entry(folder, folder.index);
            let entries = std::iter::successors(first, |&(_, next)| bundle.entry(folder, next));
            entries.map(|(node, _)| bundle.path(node)).collect::<Vec<_>>()
        };
        assert_eq!(list(""), ["a-1", "a", "z"]);
        assert_eq!(list("a"), ["a/b.py", "a/b", "a/é"]);
        assert_eq!(bundle.contents(bundle.find("z").unwrap()).unwrap(), &"z".repeat(50));
        assert!(bundle.contents(bundle.find("a/b").unwrap()).is_none());
        assert!(bundle.find("a/b.p").is_none());
    }

    #[test]
    fn a_path_that_could_name_another_is_refused() {
        for path in ["", "/a", "a//b", "a/../b", "a/", &"a".repeat(APP_PATH_BYTES + 1)] {
            assert!(carrying(&[path]).is_err(), "{path}");
        }
    }
}
