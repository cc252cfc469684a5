//! `--type`: the kinds that the user has given to fields.

use crate::format::read::names::loose;
use crate::format::write::{cell, json};
use crate::job::{ColumnKind, ReadOptions, Spelling};
use crate::types;
use std::collections::HashMap;

/// The kinds that `--type` gives, by names that match as those of a file's fields do.
pub struct Types {
    exactly: HashMap<String, ColumnKind>,
    loosely: HashMap<String, ColumnKind>,
}

impl Types {
    pub fn of(options: &ReadOptions) -> Types {
        let loosely = options.types.iter().map(|(name, &kind)| (loose(name), kind)).collect();
        Types { exactly: options.types.clone().into_iter().collect(), loosely }
    }

    pub fn get(&self, field: &str) -> Option<ColumnKind> {
        if self.exactly.is_empty() {
            return None;
        }
        self.exactly.get(field).or_else(|| self.loosely.get(&loose(field))).copied()
    }
}

/// As [`types::convert`], for an app that reads the field as `wanted`.
pub fn convert_for(
    cell: &[u8],
    (kind, spelling): (ColumnKind, Spelling),
    wanted: ColumnKind,
    out: &mut Vec<u8>,
) -> Option<()> {
    let start = out.len();
    types::convert(cell, kind, spelling, out)?;
    if (kind == ColumnKind::Json) != (wanted == ColumnKind::Json) {
        let value = out.split_off(start);
        match wanted {
            ColumnKind::Json => drop(json::value(&value, kind, out)?),
            _ => out.extend_from_slice(&cell::unquote(&value)),
        }
    }
    Some(())
}
