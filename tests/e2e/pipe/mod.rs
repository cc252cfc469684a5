//! `mr pipe`, in a shell and under Spark.

mod hadoop;
mod refusals;
mod same;
mod spark;
mod sql;

use crate::support::{Dir, app};

const SORT: &str = "LC_ALL=C sort";

/// The shell command `mr pipe ARGS` on the app `name`.
fn pipe(name: &str, args: &str) -> String {
    format!("mr pipe {args} --app {}", shlex::try_quote(&app(name)).unwrap())
}

/// A whole step; `map` holds the arguments that only its map takes.
fn step(name: &str, flags: &str, map: &str) -> String {
    let reduce = pipe(name, &format!("reduce {flags}"));
    format!("{} | {SORT} | {reduce}", pipe(name, &format!("map {flags} {map}")))
}

/// Compares as bytes, but shows a difference as text.
#[track_caller]
fn assert_same(ours: &[u8], theirs: &[u8]) {
    assert!(!theirs.is_empty());
    let lines = |bytes| <[u8]>::split(bytes, |&byte| byte == b'\n').map(<[u8]>::escape_ascii);
    for (ours, theirs) in lines(ours).zip(lines(theirs)) {
        assert_eq!(ours.to_string(), theirs.to_string());
    }
    assert_eq!(ours.len(), theirs.len());
}

/// What `mr run` writes with one reducer, which is the order that one sort gives.
fn reference(dir: &Dir, name: &str, args: &str) -> Vec<u8> {
    dir.run(name, &format!("--reducers 1 {args}")).ok().stdout
}

/// Seeded lines of the bytes that a line protocol could trip on.
fn awkward_lines(count: usize) -> Vec<u8> {
    let bytes = b"\0\x01\t\r !!09a~\x7f\xc3\xa9\xff\\";
    let mut rng = fastrand::Rng::with_seed(4);
    let mut text = b"first\n".to_vec();
    for _ in 0..count {
        text.extend((0..rng.usize(..6)).map(|_| bytes[rng.usize(..bytes.len())]));
        text.push(b'\n');
    }
    text
}
