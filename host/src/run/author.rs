//! `--for-author`: a report that can be returned to an app's author, who has no command line here
//! and should learn nothing of this machine.

use crate::job::limits::{PREVIEW_BYTES, SCRIPT_BYTES};
use crate::job::{Error, ErrorKind, FOR_OPERATOR, Report, Spec, printable};
use crate::sandbox::clip;
use crate::toolchain;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// What the SDKs' own advice starts its flags with. Any other `--` in an app's text is the author's.
const SDK_FLAGS: [&str; 10] = [
    "--file",
    "--param",
    "--packages",
    "--target",
    "--app",
    "--input",
    "--encoding",
    "--null",
    "--type",
    "--max-bad",
];

const PLAIN_WORDS: [(&str, &str); 4] = [
    ("--job-timeout", "time limit"),
    ("--job-output", "output limit"),
    ("--where", "filter"),
    ("--input", "the input"),
];

pub fn address_to_author(spec: &Spec, report: &mut Report) {
    if let Some(error) = &report.error {
        tracing::warn!("{}", printable(&error.to_string()));
    }
    let (name, text) = script(&spec.app).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    for error in report.error.iter_mut().chain(&mut report.bad_records).chain(&mut report.bad_files)
    {
        remove_paths(spec, error);
        remove_flags(error);
        error.backtrace.iter_mut().for_each(|frame| add_source(frame, &name, &lines));
        error.help.extend(advice(error.kind).map(String::from));
    }
    report.operator_warnings =
        report.warnings.extract_if(.., |it| it.starts_with(FOR_OPERATOR)).collect();
    let cleaned = report.warnings.iter().filter_map(|it| before_flag(&last_names(it), &["--"]));
    report.warnings = cleaned.collect();
    (report.inputs, report.output) = (Vec::new(), None);
    for attempt in &mut report.attempts {
        attempt.reason = None;
        attempt.worker.clear();
    }
}

fn advice(kind: ErrorKind) -> Option<&'static str> {
    Some(match kind {
        ErrorKind::Timeout => "look for a loop that never ends, or do less work for each record",
        ErrorKind::Memory => "hold fewer records at once: filter and aggregate before you gather",
        ErrorKind::Stack => "look for a recursion that never ends",
        ErrorKind::Engine => "the app is not at fault; try again later",
        _ => return None,
    })
}

fn remove_paths(spec: &Spec, error: &mut Error) {
    error.repeat = None;
    let is_in_data_set = |file: &str| {
        file.split_once('/').is_some_and(|(first, _)| spec.catalog.data_sets.contains_key(first))
    };
    let file = error.file.take_if(|file| !is_in_data_set(file));
    let own = [&spec.packages, &spec.work_dir, &spec.catalog.file].into_iter().flatten();
    for path in
        file.as_deref().map(Path::new).into_iter().chain(own.chain([&spec.app]).map(Path::new))
    {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.components().count() > 1 {
            error.message = error.message.replace(&*path.to_string_lossy(), &name);
        }
    }
    error.file = error.file.take().or(file.map(|file| last_name(&file).into()));
    // Only the first line is the engine's, and an app's failure names no path there but its file.
    if !error.kind.is_app_failure() && error.key.is_none() {
        let (what, detail) =
            error.message.split_at(error.message.find('\n').unwrap_or(error.message.len()));
        error.message = last_names(what) + detail;
    }
    error.help.iter_mut().for_each(|help| *help = last_names(help));
}

/// `text` with each absolute path or URL cut down to its last name.
fn last_names(text: &str) -> String {
    let is_path = |word: &str| {
        word.trim_start_matches(['`', '(', '"']).starts_with('/') || word.contains("://")
    };
    let words = text.split(' ').map(|word| if is_path(word) { last_name(word) } else { word });
    words.collect::<Vec<_>>().join(" ")
}

fn last_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

fn remove_flags(error: &mut Error) {
    let mut lines = error.message.lines();
    let mut what = lines.next().unwrap_or_default().to_owned();
    if error.key.is_none() {
        PLAIN_WORDS.iter().for_each(|(flag, words)| what = what.replace(flag, words));
        what = what.replace(" --", " ");
    }
    let detail = lines.filter_map(|line| before_flag(line, &SDK_FLAGS));
    error.message = [what].into_iter().chain(detail).collect::<Vec<_>>().join("\n");
    let for_author = error.help.iter().filter(|help| !help.contains("MR_"));
    error.help = for_author.filter_map(|help| before_flag(help, &["--"])).collect();
}

/// The clauses of `line` before the first that names one of `flags`, if there are any.
fn before_flag(line: &str, flags: &[&str]) -> Option<String> {
    let Some(flag) = flags
        .iter()
        .filter_map(|flag| line.find(&format!(" {flag}")))
        .min()
        .or(flags.iter().any(|flag| line.starts_with(flag)).then_some(0))
    else {
        return Some(line.into());
    };
    let end = [": ", "; ", ". "].iter().filter_map(|mark| line[..flag].rfind(mark)).max()?;
    Some(line[..end].into())
}

/// The name that frames have for the script's own file, and its text. A frame is the app's word, so
/// no other file is opened for one.
fn script(app: &Path) -> Option<(String, String)> {
    let path = toolchain::main_file(app)?;
    let mut bytes = Vec::new();
    File::open(&path).ok()?.take(SCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
    Some((path.file_name()?.to_str()?.into(), String::from_utf8_lossy(&bytes).into_owned()))
}

/// From `job.py:3 in f` to `job.py:3 in f: return 1 / 0`.
fn add_source(frame: &mut String, name: &str, lines: &[&str]) {
    let number = || frame.strip_prefix(name)?.strip_prefix(':')?.split(' ').next()?.parse().ok();
    if let Some(line) = number().and_then(|number: usize| lines.get(number.checked_sub(1)?)) {
        *frame += &format!(": {}", clip(line.trim(), PREVIEW_BYTES));
    }
}
