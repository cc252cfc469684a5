//! What an output's marker says of its parts, so that they are read as they were written. CSV, JSON
//! and the names of folders cannot say it themselves.

use super::ColumnType;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// The marker holds it as JSON. An empty marker says nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Written {
    /// Those of the files, and then those that name folders.
    pub columns: Vec<WrittenColumn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub csv: Option<WrittenCsv>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrittenColumn {
    pub name: String,
    /// Absent if the job did not know it, as for a CSV cell that was copied as it is stored.
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub column_type: Option<ColumnType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrittenCsv {
    pub delimiter: char,
    /// Whether formulas have a `'` before them.
    pub guards: bool,
}

impl Written {
    pub fn parse(marker: &[u8]) -> Option<Written> {
        serde_json::from_slice(marker).ok()
    }

    pub fn marker(written: Option<&Written>) -> Vec<u8> {
        written.map_or(Vec::new(), |it| serde_json::to_vec(it).expect("plain data"))
    }

    pub fn type_of(&self, name: &str) -> Option<&ColumnType> {
        self.columns.iter().find(|column| column.name == name)?.column_type.as_ref()
    }

    /// What holds for the parts of both.
    pub fn shared_with(&self, other: &Written) -> Written {
        let theirs: HashMap<_, _> = other.columns.iter().map(|it| (&it.name, it)).collect();
        let shared = |own: &WrittenColumn| WrittenColumn {
            name: own.name.clone(),
            column_type: own.column_type.clone().filter(|_| theirs.get(&own.name) == Some(&own)),
        };
        let columns = self.columns.iter().map(shared).collect();
        Written { columns, csv: self.csv.filter(|_| self.csv == other.csv) }
    }
}
