//! The examples in the manual print what it says that they do.

use super::ready_dir;
use crate::support::{Dir, root, run};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const PYTHON_PAGE: &str = include_str!("../../../docs/python.md");

/// Goes through a page as a reader would, and gives the number of commands that it ran. A block of
/// Python that starts with `# NAME.py` is that file. So is what `cat` or `zcat` shows of a file that
/// is not there yet.
pub fn follow(dir: &Dir, page: &str) -> usize {
    let (mut events, mut commands) = (Parser::new(page), 0);
    while let Some(event) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event else { continue };
        let Some(Event::Text(block)) = events.next() else { continue };
        match (&*language, block.strip_prefix("# ").and_then(|rest| rest.lines().next())) {
            ("python", Some(name)) => _ = dir.write(name, block.as_bytes()),
            ("console", _) => {
                for entry in format!("\n{}", block.trim_end()).split("\n$ ").skip(1) {
                    let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
                    enter(dir, command, shown);
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    commands
}

fn enter(dir: &Dir, command: &str, shown: &str) {
    match command.split_once(' ') {
        Some(("cat", name)) if !name.contains('*') && !dir.path(name).exists() => {
            dir.write(name, format!("{shown}\n"));
        }
        Some(("zcat", name)) if !dir.path(name).exists() => {
            let plain = name.strip_suffix(".gz").unwrap();
            dir.write(plain, format!("{shown}\n")).shell(&format!("gzip {plain}")).ok();
        }
        _ => {}
    }
    let mut shell = dir.command("bash");
    shell.args(["-eo", "pipefail", "-c", command]).env("LC_ALL", "C");
    shell.env("PYTHONPATH", root().join("guest-sdk/python")).env("PYTHONDONTWRITEBYTECODE", "1");
    assert_eq!(run(&mut shell).ok().text().trim_end(), shown, "{command}");
}

#[test]
fn the_examples_of_the_python_page_give_their_output() {
    assert!(follow(&ready_dir(), PYTHON_PAGE) > 10);
}

#[test]
#[ignore = "needs DuckDB"]
fn duckdb_reads_the_parquet_that_the_python_page_writes() {
    let dir = ready_dir();
    follow(&dir, PYTHON_PAGE);

    let query = "select day, typeof(start), pages from 'out/visits/*/*.parquet' order by day";
    let code = format!("import duckdb\nfor row in duckdb.sql({query:?}).fetchall(): print(*row)");
    let expected = "2026-03-01 TIMESTAMP WITH TIME ZONE ['/home', '/cart']\n\
                    2026-03-02 TIMESTAMP WITH TIME ZONE ['/home']\n";
    assert_eq!(run(dir.command("python3").args(["-c", &code])).ok().text(), expected);
}

#[test]
fn the_examples_of_the_readme_give_their_output() {
    let dir = ready_dir();
    run(&mut dir.mr("setup sql")).ok();
    assert!(follow(&dir, include_str!("../../../README.md")) > 1);
}
