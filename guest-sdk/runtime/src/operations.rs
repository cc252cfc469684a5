//! Counts the records that reach each stage, and shows the host which operation is running.
//!
//! A stage goes by how many are `left` on a record's way, itself included. So the sink is 0, and
//! `stages.len()` stands for the first of any tail of a task's stages.

use crate::compiler::bytecode;
use crate::instructions::units::Unit;
use crate::single::Single;
use mr_guest::wit::mr::app::operations::{self as host, Compilation};
use pyo3::prelude::*;
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// The host refuses a text of more than 1,024 bytes.
const REASON_CHARS: usize = 200;

/// A task with more points than this is not measured. A byte indexes them with no check of bounds,
/// which would be half the cost of counting.
const POINTS: usize = 1 << u8::BITS;

/// A task's reader, one of its stages, or its sink.
struct Point {
    operation: AtomicU32,
    arrived: AtomicU64,
}

/// On one thread, atomics are plain loads and stores, which the compiler does not put off.
struct Measures {
    running: AtomicU32,
    /// From the sink back to the reader.
    points: [Point; POINTS],
}

static MEASURES: Measures = Measures {
    running: AtomicU32::new(0),
    points: [const { Point { operation: AtomicU32::new(0), arrived: AtomicU64::new(0) } }; POINTS],
};

/// The records for which a stage's compiled code has needed CPython.
struct Fallbacks {
    left: usize,
    records: u64,
    /// The number of the latest, and the function and the offset where that needed it.
    last: u64,
    place: (&'static Unit, usize),
}

static FALLBACKS: Single<Vec<Fallbacks>> = Single::new(Vec::new());

thread_local! {
    /// The operation of the reader, of each stage, and of the sink, as Python gave them.
    static NUMBERS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
    /// How many of the points the task has.
    static IN_USE: Cell<usize> = const { Cell::new(0) };
    static PAIRS_RECEIVED: Cell<Option<u64>> = const { Cell::new(None) };
    static PAIRS_EMITTED: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Takes the numbers that `mr_component/operations.py` has declared for this task's operations.
#[pyo3::pyfunction]
pub fn number_operations(numbers: Vec<u32>) {
    NUMBERS.set(numbers);
}

/// Starts on a task with this many `stages`. The sink has taken over any later ones.
pub fn begin(stages: usize) {
    let numbers = NUMBERS.take();
    let (&[reads, ..], &[.., writes]) = (&numbers[..], &numbers[..]) else { return };
    if stages + 2 > POINTS {
        return;
    }
    let numbers = [&writes].into_iter().chain(numbers[..=stages].iter().rev());
    MEASURES
        .points
        .iter()
        .zip(numbers)
        .for_each(|(it, number)| it.operation.store(*number, Relaxed));
    IN_USE.set(stages + 2);
    resume(stages + 1);
    // SAFETY: it is a valid number, and the app's one thread does not write it meanwhile.
    let running = std::slice::from_ref(unsafe { &*MEASURES.running.as_ptr() });
    host::watch_operation(running, reads, writes);
}

#[inline(always)]
fn point(left: usize) -> &'static Point {
    &MEASURES.points[usize::from(left as u8)]
}

/// So many `records` have reached a stage, which now runs.
#[inline(always)]
pub fn arrive(left: usize, records: u64) {
    let arrived = &point(left).arrived;
    arrived.store(arrived.load(Relaxed) + records, Relaxed);
    resume(left);
}

/// A stage runs again. One past the first is the reader.
#[inline(always)]
pub fn resume(left: usize) {
    MEASURES.running.store(point(left).operation.load(Relaxed), Relaxed);
}

/// A reduce has been given so many values.
pub fn receive(pairs: usize) {
    PAIRS_RECEIVED.set(Some(PAIRS_RECEIVED.get().unwrap_or(0) + pairs as u64));
}

/// The sink has emitted so many pairs, which after a combiner are fewer than reached it.
pub fn emit(pairs: usize) {
    PAIRS_EMITTED.set(Some(PAIRS_EMITTED.get().unwrap_or(0) + pairs as u64));
}

/// For its latest record, a stage's compiled code has left something to CPython, at this `place`.
#[inline(never)]
pub fn fall_back(left: usize, place: (&'static Unit, usize)) {
    let (record, all) = (point(left).arrived.load(Relaxed), FALLBACKS.get());
    match all.iter_mut().find(|it| it.left == left) {
        Some(it) if it.last == record => {}
        Some(it) => (it.records, it.last, it.place) = (it.records + 1, record, place),
        None => all.push(Fallbacks { left, records: 1, last: record, place }),
    }
}

fn note_fallbacks(Fallbacks { left, records, place: (Unit { code, .. }, offset), .. }: Fallbacks) {
    let file = code.getattr("co_filename").map(|it| it.to_string()).unwrap_or_default();
    let (file, line) = (file.rsplit('/').next().unwrap_or_default(), bytecode::line(code, offset));
    let reason = format!("{file}:{line}: CPython does a part of this line");
    let reason = Some(reason.chars().take(REASON_CHARS).collect());
    let operation = point(left).operation.load(Relaxed);
    host::note_compilation(operation, &Compilation { is_compiled: true, reason }, records);
}

/// Tells the host the rows of each operation. Neighbouring stages may share one.
pub fn finish() {
    FALLBACKS.get().drain(..).filter(|it| it.left < IN_USE.get()).for_each(note_fallbacks);
    let read = |it: &Point| (it.operation.load(Relaxed), it.arrived.load(Relaxed));
    let mut points = Vec::from_iter(MEASURES.points[..IN_USE.take()].iter().map(read));
    let [.., first, reader] = &mut points[..] else { return };
    reader.1 = PAIRS_RECEIVED.get().unwrap_or(first.1);
    let mut rows_out = PAIRS_EMITTED.get().unwrap_or(points[0].1);
    for shared in points.chunk_by(|a, b| a.0 == b.0) {
        let (operation, rows_in) = shared[shared.len() - 1];
        host::count_rows(operation, rows_in, rows_out);
        rows_out = rows_in;
    }
}
