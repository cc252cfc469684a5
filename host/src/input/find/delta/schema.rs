//! A Delta table's schema: its columns' types, and the names under which files hold them.

use super::faults::{damaged, lacks, parse};
use crate::job::{ColumnKind, ColumnSpec, ColumnType, MappedField, MappedValue, Result, StoredAs};
use crate::types;
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;

pub struct Schema {
    pub columns: Vec<TableColumn>,
    /// Absent if the files can be read as they are.
    pub mapping: Option<Arc<str>>,
}

pub struct TableColumn {
    /// It has an exact type only if that was widened, so that no file need show it.
    pub spec: ColumnSpec,
    /// Its name in the log's partition values and statistics.
    pub physical_name: String,
    /// Whether the log's least and greatest values are in its own order and precision.
    pub has_bounds: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Type {
    Named(String),
    Nested(Box<Nested>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Nested {
    Struct {
        fields: Vec<Field>,
    },
    Array {
        element_type: Type,
    },
    Map {
        key_type: Type,
        value_type: Type,
    },
    /// One that Spark's users define, which is stored as its `sql_type`.
    Udt {
        sql_type: Type,
    },
}

#[derive(Deserialize)]
struct Field {
    name: String,
    r#type: Type,
    #[serde(default)]
    metadata: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    None,
    Name,
    Id,
}

impl Schema {
    /// `mode` is that of column mapping.
    pub fn parse(json: &str, mode: Option<&str>) -> Result<Schema> {
        #[derive(Deserialize)]
        struct Root {
            fields: Vec<Field>,
        }
        let mode = match mode.unwrap_or("none").to_ascii_lowercase().as_str() {
            "none" => Mode::None,
            "name" => Mode::Name,
            "id" => Mode::Id,
            other => return Err(lacks(&format!("columnMapping by {other}"))),
        };
        let Root { fields } = parse(json.as_bytes())?;
        let columns = fields.iter().map(|it| it.column(mode)).collect::<Result<Vec<_>>>()?;
        let is_mapped = mode != Mode::None || columns.iter().any(|it| it.spec.exact.is_some());
        let mapping = is_mapped.then(|| mapped(&fields, mode)).transpose()?;
        Ok(Schema {
            columns,
            mapping: mapping.map(|it| serde_json::to_string(&it).expect("plain data").into()),
        })
    }
}

fn mapped(fields: &[Field], mode: Mode) -> Result<Vec<MappedField>> {
    let one = |field: &Field| {
        let id = field.metadata["delta.columnMapping.id"].as_i64();
        let stored_as = match (mode, id.and_then(|id| id.try_into().ok())) {
            (Mode::Id, Some(id)) => StoredAs::Id(id),
            (Mode::Id, None) => return Err(damaged("a column has no ID")),
            _ => StoredAs::Name(field.physical_name(mode)?.into()),
        };
        Ok(MappedField { name: field.name.clone(), stored_as, value: field.r#type.mapped(mode)? })
    };
    fields.iter().map(one).collect()
}

impl Field {
    fn column(&self, mode: Mode) -> Result<TableColumn> {
        let (of, mut earlier) = (self.r#type.column_type(), Vec::new());
        self.add_earlier_types(&mut earlier);
        if earlier.contains(&"date") {
            return Err(lacks("typeWidening from date to timestamp_ntz"));
        }
        let is_exact = !matches!(of.kind(), ColumnKind::Decimal { .. } | ColumnKind::Bytes);
        Ok(TableColumn {
            has_bounds: earlier.is_empty() && is_exact && of != ColumnType::Float32,
            physical_name: self.physical_name(mode)?.into(),
            spec: match earlier.is_empty() {
                true => ColumnSpec::new(&self.name, of.kind()),
                false => ColumnSpec::typed(&self.name, of),
            },
        })
    }

    fn physical_name(&self, mode: Mode) -> Result<&str> {
        match (mode, self.metadata["delta.columnMapping.physicalName"].as_str()) {
            (Mode::None, _) => Ok(&self.name),
            (_, name) => name.ok_or_else(|| damaged("a column has no physical name")),
        }
    }

    /// The types that it, or any part of it, was widened from.
    fn add_earlier_types<'a>(&'a self, to: &mut Vec<&'a str>) {
        let changes = self.metadata["delta.typeChanges"].as_array().into_iter().flatten();
        to.extend(changes.map(|change| change["fromType"].as_str().unwrap_or_default()));
        let mut pending = vec![&self.r#type];
        while let Some(next) = pending.pop() {
            let Type::Nested(nested) = next else { continue };
            match &**nested {
                Nested::Struct { fields } => fields.iter().for_each(|it| it.add_earlier_types(to)),
                Nested::Array { element_type: inner } | Nested::Udt { sql_type: inner } => {
                    pending.push(inner)
                }
                Nested::Map { key_type, value_type } => pending.extend([key_type, value_type]),
            }
        }
    }
}

impl Type {
    fn column_type(&self) -> ColumnType {
        let nested = match self {
            Type::Named(name) => return named_type(name),
            Type::Nested(nested) => &**nested,
        };
        match nested {
            Nested::Struct { fields } => ColumnType::Struct(
                fields.iter().map(|it| (it.name.clone(), it.r#type.column_type())).collect(),
            ),
            Nested::Array { element_type } => ColumnType::List(element_type.column_type().into()),
            Nested::Map { key_type, value_type } => {
                ColumnType::Map([key_type.column_type(), value_type.column_type()].into())
            }
            Nested::Udt { sql_type } => sql_type.column_type(),
        }
    }

    fn mapped(&self, mode: Mode) -> Result<MappedValue> {
        let nested = match self {
            Type::Named(name) if name == "double" => return Ok(MappedValue::Double),
            Type::Named(_) => return Ok(MappedValue::AsStored),
            Type::Nested(nested) => &**nested,
        };
        Ok(match nested {
            Nested::Struct { fields } => MappedValue::Struct(mapped(fields, mode)?),
            Nested::Array { element_type } => MappedValue::List(element_type.mapped(mode)?.into()),
            Nested::Map { key_type, value_type } => {
                MappedValue::Map([key_type.mapped(mode)?, value_type.mapped(mode)?].into())
            }
            Nested::Udt { .. } => MappedValue::AsStored,
        })
    }
}

fn named_type(name: &str) -> ColumnType {
    ColumnType::Kind(match name {
        "byte" => return ColumnType::integer(8, true),
        "short" => return ColumnType::integer(16, true),
        "integer" => return ColumnType::integer(32, true),
        "float" => return ColumnType::Float32,
        "string" => ColumnKind::Text,
        "binary" => ColumnKind::Bytes,
        "long" => ColumnKind::Integer,
        "double" => ColumnKind::Float,
        "timestamp" => ColumnKind::Timestamp { digits: 6, utc: true },
        "timestamp_ntz" => ColumnKind::Timestamp { digits: 6, utc: false },
        // Booleans, dates and decimals have our names.
        other => types::parse_kind(other).unwrap_or(ColumnKind::Json),
    })
}
