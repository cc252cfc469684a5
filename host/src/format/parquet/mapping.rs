//! Giving a file's columns the names that its table has for them today.

use super::error::malformed;
use super::schema::{Node, Shape};
use crate::format::columns::scalar::Scalar;
use crate::job::{MappedField, MappedValue, StoredAs};
use parquet::errors::Result;
use std::collections::HashMap;

/// Leaves only those of the top-level `columns` that are among the table's fields, given as `json`.
pub fn apply(columns: &mut Vec<Node>, json: &str) -> Result<()> {
    let fields: Vec<MappedField> =
        serde_json::from_str(json).map_err(|_| malformed("its table's columns nest too deeply"))?;
    let is_by_id = fields.iter().any(|it| matches!(it.stored_as, StoredAs::Id(_)));
    if is_by_id && columns.iter().all(|column| column.id.is_none()) {
        return Err(malformed("its table finds columns by their IDs, but it has none"));
    }
    rename(columns, &fields);
    columns.retain(|column| !column.is_dropped);
    Ok(())
}

fn rename(nodes: &mut [Node], fields: &[MappedField]) {
    let fields: HashMap<_, _> = fields.iter().map(|field| (&field.stored_as, field)).collect();
    for node in nodes {
        let by_id = node.id.and_then(|id| fields.get(&StoredAs::Id(id)));
        match by_id.or_else(|| fields.get(&StoredAs::Name(node.name.clone()))) {
            Some(field) => {
                node.name.clone_from(&field.name);
                descend(node, &field.value);
            }
            None => node.is_dropped = true,
        }
    }
}

fn descend(node: &mut Node, value: &MappedValue) {
    match (&mut node.shape, value) {
        (Shape::Leaf(scalar @ Scalar::Float, _), MappedValue::Double) => *scalar = Scalar::Double,
        (Shape::List(item), MappedValue::List(value)) => descend(item, value),
        (Shape::Map(entry), MappedValue::Map(values)) => {
            if let Shape::Struct(halves) = &mut entry.shape {
                halves.iter_mut().zip(&**values).for_each(|(half, value)| descend(half, value));
            }
        }
        (Shape::Struct(nodes), MappedValue::Struct(fields)) => rename(nodes, fields),
        _ => {}
    }
}
