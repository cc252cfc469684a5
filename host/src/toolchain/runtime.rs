//! The runtimes: one component that loads any script, and one that runs any query. The wheel's
//! binary carries them; any other builds each once, from the source that it carries, into its cache.

use super::{embedded, rust, script, tool};
use crate::job::{During, Fault, Result, Spec};
use crate::sandbox;
use bytes::Bytes;
use memmap2::MmapOptions;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Runtime {
    /// For scripts
    Python,
    /// For queries
    Sql,
}

/// What differs between the runtimes.
struct Recipe {
    /// As `mr setup` takes it.
    word: &'static str,
    title: &'static str,
    /// Empty, but in the wheel.
    carried: &'static [u8],
    /// Each embedded folder that goes into it, and its place in the source that is built.
    sources: &'static [(&'static str, &'static str)],
    takes: &'static str,
    needs: &'static str,
    /// Given the source and a folder to work in, gives the path of the component.
    build: fn(&Path, &Path) -> Result<PathBuf>,
}

// Each use of a constant could put another copy of the component in the binary.
static PYTHON: Recipe = Recipe {
    word: "python",
    title: "the Python runtime",
    carried: include_bytes!(concat!(env!("OUT_DIR"), "/python.wasm")),
    sources: &[
        ("embedded/rust", ""),
        ("embedded/python", "python"),
        ("embedded/runtime", "runtime"),
    ],
    takes: "a few minutes",
    needs: "it needs Python 3.11 or later, and rustup; the wheel of mr needs neither",
    build: build_python,
};

static SQL: Recipe = Recipe {
    word: "sql",
    title: "the query runtime",
    carried: include_bytes!(concat!(env!("OUT_DIR"), "/sql.wasm")),
    sources: &[("embedded/query", "")],
    takes: "about ten minutes on two cores",
    needs: "it needs rustup; the wheel of mr does not",
    build: build_sql,
};

impl Runtime {
    /// The one that the app of `spec` needs, unless it is a component.
    pub fn of(spec: &Spec) -> Option<Runtime> {
        let is_sql = spec.app.extension().is_some_and(|it| it.eq_ignore_ascii_case("sql"));
        match spec.query {
            Some(_) => Some(Runtime::Sql),
            None if script::is_script(&spec.app) => Some(Runtime::Python),
            None => is_sql.then_some(Runtime::Sql),
        }
    }

    /// The runtime that works with it on a job that needs both.
    pub fn partner(self) -> Option<Runtime> {
        (self == Runtime::Python).then_some(Runtime::Sql)
    }

    fn recipe(self) -> &'static Recipe {
        match self {
            Runtime::Python => &PYTHON,
            Runtime::Sql => &SQL,
        }
    }

    pub fn title(self) -> &'static str {
        self.recipe().title
    }

    pub fn component(self) -> Result<Bytes> {
        let Recipe { word, title, carried, .. } = self.recipe();
        if !carried.is_empty() {
            return Ok(Bytes::from_static(carried));
        }
        let path = self.cached()?;
        // SAFETY: only this user can write to the cache, and a build replaces the file, never edits it.
        let mapped =
            fs::File::open(&path).and_then(|it| unsafe { MmapOptions::new().populate().map(&it) });
        mapped.map(Bytes::from_owner).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Fault::usage(format!("{title} has not been set up"))
                .help(format!("run `mr setup {word}` once, with the mr of this version")),
            _ => Fault::engine(format!("cannot read {}: {error}", path.display())),
        })
    }

    /// Builds it unless it is there, and says so on standard error.
    pub fn set_up(self) -> Result<()> {
        let Recipe { word, title, carried, takes, needs, .. } = self.recipe();
        if !carried.is_empty() || self.cached()?.exists() {
            return Ok(());
        }
        let path = self.cached()?;
        let work = path.with_file_name(format!("{word}-build"));
        fs::create_dir_all(&work).during(|| format!("create {}", work.display()))?;
        let _lock = tool::lock(&work)?;
        if path.exists() {
            return Ok(());
        }
        eprintln!("Building {title}. This takes {takes}, once.");
        self.build(&work, &path).map_err(|fault| fault.help(*needs))
    }

    /// Its name tells it from the runtimes of other versions of `mr`.
    fn cached(self) -> Result<PathBuf> {
        let Recipe { word, title, sources, .. } = self.recipe();
        let folder = sandbox::cache_folder().map_err(|why| {
            Fault::usage(format!("there is no folder to keep {title} in: {why}"))
                .help("set MR_CACHE_DIR to a folder that only you can write to")
        })?;
        let mut hasher = blake3::Hasher::new();
        for (path, text) in sources.iter().flat_map(|(folder, _)| embedded::files(folder)) {
            hasher.update(format!("{path}\0{}\0", text.len()).as_bytes()).update(text.as_bytes());
        }
        Ok(folder.join(format!("{word}-{}.wasm", &hasher.finalize().to_hex()[..16])))
    }

    /// `work` is kept, so that the next version compiles only what has changed.
    fn build(self, work: &Path, to: &Path) -> Result<()> {
        let (Recipe { sources, build, .. }, source) = (self.recipe(), work.join("sdk"));
        let _ = fs::remove_dir_all(&source);
        sources
            .iter()
            .try_for_each(|(folder, place)| embedded::unpack(folder, &source.join(place)))?;
        rust::add_target(&source)?;
        let built = build(&source, work)?;
        tool::write_whole(to, &fs::read(&built).during(|| format!("read {}", built.display()))?)
    }
}

fn build_python(sdk: &Path, work: &Path) -> Result<PathBuf> {
    let (mut python, built) = (Command::new("python3"), work.join("python.wasm"));
    python.arg("-B").arg(sdk.join("runtime/build.py")).arg(work).arg(&built);
    python.stderr(Stdio::inherit());
    match tool::run(&mut python, "install Python 3.11 or later")?.status.success() {
        true => Ok(built),
        false => Err(Fault::usage("cannot build the Python runtime")),
    }
}

fn build_sql(source: &Path, work: &Path) -> Result<PathBuf> {
    let (mut cargo, built) = super::query_build::command(source, work);
    match tool::run(cargo.stderr(Stdio::inherit()), rust::INSTALL)?.status.success() {
        true => Ok(built),
        false => Err(Fault::usage("cannot build the query runtime")),
    }
}
