//! Random edits, after each of which a job with a cache must give what one with an empty cache does.

use super::{entry_files, ran};
use crate::python::ready_dir;
use crate::support::{Dir, app, run};
use fastrand::Rng;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::{self, File};

const SCRIPT: &str = r#"
import random, time, mr
long = mr.output("long", ["word"])
def job(suffix="", sorted="false"):
    prefix = mr.open_text("prefix").read()
    def see(row):
        word = row["word"]
        if word == "panic":
            raise ValueError("as asked")
        look = {"clock": lambda: int(time.time()), "random": random.random, "name": mr.source_name}
        seen = str(look.get(word, lambda: word)())
        if len(seen) > 4:
            long.write(word=seen)
            print(seen)
        mr.count("words")
        return prefix + seen + suffix, 1
    words = mr.rows({"word": str}).map(see)
    counts = (words.sorted() if sorted == "true" else words).sum_by_key()
    return counts.map(lambda word, n, total: (word, n * total + EDITION), total=counts.sum(1))
"#;

struct Model {
    dir: Dir,
    rng: Rng,
    /// Each flag with the values that it takes, and the index of the current one.
    flags: Vec<(&'static [&'static str], usize)>,
    app: String,
}

impl Model {
    fn new(dir: Dir, seed: u64, app: String) -> Model {
        let flags: [&[&str]; 8] = [
            &["", "--param suffix=s"],
            &["", "--param sorted=true"],
            &["--now 2026-01-01T00:00:00Z", "--now 2027-01-01T00:00:00Z"],
            &["--split-size 300", "--split-size 500"],
            &["--reducers 2", "--reducers 3"],
            &["", "--output-format jsonl", "--partition-by value"],
            &["", "--where \"word <> 'ab'\"", "--first 70"],
            &["in", "--catalog open.toml", "--catalog one.toml", "--catalog two.toml"],
        ];
        dir.write("p", "").write("open.toml", "[t]\npath = 'in'");
        dir.write("one.toml", "[t]\npath = 'in'\nwhere = 'owner = 1'");
        dir.write("two.toml", "[t]\npath = 'in'\nwhere = 'owner = 2'");
        let mut model =
            Model { dir, rng: Rng::with_seed(seed), flags: flags.map(|it| (it, 0)).into(), app };
        (0..3).for_each(|_| model.add());
        model.edit_script();
        model
    }

    fn rows(&mut self, most: usize) -> String {
        let row = |rng: &mut Rng| {
            let word = match rng.usize(..60) {
                special @ ..5 => ["clock", "random", "index", "name", "panic"][special].into(),
                5 => "\"a\nb,1\nc\"".into(),
                _ => (0..2).map(|_| rng.char('a'..='c')).collect::<String>(),
            };
            format!("{word},{}\n", rng.u8(1..=2))
        };
        (0..self.rng.usize(1..most)).map(|_| row(&mut self.rng)).collect()
    }

    fn new_name(&mut self) -> String {
        format!("in/{}.csv", self.rng.u32(1_000..9_999))
    }

    fn add(&mut self) {
        let (name, rows) = (self.new_name(), self.rows(150));
        self.dir.write(&name, format!("word,owner\n{rows}"));
    }

    fn edit_script(&mut self) {
        self.dir.write("job.py", SCRIPT.replace("EDITION", &self.rng.u8(..3).to_string()));
    }

    /// Says what it did.
    fn edit(&mut self) -> &'static str {
        let names = self.dir.list("in");
        let name = format!("in/{}", self.rng.choice(&names).unwrap());
        let (path, text) =
            (self.dir.path(&name), fs::read_to_string(self.dir.path(&name)).unwrap());
        let edits = [
            "add",
            "remove",
            "rename",
            "append",
            "truncate",
            "same size and time",
            "flag",
            "flag",
            "flag",
            "side file",
            "script",
            "damage",
            "nothing",
        ];
        let edit = self.rng.choice(edits).unwrap();
        match edit {
            "add" => self.add(),
            "remove" if names.len() > 1 => fs::remove_file(path).unwrap(),
            "rename" => fs::rename(path, {
                let name = self.new_name();
                self.dir.path(&name)
            })
            .unwrap(),
            "append" => fs::write(path, text + &self.rows(40)).unwrap(),
            "truncate" => {
                let end = text[..text.len() / 2].rfind(",2\n").map_or(text.len(), |at| at + 3);
                fs::write(path, &text[..end]).unwrap()
            }
            "same size and time" => {
                let modified = path.metadata().unwrap().modified().unwrap();
                fs::write(&path, text.replacen("a,", "z,", 1)).unwrap();
                File::open(path).unwrap().set_modified(modified).unwrap();
            }
            "flag" => {
                let at = self.rng.usize(..self.flags.len());
                self.flags[at].1 = self.rng.usize(..self.flags[at].0.len());
            }
            "side file" => _ = self.dir.write("p", self.rng.u8(..3).to_string()),
            "script" => self.edit_script(),
            "damage" => {
                for file in entry_files(&self.dir).iter().filter(|_| self.rng.u8(..4) == 0) {
                    let length = file.metadata().unwrap().len();
                    File::options().write(true).open(file).unwrap().set_len(length / 2).unwrap();
                }
            }
            _ => {}
        }
        edit
    }

    /// The output, the rejects, the counters and skipped records, and what the app printed.
    fn run(&self, cache: &str) -> (BTreeMap<String, Vec<u8>>, String, [Value; 3], Vec<String>) {
        let flags: Vec<_> = self.flags.iter().map(|(values, at)| values[*at]).collect();
        let fixed = "--file prefix=p --max-bad-records 999 --rejects r --report report.json -o out --overwrite";
        let args = format!("run --app {} {fixed} --cache {cache} {}", self.app, flags.join(" "));
        let stderr = run(&mut self.dir.mr(&args)).ok().stderr;
        let mut printed: Vec<_> =
            stderr.lines().filter(|it| it.starts_with('[')).map(String::from).collect();
        printed.sort();
        let report =
            ["counters", "bad_records", "skipped_records"].map(|it| self.dir.report()[it].clone());
        (self.dir.tree("out"), fs::read_to_string(self.dir.path("r")).unwrap(), report, printed)
    }

    /// Gives how many tasks ran, with the cache and without.
    fn check(mut self, edits: usize) -> [u64; 2] {
        let (mut history, mut counts) = (Vec::new(), [0, 0]);
        for _ in 0..edits {
            history.push(self.edit());
            let cached = self.run("c");
            counts[0] += ran(&self.dir).iter().sum::<u64>();
            assert!(cached == self.run("empty"), "after {history:?}, with {:?}", self.flags);
            counts[1] += ran(&self.dir).iter().sum::<u64>();
            fs::remove_dir_all(self.dir.path("empty")).unwrap();
        }
        counts
    }
}

#[test]
fn a_component_gives_what_it_would_with_an_empty_cache() {
    for seed in 0..2 {
        let [cached, cold] = Model::new(Dir::new(), seed, app("observer")).check(40);
        assert!(3 * cached < 2 * cold, "seed {seed}: {cached} of {cold} tasks ran");
    }
}

#[test]
fn a_script_gives_what_it_would_with_an_empty_cache() {
    let [cached, cold] = Model::new(ready_dir(), 2, "job.py".into()).check(20);
    assert!(cached < cold, "{cached} of {cold} tasks ran");
}

#[test]
fn a_script_that_never_reads_the_clock_is_reused_at_another_time() {
    let dir = ready_dir();
    dir.write("in.csv", "city,amount\nOslo,1\n");
    let source = "import mr\njob = mr.table().group_by('city').sum('amount')";
    for year in [2026, 2027] {
        let args = format!("in.csv --cache c --now {year}-01-01T00:00:00Z");
        assert_eq!(crate::python::script(&dir, source, &args).ok().text(), "city,amount\nOslo,1\n");
    }
    assert_eq!(ran(&dir), [0, 0]);
}
