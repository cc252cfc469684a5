//! End-to-end tests of the real binary. Those marked `#[ignore]` need shared data, servers or
//! root, and run under `just test-interop`.

mod apps;
mod batches;
mod cache;
mod cluster;
mod docs;
mod engine;
mod inputs;
mod outputs;
mod pipe;
mod private;
mod python;
mod sandbox;
mod sql;
mod status;
mod support;
mod toolchain;
mod types;
