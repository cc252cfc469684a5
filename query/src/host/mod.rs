//! The host's imports. Natively, for tests, they are those of a small engine in memory.

#[cfg(not(target_family = "wasm"))]
pub mod memory;

#[allow(missing_docs, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod wit {
    wit_bindgen::generate!({
        world: "runtime",
        pub_export_macro: true,
        default_bindings_module: "crate::host::wit",
    });
}

pub use wit::mr::app::{
    batches::{Array, Batch, TypedColumn},
    description,
    operations::{Compilation, Operation},
    programs::{Demands, Revision, StepProgram},
    scans::{ColumnStatistics, Comparison, Node, Statistics},
    types::{Column, Groups, Pairs},
};

#[cfg(not(target_family = "wasm"))]
pub use memory::imports::*;
#[cfg(target_family = "wasm")]
pub use wit::mr::app::{
    batches::{declare_batches, emit_batch, next_batch, table_schema},
    column_types::declare_type,
    job::param,
    operations::{count_rows, declare_operations, watch_operation},
    partner::call,
    programs::{
        current_revision, declare_program, input_names, job_demands, keep_draft, partitions,
        program, skip_input,
    },
    scans::{declare_condition, table_statistics},
    task::{emit, emit_routed, next_groups, next_pairs, next_side},
};

impl Column {
    pub fn empty() -> Column {
        Column { data: Vec::new(), ends: Vec::new() }
    }

    /// With one item.
    pub fn of(item: Vec<u8>) -> Column {
        Column { ends: vec![item.len() as u32], data: item }
    }

    pub fn push(&mut self, item: &[u8]) {
        self.data.extend_from_slice(item);
        self.close();
    }

    /// Ends the item made of whatever was appended to `data` since the last one.
    pub fn close(&mut self) {
        self.ends.push(self.data.len() as u32);
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.data[item_range(&self.ends, index)]
    }
}

/// Where item `index` lies in the data of a column with these `ends`.
pub fn item_range(ends: &[u32], index: usize) -> std::ops::Range<usize> {
    index.checked_sub(1).map_or(0, |before| ends[before] as usize)..ends[index] as usize
}
