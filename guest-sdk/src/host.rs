//! The other side of the wall: `mr` in a component, and a stand-in under `cargo test`.

#[cfg(target_family = "wasm")]
pub(crate) use crate::wit::mr::app::{
    batches::*, column_types::*, job::*, loops::*, outputs::*, sizes::*, task::*,
};

#[cfg(not(target_family = "wasm"))]
pub(crate) use crate::test::host::*;
