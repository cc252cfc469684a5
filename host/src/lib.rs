//! MapReduce for code you do not trust.
//!
//! A [`Job`] runs an app, a Python script or a WebAssembly component built with the `mr-guest` crate,
//! in a sandbox on this machine's cores. It ends with a [`Report`], whatever the app did.

mod cache;
mod cli;
mod coordinator;
mod format;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod input;
mod job;
mod mcp;
mod net;
mod output;
mod pipe;
mod planner;
mod platform;
mod protocol;
mod run;
mod sandbox;
mod scheduler;
mod shuffle;
mod status;
mod storage;
mod task;
mod toolchain;
mod types;
mod worker;

// The fuzzer is built without these, which spares it most of the code.
#[cfg(not(fuzzing))]
#[doc(hidden)]
pub use cli::main;
pub use job::{
    Attempt, AttemptOutcome, Compression, DateOrder, DecimalMark, Error, ErrorKind, InputFormat,
    InputPath, OperationReport, OutputFormat, PhaseReport, Prefer, Report, ResultColumn, Status,
    WorkerLoss,
};
#[cfg(not(fuzzing))]
pub use run::{Job, Stopper, Table};
