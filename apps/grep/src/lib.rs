//! Keeps the lines that match a regular expression, in input order. With `--record-start`, it keeps
//! the records that have such a line.

use mr_guest::text::Pattern;
use mr_guest::{Job, Out, Params, Result, input};

mr_guest::app!(job, "pattern": "A regular expression, in the syntax of Rust's `regex` crate");

fn job(params: &Params) -> Result<Job> {
    let pattern: Pattern = params.get("pattern")?;
    let map = move |lines: &[u8], out: &mut Out<Vec<u8>>| {
        let mut found = pattern.lines(lines);
        if !out.block_is_record() {
            found.for_each(|line| out.push(line));
        } else if found.next().is_some() {
            out.push(&lines[..lines.len() - 1]);
        }
    };
    Ok(input::byte_blocks().map(map).write())
}
