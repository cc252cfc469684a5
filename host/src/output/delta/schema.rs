//! An output's columns in Delta's terms, and whether they may go into a table that exists.

use crate::input::DeltaSnapshot;
use crate::job::{ColumnKind, ColumnSpec, ColumnType, Fault, Result};
use crate::output::OutputLayout;
use serde_json::{Value, json};
use std::collections::HashSet;

/// The writer features that ask nothing of a commit of whole files, or whose use shows in `USES`.
const FEATURES: [&str; 13] = [
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "columnMapping",
    "deletionVectors",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "invariants",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
];

/// How the keys of a column's or a table's settings start if it uses a feature that is not built.
const USES: [(&str, &str); 6] = [
    ("delta.constraints.", "checkConstraints"),
    ("delta.columnMapping.physicalName", "columnMapping"),
    ("delta.generationExpression", "generatedColumns"),
    ("delta.identity.", "identityColumns"),
    ("delta.invariants", "invariants"),
    ("__CHAR_VARCHAR_TYPE_STRING", "CHAR and VARCHAR lengths"),
];

pub struct Schema {
    fields: Vec<Value>,
    /// The names of the columns that it is partitioned by, outermost first.
    pub partitions: Vec<String>,
}

impl Schema {
    pub fn of(columns: &[ColumnSpec], layout: &OutputLayout) -> Result<Schema> {
        let columns = Vec::from_iter(columns.iter().map(|it| (it.name.clone(), it.column_type())));
        check_names(&columns, None)?;
        let field = |(name, of): &(String, ColumnType)| {
            delta_type(of).map(|it| field(name, it)).ok_or_else(|| {
                let of = of.to_string();
                Fault::usage(format!("Delta has no type for `{name:.100}`, which is {of:.200}"))
                    .help("give the column another type, in the app or with --type")
            })
        };
        let fields = columns.iter().map(field).collect::<Result<_>>()?;
        let partition = |(_, ColumnSpec { name, kind, .. }): &(usize, ColumnSpec)| match kind {
            ColumnKind::Text | ColumnKind::Integer | ColumnKind::Date | ColumnKind::Boolean => {
                Ok(name.clone())
            }
            _ => Err(Fault::usage(format!("a Delta table cannot be partitioned by `{name:.100}`"))
                .help("choose a column of text, integers, dates or booleans")),
        };
        Ok(Schema { fields, partitions: layout.keys.iter().map(partition).collect::<Result<_>>()? })
    }

    /// The actions that begin a table with this `id`, at the time `now`.
    pub fn first_actions(&self, id: &str, now: u64) -> [Value; 2] {
        let schema = json!({"type": "struct", "fields": self.fields}).to_string();
        let protocol = match schema.contains(r#""timestamp_ntz""#) {
            false => json!({"minReaderVersion": 1, "minWriterVersion": 2}),
            true => json!({"minReaderVersion": 3, "minWriterVersion": 7,
                           "readerFeatures": ["timestampNtz"], "writerFeatures": ["timestampNtz"]}),
        };
        let metadata = json!({
            "id": id,
            "format": {"provider": "parquet", "options": {}},
            "schemaString": schema,
            "partitionColumns": self.partitions,
            "configuration": {},
            "createdTime": now,
        });
        [json!({"protocol": protocol}), json!({"metaData": metadata})]
    }

    /// Refuses a `table` with other columns, in whatever order, or other partitions.
    pub fn check_same_as(&self, table: &DeltaSnapshot) -> Result<()> {
        let theirs = plain_fields(table)?;
        let differs = |what: String| {
            Fault::usage(format!("the Delta table has another schema: {what}"))
                .help("make the output match it, or write a new table")
        };
        for own in &self.fields {
            let (name, of) = (&own["name"], own["type"].to_string());
            match theirs.iter().find(|it| it["name"] == *name).map(|it| &it["type"]) {
                None => return Err(differs(format!("it lacks the column {name}"))),
                Some(other) if *other != own["type"] => {
                    let other = other.to_string();
                    return Err(differs(format!("{name} is {other:.200} there, not {of:.200}")));
                }
                Some(_) => {}
            }
        }
        if let Some(other) =
            theirs.iter().find(|it| self.fields.iter().all(|own| own["name"] != it["name"]))
        {
            return Err(differs(format!("the output lacks the column {}", other["name"])));
        }
        let (theirs, own) = (&table.head.partition_names, &self.partitions);
        match theirs == own {
            true => Ok(()),
            false => Err(differs(format!("it is partitioned by {theirs:?}, not {own:?}"))),
        }
    }
}

/// Refuses a `table` that asks more of its writers than is built.
pub fn check_features(table: &DeltaSnapshot) -> Result<()> {
    let head = &table.head;
    if head.writer_version > 7 {
        return Err(lacks(&format!("writer version {}", head.writer_version)));
    }
    if let Some(feature) = head.writer_features.iter().find(|it| !FEATURES.contains(&it.as_str())) {
        return Err(lacks(feature));
    }
    check_settings(head.settings.keys())?;
    plain_fields(table).map(drop)
}

fn check_settings<'a>(mut keys: impl Iterator<Item = &'a String>) -> Result<()> {
    let used = keys.find_map(|key| USES.iter().find(|(start, _)| key.starts_with(start)));
    used.map_or(Ok(()), |(_, feature)| Err(lacks(feature)))
}

/// The table's columns as [`field`] would give them.
fn plain_fields(table: &DeltaSnapshot) -> Result<Vec<Value>> {
    fn make_plain(value: &mut Value) -> Result<()> {
        if ["nullable", "containsNull", "valueContainsNull"].iter().any(|it| value[it] == false) {
            return Err(lacks("NOT NULL"));
        }
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(make_plain),
            Value::Object(members) => {
                if let Some(Value::Object(settings)) = members.get_mut("metadata") {
                    check_settings(settings.keys())?;
                    settings.clear();
                }
                members.values_mut().try_for_each(make_plain)
            }
            _ => Ok(()),
        }
    }
    let mut schema: Value = serde_json::from_str(&table.head.schema).unwrap_or_default();
    make_plain(&mut schema)?;
    Ok(schema["fields"].as_array().cloned().unwrap_or_default())
}

fn field(name: &str, of: Value) -> Value {
    json!({"name": name, "type": of, "nullable": true, "metadata": {}})
}

/// Refuses names that differ only in case, at any depth. The `fields` are the table's, or lie within
/// a `column`.
fn check_names(fields: &[(String, ColumnType)], column: Option<&str>) -> Result<()> {
    let mut names = HashSet::new();
    fields.iter().try_for_each(|(name, of)| {
        if names.insert(name.to_lowercase()) {
            return check_names_within(of, column.unwrap_or(name));
        }
        let within = column.map(|it| format!(" within `{it:.100}`")).unwrap_or_default();
        let what = format!("a Delta table cannot have `{name:.100}` twice{within}, in any case");
        Err(Fault::usage(what).help("rename one of them, or leave the column out"))
    })
}

fn check_names_within(of: &ColumnType, column: &str) -> Result<()> {
    match of {
        ColumnType::List(item) => check_names_within(item, column),
        ColumnType::Map(entry) => entry.iter().try_for_each(|it| check_names_within(it, column)),
        ColumnType::Struct(fields) => check_names(fields, Some(column)),
        _ => Ok(()),
    }
}

fn delta_type(of: &ColumnType) -> Option<Value> {
    Some(match of {
        ColumnType::Integer { bits: 8, signed: true } => "byte".into(),
        ColumnType::Integer { bits: 16, signed: true } => "short".into(),
        ColumnType::Integer { bits: 32, signed: true } => "integer".into(),
        ColumnType::Float32 => "float".into(),
        ColumnType::List(item) => {
            json!({"type": "array", "elementType": delta_type(item)?, "containsNull": true})
        }
        ColumnType::Map(entry) => json!({"type": "map", "keyType": delta_type(&entry[0])?,
            "valueType": delta_type(&entry[1])?, "valueContainsNull": true}),
        ColumnType::Struct(fields) => {
            let fields = fields.iter().map(|(name, of)| Some(field(name, delta_type(of)?)));
            json!({"type": "struct", "fields": fields.collect::<Option<Vec<_>>>()?})
        }
        ColumnType::Kind(kind) => match kind {
            ColumnKind::Text => "string".into(),
            ColumnKind::Bytes => "binary".into(),
            ColumnKind::Boolean => "boolean".into(),
            ColumnKind::Integer => "long".into(),
            ColumnKind::Float => "double".into(),
            ColumnKind::Date => "date".into(),
            ColumnKind::Timestamp { digits: ..=6, utc: true } => "timestamp".into(),
            ColumnKind::Timestamp { digits: ..=6, utc: false } => "timestamp_ntz".into(),
            ColumnKind::Decimal { precision: precision @ ..=38, scale } => {
                format!("decimal({precision},{scale})").into()
            }
            _ => return None,
        },
        _ => return None,
    })
}

fn lacks(feature: &str) -> Fault {
    Fault::usage(format!("the Delta table needs a writer feature that mr lacks: {feature:.200}"))
        .help("write a new table, and add its rows with the table's own tools")
}
