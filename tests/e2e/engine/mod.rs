//! A job from end to end: its result, its errors, its command line and the library.

mod cores;
mod determinism;
mod errors;
mod fixtures;
mod library;
mod machine;
mod model;
mod steady;
mod tiers;
