//! From the way an instance died to a fault that its author can act on.

use super::clip;
use super::demangle::demangle;
use super::log::Log;
use super::symbols::{Symbol, Symbols};
use crate::job::limits::{FRAMES, MESSAGE_BYTES, PREVIEW_BYTES};
use crate::job::{ErrorKind, Fault};
use bytesize::ByteSize;
use std::fmt;
use wasmtime::{FrameInfo, Trap, WasmBacktrace};

/// What messages call an app. A query's author knows nothing of apps.
#[derive(Clone, Copy, PartialEq)]
pub enum Title<'a> {
    App(&'a str),
    Query,
}

impl fmt::Display for Title<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Title::App(name) => write!(f, "app `{name}`"),
            Title::Query => f.write_str("the query"),
        }
    }
}

pub fn protocol(app: Title, why: &str) -> Fault {
    Fault::new(ErrorKind::Protocol, format!("{app} broke the interface ({why})"))
}

pub fn past_limit(app: Title, why: &str) -> Fault {
    Fault::new(ErrorKind::Quota, format!("{app} went past a limit ({why})"))
}

pub fn memory(app: Title, limit: u64) -> Fault {
    let what = format!("{app} needed more than {} of memory", ByteSize(limit));
    Fault::new(ErrorKind::Memory, what).help("if that is meant, raise --app-memory")
}

/// For an error that `run-map` or `run-reduce` returned.
pub fn returned(app: Title, text: &str) -> Fault {
    exception(app, text).unwrap_or_else(|| {
        Fault::new(ErrorKind::Error, format!("{app} failed")).detail(clip(text, MESSAGE_BYTES))
    })
}

/// For an error that `plan` returned.
pub fn refused(app: Title, text: &str) -> Fault {
    let what = match app {
        Title::App(_) => format!("{app} refused the job"),
        Title::Query => format!("cannot run {app}"),
    };
    exception(app, text).unwrap_or_else(|| Fault::usage(what).detail(clip(text, MESSAGE_BYTES)))
}

/// Advises on what the query's author can change. The frames of its runtime would tell them nothing.
pub fn advise_on_query(fault: &mut Fault) {
    let advice = match fault.kind {
        ErrorKind::Timeout | ErrorKind::Memory | ErrorKind::Quota => {
            "look for a join without a condition, a recursion without an end, or a huge value"
        }
        ErrorKind::Stack => "nest its expressions and subqueries less deeply",
        ErrorKind::Panic | ErrorKind::Trap => {
            fault.what = "the query met a bug in the query runtime".into();
            "it may run if it is written another way"
        }
        _ => return,
    };
    fault.backtrace.clear();
    fault.help.insert(0, advice.into());
}

/// An uncaught Python exception, which the SDK returns as its traceback.
fn exception(app: Title, text: &str) -> Option<Fault> {
    let mut lines =
        text.strip_prefix("Traceback (most recent call last):")?.lines().skip(1).peekable();
    let mut frames = std::collections::VecDeque::new();
    while let Some(line) = lines.next_if(|line| line.starts_with("  ")) {
        let frame = || {
            let (file, rest) = line.strip_prefix("  File \"")?.split_once("\", line ")?;
            Some(clip(&format!("{file}:{}", rest.replacen(", in ", " in ", 1)), PREVIEW_BYTES))
        };
        if let Some(frame) = frame() {
            frames.push_front(frame);
            frames.truncate(FRAMES);
        }
    }
    let message = lines.take(MESSAGE_BYTES).collect::<Vec<_>>().join("\n");
    let mut fault = Fault::new(ErrorKind::Panic, format!("{app} raised an exception"));
    fault.backtrace = frames.into();
    Some(fault.detail(clip(&message, MESSAGE_BYTES)))
}

/// For an error that came from wasmtime, and not from a host function.
pub fn classify(app: Title, error: &wasmtime::Error, log: &mut Log, memory_limit: u64) -> Fault {
    let fault = |kind, did: &str| Fault::new(kind, format!("{app} {did}"));
    let cause = clip(&error.root_cause().to_string(), MESSAGE_BYTES);
    match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => fault(ErrorKind::Stack, "ran out of stack"),
        Some(Trap::MemoryOutOfBounds) if Untyped::of(error) == Some(Untyped::StackBelowZero) => {
            fault(ErrorKind::Stack, "ran out of stack")
        }
        Some(Trap::UnreachableCodeReached) if log.out_of_memory && memory_limit >= 1 << 32 => {
            fault(ErrorKind::Memory, "needed more than a 32-bit memory can hold, which is 4 GiB")
        }
        Some(Trap::UnreachableCodeReached) if log.out_of_memory => memory(app, memory_limit),
        Some(trap) => match log.take_panic().filter(|_| *trap == Trap::UnreachableCodeReached) {
            Some((place, message)) => {
                let mut fault = fault(ErrorKind::Panic, "panicked").detail(message);
                fault.backtrace.extend((!place.is_empty()).then(|| clip(&place, PREVIEW_BYTES)));
                fault
            }
            None => fault(ErrorKind::Trap, "trapped").detail(cause),
        },
        None if is_refused_memory(error) => refused_memory(&format!("run {app}")),
        None if Untyped::of(error) == Some(Untyped::SandboxLimit) => {
            fault(ErrorKind::Quota, "went past a limit of the sandbox").detail(cause)
        }
        None => protocol(app, "a value could not cross the wall").detail(cause),
    }
}

/// Whether the system had no memory or addresses to give. A memory's creator can pass on only text.
pub fn is_refused_memory(error: &wasmtime::Error) -> bool {
    error.is::<wasmtime::OutOfMemory>()
        || error.root_cause().to_string() == rustix::io::Errno::NOMEM.to_string()
}

/// The machine's fault, and not the app's. `doing` completes "cannot ...".
pub fn refused_memory(doing: &str) -> Fault {
    let fault = Fault::engine(format!("cannot {doing}: the system refused more memory"));
    match crate::platform::address_limit().map(ByteSize) {
        Some(limit) => fault.help(format!("raise `ulimit -v`, which is {limit}")),
        None => fault.help("lower --threads, or free some memory"),
    }
}

/// The causes whose error types wasmtime keeps private. Nothing else goes by its wording, and the
/// end-to-end tests of the sandbox's limits fail if that changes.
#[derive(PartialEq)]
enum Untyped {
    /// Compiled languages keep a second stack at the bottom of linear memory. It overflows by
    /// wrapping around to the top of the address space.
    StackBelowZero,
    /// Too many instances, tables, memories or handles, or too many bytes in one call.
    SandboxLimit,
}

impl Untyped {
    fn of(error: &wasmtime::Error) -> Option<Untyped> {
        // The backtrace comes first. To print it is to demangle the app's names, without a bound.
        let mut causes = error.chain().skip(usize::from(error.is::<WasmBacktrace>()));
        let address = causes.find_map(|cause| {
            let text = cause.to_string();
            let (hex, _) = text.strip_prefix("memory fault at wasm address 0x")?.split_once(' ')?;
            u64::from_str_radix(hex, 16).ok()
        });
        let cause = error.root_cause().to_string();
        let is_limit = ["limit", "fuel", "too much data"].iter().any(|word| cause.contains(word));
        match address {
            Some(0xff00_0000..) => Some(Untyped::StackBelowZero),
            _ => is_limit.then_some(Untyped::SandboxLimit),
        }
    }
}

/// Gives `fault` the app's own frames, if `error` has any. They replace a panic's bare place.
pub fn add_backtrace(fault: &mut Fault, error: &wasmtime::Error, symbols: &Symbols) {
    let Some(backtrace) = error.downcast_ref::<WasmBacktrace>() else { return };
    let symbols = symbols.at(backtrace.frames().iter().filter_map(FrameInfo::module_offset));
    let mut frames: Vec<String> = symbols.into_iter().filter_map(source_line).collect();
    let names = backtrace.frames().iter().filter_map(function);
    // An interpreter's own frames say nothing of the program that it runs.
    if frames.is_empty() && names.clone().any(|name| name.starts_with("_PyEval_")) {
        return;
    }
    if frames.is_empty() {
        frames = fault.backtrace.drain(..).chain(names.filter(|name| !is_runtime(name))).collect();
    }
    frames.dedup();
    frames.truncate(FRAMES);
    fault.backtrace = frames.iter().map(|frame| clip(frame, PREVIEW_BYTES)).collect();
}

/// Nothing for the standard library and the SDK.
fn source_line(Symbol { file, line, function }: Symbol) -> Option<String> {
    let runtime = ["/rustc/", "/rust/deps/", "library/", "wasisdk:"]
        .iter()
        .any(|root| file.starts_with(root))
        || ["/rustlib/", "guest-sdk/", "mr-guest"].iter().any(|folder| file.contains(folder));
    let name = function.unwrap_or_else(|| "?".into());
    (!runtime && !is_runtime(&name)).then(|| format!("{file}:{line} in {name}"))
}

fn function(frame: &FrameInfo) -> Option<String> {
    frame.func_name().map(demangle)
}

fn is_runtime(function: &str) -> bool {
    let function = function.trim_start_matches(['<', '&']);
    let roots =
        ["core::", "std::", "alloc::", "mr_guest::", "__rust", "rust_", "abort", "_export_"];
    roots.iter().any(|root| function.starts_with(root))
}
