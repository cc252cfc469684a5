//! From map output to a reducer's groups: partition, sort, spill and merge.
//!
//! A map writes its pairs in runs of a fixed size, so its file is the same whatever its worker's
//! memory. A run is a series of blocks in the order of their labels: a partition, or for a total
//! order the start of a key. A reducer reads its blocks from every run of every map, in input
//! order, and sorts them stably.

mod block;
mod buffer;
mod consolidate;
mod distinct;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gather;
mod groups;
mod index;
mod map_file;
mod merge;
mod ordered;
mod outputs;
mod pages;
mod ranges;
mod sort;
#[cfg(test)]
mod tests;
mod writer;

pub use consolidate::Consolidator;
pub use gather::{SortMemory, Sorted, gather};
pub use groups::{Cursor, Grouper, next_pairs};
pub use outputs::MapOutputs;
pub use ranges::{merged, ranges, reducers};
pub use writer::MapWriter;
