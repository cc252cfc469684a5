//! What a model is told of a run.

use super::child::Ended;
use crate::job::Report;
use crate::job::limits::MCP_LOG_BYTES;
use crate::sandbox::clip;
use serde::Deserialize;
use serde_json::value::RawValue;

/// How a script that ends in one value, or in `write_json`, writes each record.
#[derive(Deserialize)]
struct Bare<'a> {
    #[serde(borrow)]
    key: &'a RawValue,
    value: Option<&'a str>,
}

/// The rows or the error, and then what else the model should know.
pub fn texts(ended: &Ended, report: &Report, most_rows: usize) -> Vec<String> {
    let mut notes = Vec::new();
    let main = match &report.error {
        Some(error) => clip(&format!("error: {error}"), MCP_LOG_BYTES),
        None => rows(ended, report, most_rows, &mut notes),
    };
    if let (Some(first), None) = (report.first, &report.error) {
        notes
            .push(format!("This was a trial, on at most the first {first} rows of each data set."));
    }
    let printed = ended.stderr.lines().filter_map(|line| line.strip_prefix('[')?.split_once("] "));
    let printed: Vec<_> = printed.map(|(_, text)| text).collect();
    let counters = report.counters.iter().map(|(name, count)| format!("{name}: {count}"));
    for (title, text) in [
        ("Warnings", report.warnings.join("\n")),
        ("Counters", counters.collect::<Vec<_>>().join("\n")),
        ("The script printed", printed.join("\n")),
    ] {
        let cut = if text.len() > MCP_LOG_BYTES { " (cut short)" } else { "" };
        notes.extend(
            (!text.is_empty()).then(|| format!("{title}{cut}:\n{}", clip(&text, MCP_LOG_BYTES))),
        );
    }
    [main].into_iter().chain((!notes.is_empty()).then(|| notes.join("\n"))).collect()
}

/// A line of JSON for each whole row that fits.
fn rows(ended: &Ended, report: &Report, most: usize, notes: &mut Vec<String>) -> String {
    let text = String::from_utf8_lossy(&ended.stdout.start);
    let whole = text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
    let mut rows: Vec<_> = whole.take(most).collect();
    let columns = report.columns.iter().map(|it| (it.name.as_str(), it.kind.as_str()));
    if columns.eq([("key", "json"), ("value", "text")]) {
        let bare = rows.iter().map(|row| {
            let Bare { key, value } = serde_json::from_str(row).ok()?;
            value.is_none_or(str::is_empty).then(|| key.get())
        });
        rows = bare.collect::<Option<_>>().unwrap_or(rows);
    }
    let (shown, all) = (rows.len(), ended.stdout.lines);
    if (shown as u64) < all {
        notes.push(format!(
            "The result is cut: it has {all} rows, and the first {shown} are shown. Aggregate, \
             filter, select fewer fields, or sort and take the first few."
        ));
    }
    match all {
        0 => "The result has no rows.".into(),
        _ if shown == 0 => "The first row is too large to show.".into(),
        _ => rows.join("\n"),
    }
}
