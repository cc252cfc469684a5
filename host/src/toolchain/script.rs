//! Packing a script, its folder and its packages into the runtime, as files that it carries.
//! Nothing of them is run or parsed here.

use crate::job::limits::{APP_PATH_BYTES, SCRIPT_BYTES, SCRIPT_DEPTH, SCRIPT_ENTRIES};
use crate::job::{Fault, Result, Spec};
use crate::sandbox::{self, SCRIPT_ENTRY};
use crate::storage::{OUTPUT_MARKER, SUCCESS_FILE, WORK_MARKER};
use bytesize::ByteSize;
use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The script in a folder.
const MAIN: &str = "app.py";
/// A folder that holds one of these is an output, a work folder, a virtual environment or a cache.
const MARKERS: [&str; 5] = [SUCCESS_FILE, OUTPUT_MARKER, WORK_MARKER, "pyvenv.cfg", "CACHEDIR.TAG"];

pub fn is_script(app: &Path) -> bool {
    app.is_dir() || app.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("py"))
}

/// Whether there is a script at `app`, and not just the name of one.
pub fn holds_script(app: &Path) -> bool {
    main_file(app).is_some_and(|file| file.is_file())
}

/// The file that the runtime loads first, if `app` is a script.
pub fn main_file(app: &Path) -> Option<PathBuf> {
    is_script(app).then(|| if app.is_dir() { app.join(MAIN) } else { app.into() })
}

/// What messages call the app at `path`.
pub fn app_name(path: &Path) -> String {
    let whole = path.canonicalize().unwrap_or_default();
    let name = if path.is_dir() { whole.file_name() } else { path.file_stem() };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// The script of `spec` as the sections to add to the runtime. They must hold no file at
/// or under the `private` paths, which are canonical.
pub fn files(spec: &Spec, private: Vec<PathBuf>) -> Result<Vec<u8>> {
    let mut listing = Listing::new(spec, private.into_iter().collect());
    let main = match spec.app.is_dir() {
        true if !spec.app.join(MAIN).is_file() => {
            return Err(refuse(&spec.app, format!("it is a folder with no {MAIN}"))
                .help("to compile Rust source that you trust, pass --build instead of --app"));
        }
        true => listing.add_folder(&spec.app, "app", false).map(|()| MAIN.into())?,
        false => {
            let name =
                spec.app.file_name().unwrap_or_default().to_string_lossy().replace('\n', " ");
            listing.add_file(&spec.app, format!("app/{name}")).map(|()| name)?
        }
    };
    if let Some(packages) = &spec.packages {
        listing.add_folder(packages, "packages", true)?;
    }

    let mut wasm = Vec::new();
    let entry = format!("{}\n{main}", app_name(&spec.app).replace('\n', " "));
    sandbox::add_file(&mut wasm, SCRIPT_ENTRY, entry.as_bytes());
    let mut contents = Vec::new();
    for Listed { path, packed_as, size } in &listing.files {
        contents.clear();
        let read = File::open(path).and_then(|file| file.take(*size).read_to_end(&mut contents));
        read.map_err(|error| refuse(path, error))?;
        sandbox::add_file(&mut wasm, packed_as, &contents);
    }
    Ok(wasm)
}

fn refuse(path: &Path, why: impl Display) -> Fault {
    Fault::usage(format!("cannot read the app {}: {why}", path.display()))
}

struct Listed {
    path: PathBuf,
    packed_as: String,
    size: u64,
}

/// The files to pack, checked against the limits before any is read.
struct Listing {
    files: Vec<Listed>,
    bytes: u64,
    entries: usize,
    /// Canonical paths of what the job reads, writes or keeps secret.
    left_out: HashSet<PathBuf>,
    private: HashSet<PathBuf>,
}

impl Listing {
    fn new(spec: &Spec, private: HashSet<PathBuf>) -> Listing {
        let (output, cache) =
            (spec.output.as_ref().map(PathBuf::from), sandbox::cache_folder().ok());
        let own = [
            &output,
            &cache,
            &spec.report,
            &spec.rejects,
            &spec.keys,
            &spec.work_dir,
            &spec.packages,
        ];
        // Inputs reach the script as records, and can be far larger than a pack.
        let inputs = spec.inputs.values().flatten().map(Path::new);
        let paths = own.into_iter().flatten().map(PathBuf::as_path).chain(inputs);
        let matched = spec.inputs.values().flatten().filter(|it| !Path::new(it).exists());
        let matched = matched.flat_map(|pattern| glob::glob(pattern)).flatten().flatten();
        let left_out = paths
            .map(PathBuf::from)
            .chain(matched)
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        Listing { files: Vec::new(), bytes: 0, entries: 0, left_out, private }
    }

    fn add_folder(&mut self, folder: &Path, mount: &str, is_packages: bool) -> Result<()> {
        let root = folder.canonicalize().map_err(|error| refuse(folder, error))?;
        if !root.is_dir() {
            return Err(refuse(folder, "it is not a folder"));
        }
        let mut entries =
            WalkDir::new(&root).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            self.entries += 1;
            if self.entries > SCRIPT_ENTRIES {
                let why = format!("it holds more than {SCRIPT_ENTRIES} files and folders");
                return Err(refuse(folder, why).help(KEEP_SMALL));
            }
            let entry = match entry {
                Err(error) if error.path().is_some_and(|it| is_hidden(it, is_packages)) => continue,
                entry => entry.map_err(|error| refuse(folder, error))?,
            };
            let within = entry.path().strip_prefix(&root).unwrap_or(entry.path());
            let shown = folder.join(within);
            let real = entry.path().canonicalize().map_err(|error| refuse(&shown, error))?;
            if is_hidden(entry.path(), is_packages) || self.leaves_out(&real, is_packages) {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            } else if entry.path_is_symlink() && !self.is_packed(&real, &root, is_packages) {
                return Err(refuse(&shown, "it is a link to something outside the app's files")
                    .help("put a copy in its place"));
            } else if entry.depth() > SCRIPT_DEPTH {
                return Err(refuse(&shown, format!("it lies over {SCRIPT_DEPTH} folders deep")));
            } else if real.ancestors().any(|path| self.private.contains(path)) {
                return Err(refuse(folder, "it holds the catalog or its data")
                    .help("a script can read all of its folder, so keep it in one of its own"));
            } else if entry.file_type().is_file() {
                let within =
                    within.to_str().ok_or_else(|| refuse(&shown, "its name is not UTF-8"))?;
                self.add_file(&shown, format!("{mount}/{within}"))?;
            }
        }
        Ok(())
    }

    /// Whether `path`, which is canonical, is kept from the script.
    fn leaves_out(&self, path: &Path, is_packages: bool) -> bool {
        let is_code = path.extension().is_some_and(|suffix| suffix == "py");
        is_hidden(path, is_packages)
            || (!is_code && self.left_out.contains(path))
            || (path.is_dir() && MARKERS.iter().any(|marker| path.join(marker).exists()))
    }

    /// Whether `target`, where a link leads, lies under `root` and is packed in its own right.
    fn is_packed(&self, target: &Path, root: &Path, is_packages: bool) -> bool {
        let mut within = target.ancestors().take_while(|path| *path != root);
        target.starts_with(root) && !within.any(|path| self.leaves_out(path, is_packages))
    }

    fn add_file(&mut self, path: &Path, packed_as: String) -> Result<()> {
        let metadata = path.metadata().map_err(|error| refuse(path, error))?;
        if !metadata.is_file() {
            return Err(refuse(path, "it is not a plain file"));
        }
        if packed_as.len() > APP_PATH_BYTES {
            return Err(refuse(path, format!("its path is over {APP_PATH_BYTES} bytes long")));
        }
        // Native code cannot run. Its name alone lets the runtime say so, should it be imported.
        let is_native = [".so", ".pyd", ".dylib"].iter().any(|suffix| packed_as.ends_with(suffix));
        let size = if is_native || packed_as.contains(".so.") { 0 } else { metadata.len() };
        self.bytes = self.bytes.saturating_add(size).saturating_add(packed_as.len() as u64);
        self.files.push(Listed { path: path.into(), packed_as, size });
        if self.bytes <= SCRIPT_BYTES {
            return Ok(());
        }
        let largest = self.files.iter().max_by_key(|file| file.size).expect("one was just added");
        let what = format!("the script's files take more than {}", ByteSize(SCRIPT_BYTES));
        let detail = format!("{} takes {}", largest.path.display(), ByteSize(largest.size));
        Err(Fault::usage(what).detail(detail).help(KEEP_SMALL))
    }
}

const KEEP_SMALL: &str =
    "keep the script in a folder of its own, and pass large data as an input or with --file";

/// A name that starts with a dot may be a secret, such as `.env`. Packages keep data under them.
fn is_hidden(path: &Path, is_packages: bool) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name == b"__pycache__" || (!is_packages && name.starts_with(b"."))
}
