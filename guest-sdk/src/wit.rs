//! The generated bindings. They are public only for the `app!` macro.

#![allow(missing_docs, clippy::undocumented_unsafe_blocks)]

wit_bindgen::generate!({
    world: "app",
    pub_export_macro: true,
    default_bindings_module: "mr_guest::wit",
    additional_derives: [PartialEq],
});

pub(crate) use mr::app::batches::{Array, Batch};
pub(crate) use mr::app::description::{
    ColumnKind, ColumnSpec, Output, Param, Shuffle, Source, Table,
};
#[cfg(not(target_family = "wasm"))]
pub(crate) use mr::app::types::Groups;
pub(crate) use mr::app::types::{Column, Field, Pairs};
