//! Counts the records that reach each stage, and shows the host which operation is running.
//!
//! A stage goes by how many are `left` on a record's way, itself included. So the sink is 0, and
//! `stages.len()` stands for the first of any tail of a task's stages.

use mr_guest::wit::mr::app::operations::{self as host, Compilation};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The host refuses a text of more than 1,024 bytes.
const REASON_CHARS: usize = 200;

/// Atomic so that the compiler does not keep it in a register.
static RUNNING: AtomicU32 = AtomicU32::new(0);

struct Point {
    operation: u32,
    arrived: Cell<u64>,
}

thread_local! {
    /// The operation of the reader, of each stage, and of the sink, as Python gave them.
    static NUMBERS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
    /// From the sink back to the reader.
    static POINTS: Cell<&'static [Point]> = const { Cell::new(&[]) };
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
    let point = |&operation| Point { operation, arrived: Cell::new(0) };
    let numbers = [&writes].into_iter().chain(numbers[..=stages].iter().rev());
    POINTS.set(Vec::from_iter(numbers.map(point)).leak());
    RUNNING.store(reads, Relaxed);
    // SAFETY: it is a valid number, and the app's one thread does not write it meanwhile.
    host::watch_operation(std::slice::from_ref(unsafe { &*RUNNING.as_ptr() }), reads, writes);
}

/// So many `records` have reached a stage, which now runs.
#[inline(always)]
pub fn arrive(left: usize, records: u64) {
    if let Some(point) = POINTS.get().get(left) {
        point.arrived.set(point.arrived.get() + records);
        RUNNING.store(point.operation, Relaxed);
    }
}

/// A stage runs again. One past the first is the reader.
#[inline(always)]
pub fn resume(left: usize) {
    if let Some(point) = POINTS.get().get(left) {
        RUNNING.store(point.operation, Relaxed);
    }
}

/// A reduce has been given so many values.
pub fn receive(pairs: usize) {
    PAIRS_RECEIVED.set(Some(PAIRS_RECEIVED.get().unwrap_or(0) + pairs as u64));
}

/// The sink has emitted so many pairs, which after a combiner are fewer than reached it.
pub fn emit(pairs: usize) {
    PAIRS_EMITTED.set(Some(PAIRS_EMITTED.get().unwrap_or(0) + pairs as u64));
}

/// Says whether a stage's function has run compiled, on how many more rows it fell back to CPython,
/// and why, as in `job.py:7: an integer overflowed`.
#[expect(dead_code, reason = "no function is compiled yet")]
pub fn note_compilation(left: usize, is_compiled: bool, fallback_rows: u64, reason: Option<&str>) {
    if let Some(point) = POINTS.get().get(left) {
        let reason = reason.map(|reason| reason.chars().take(REASON_CHARS).collect());
        let compilation = Compilation { is_compiled, reason };
        host::note_compilation(point.operation, &compilation, fallback_rows);
    }
}

/// Tells the host the rows of each operation. Neighbouring stages may share one.
pub fn finish() {
    let points = POINTS.take();
    let ([sink, ..], [.., first, reader]) = (points, points) else { return };
    reader.arrived.set(PAIRS_RECEIVED.get().unwrap_or(first.arrived.get()));
    let mut rows_out = PAIRS_EMITTED.get().unwrap_or(sink.arrived.get());
    for shared in points.chunk_by(|a, b| a.operation == b.operation) {
        let Point { operation, arrived } = &shared[shared.len() - 1];
        host::count_rows(*operation, arrived.get(), rows_out);
        rows_out = arrived.get();
    }
}
