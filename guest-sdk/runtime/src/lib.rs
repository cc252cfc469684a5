//! The loop over a Python script's records. It runs inside the sandbox, as a module of CPython.
//!
//! `mr/_loop.py` is the same loop in Python, and says what this one must do. Here only plain,
//! common values are handled: a subclass, a huge integer or an error goes to the SDK's Python.

mod allocator;
mod array;
mod bytes;
mod cell;
mod column;
mod combiner;
mod compiler;
mod encoding;
mod expr;
mod fold;
mod groups;
mod instructions;
mod key;
mod layout;
mod library;
mod observed;
mod operations;
mod output;
mod python;
mod read;
mod shortcuts;
mod shuffle;
mod single;
mod snapshot;
mod stages;
mod table;
mod tags;
mod times;
mod values;

use column::Field;
use mr_guest::wit::mr::app::{outputs, partner, task as host};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use python::Object;
use values::{Value, collector, fetched};

/// Runs one task: see `Loop` in `_run.py`.
#[pyfunction]
fn run<'py>(reads: Object<'py>, stages: Object<'py>, writes: Object<'py>) -> PyResult<()> {
    let mut task = stages::Task::new(&stages, &writes)?;
    match &*python::class_name(&reads)? {
        "Input" => read::input(&reads, &mut task)?,
        "Shuffle" => groups::read(&reads, &mut task)?,
        _ => read::earlier_step(&mut task)?,
    }
    task.finish().map(|()| operations::finish())
}

/// The next batch of an earlier step's records.
#[pyfunction]
fn next_side<'py>(step: u32) -> PyResult<Option<Vec<Object<'py>>>> {
    let Some(pairs) = host::next_side(step) else { return Ok(None) };
    let records = column::items(&pairs.values).map(|mut item| encoding::read_object(&mut item));
    records.collect::<PyResult<_>>().map(Some)
}

/// Answers the query runtime, whose request is a function's number and the type that it is to give,
/// and then a tuple of arguments for each row. `find` gives the function for the first two.
#[pyfunction]
fn serve(find: Object<'_>) -> PyResult<()> {
    let request = partner::request();
    let (mut rest, mut results) = (&request[..], Vec::new());
    let function =
        find.call1((encoding::read_object(&mut rest)?, encoding::read_object(&mut rest)?))?;
    mr_guest::progress::show_to_host();
    while !rest.is_empty() {
        mr_guest::progress::note();
        let arguments = fetched(instructions::iterators::items_of(encoding::read(&mut rest)?))?;
        encoding::write(
            fetched(expr::call(Value::foreign(function.clone()), arguments))?,
            &mut results,
        )?;
        collector::end_record();
    }
    partner::reply(&results);
    Ok(())
}

/// Adds rows to a named output. Python's own bindings would leak a copy of every batch.
#[pyfunction]
fn emit_to(name: &str, rows: Vec<Vec<Option<Bound<'_, PyBytes>>>>) {
    let field = |place: usize| {
        let mut field = Field { values: column::empty(), nulls: Vec::new() };
        for (row, cells) in rows.iter().enumerate() {
            match &cells[place] {
                Some(cell) => field.values.data.extend(cell.as_bytes()),
                None => field.nulls.push(row as u32),
            }
            column::end_item(&mut field.values);
        }
        field
    };
    outputs::emit_to(name, &Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(field)));
}

/// The maximal runs of Unicode letters and combining marks in `text`, case kept.
#[pyfunction]
fn words<'py>(text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
    let (py, text) = (text.py(), text.to_str()?);
    let mut found = Vec::with_capacity(text.len() / 4 + 1);
    mr_guest::text::words(text).for_each(
        #[inline(always)]
        |word| found.push(python::string(py, word)),
    );
    PyList::new(py, found)
}

#[pymodule]
fn _mr_native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    allocator::install();
    layout::install(module.py());
    times::install(module.py());
    library::install();
    shortcuts::install(module.py())?;
    compiler::opcodes::check(module.py())?;
    module.add_function(wrap_pyfunction!(compiler::compile, module)?)?;
    module.add_function(wrap_pyfunction!(compiler::activate, module)?)?;
    module.add_function(wrap_pyfunction!(compiler::refusal, module)?)?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(next_side, module)?)?;
    module.add_function(wrap_pyfunction!(emit_to, module)?)?;
    module.add_function(wrap_pyfunction!(serve, module)?)?;
    module.add_function(wrap_pyfunction!(encoding::expect_rows, module)?)?;
    module.add_function(wrap_pyfunction!(operations::number_operations, module)?)?;
    let words = wrap_pyfunction!(words, module)?;
    library::install_words(&words);
    python::WORDS.get_or_init(module.py(), || words.clone().into_any().unbind());
    module.add_function(words)
}

/// Runs when this library is loaded, before the interpreter starts, so that a `set` has the same
/// order in every build of the runtime.
#[used]
#[unsafe(link_section = ".init_array")]
static FIX_HASH_SEED: extern "C" fn() = {
    extern "C" fn fix() {
        // SAFETY: there is one thread.
        unsafe { std::env::set_var("PYTHONHASHSEED", "0") };
    }
    fix
};
