//! The report as one self-contained page, whose size is bounded however many tasks there are.

mod charts;
mod markup;
mod operations;
mod overview;
mod partitions;
mod run;
mod setbacks;
mod steps;
mod timeline;
mod trouble;

pub use run::outcome_name;

use super::watchers::PageId;
use crate::job::Report;
use markup::html;
use run::Run;

/// The page for a finished job, as one file. It holds no script.
pub fn page(report: &Report) -> String {
    document(report, None)
}

/// The page with a script that keeps it current.
pub fn live(report: &Report, id: PageId) -> String {
    document(report, Some(id))
}

/// What stands in the page's `main`: always the same elements, some of them empty.
pub fn sections(report: &Report) -> String {
    type Section = fn(&mut String, &Run);
    let sections: [(&str, Section); 12] = [
        ("job", overview::job),
        ("error", trouble::error),
        ("warnings", trouble::warnings),
        ("operations", operations::operations),
        ("steps", steps::steps),
        ("timeline", timeline::timeline),
        ("throughput", charts::throughput),
        ("partitions", partitions::partitions),
        ("losses", setbacks::lost_workers),
        ("attempts", setbacks::attempts),
        ("counters", overview::counters),
        ("skipped", trouble::skipped),
    ];
    let run = Run::new(report);
    let mut out = String::new();
    for (id, section) in sections {
        html!(&mut out, "<section id='{}'>", id);
        section(&mut out, &run);
        html!(&mut out, "</section>\n");
    }
    out
}

fn document(report: &Report, live: Option<PageId>) -> String {
    let sections = sections(report);
    // No text in the page can hold the page's own hash, so none can pass for its style or script.
    let mut hasher = blake3::Hasher::new();
    let nonce = hasher.update(report.app.as_bytes()).update(sections.as_bytes()).finalize();
    let mut out = String::new();
    html!(
        &mut out,
        "<!doctype html>\n<html lang='en'><meta charset='utf-8'>"
        "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
        "style-src 'nonce-{0}'; script-src 'nonce-{0}'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'\">"
        "<meta name='viewport' content='width=device-width, initial-scale=1'>"
        "<title>{1} · mr</title><link rel='icon' href='data:,'>\n<style nonce='{0}'>\n",
        nonce,
        report.app,
    );
    out.extend([include_str!("page.css"), "</style>\n"]);
    // Nothing but the sections stands in `main`, so that the script can match them by place.
    html!(&mut out, "<main data-page='{}'>", live.unwrap_or_default());
    out.extend([&sections, "</main>\n"]);
    if live.is_some() {
        html!(&mut out, "<script nonce='{}'>\n", nonce);
        out.extend([include_str!("live.js"), "</script>\n"]);
    }
    out
}

#[cfg(test)]
mod tests;
