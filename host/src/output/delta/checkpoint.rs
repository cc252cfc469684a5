//! Checkpoints, which spare a table's readers its earlier commits.

use super::place::Place;
use crate::format::parquet;
use crate::input::{DeltaSnapshot, delta_actions};
use crate::job::limits::{DELTA_CHECKPOINT_COMMITS, DELTA_REMOVALS_KEPT};
use crate::job::{ColumnSpec, ColumnType, Fault, Field, Result};
use crate::storage::Storage;
use serde_json::{Value, json};
use std::sync::Arc;

/// A column for each kind of action, with the fields that the writer features of `schema` allow.
const COLUMNS: [(&str, &str); 6] = [
    ("txn", "appId:text,version:integer,lastUpdated:integer"),
    (
        "add",
        "path:text,partitionValues:MAP,size:integer,modificationTime:integer,dataChange:boolean,\
         stats:text,tags:MAP,deletionVector:VECTOR",
    ),
    (
        "remove",
        "path:text,deletionTimestamp:integer,dataChange:boolean,extendedFileMetadata:boolean,\
         partitionValues:MAP,size:integer,deletionVector:VECTOR",
    ),
    (
        "metaData",
        "id:text,name:text,description:text,format:struct<provider:text,options:MAP>,\
         schemaString:text,partitionColumns:list<text>,configuration:MAP,createdTime:integer",
    ),
    (
        "protocol",
        "minReaderVersion:int32,minWriterVersion:int32,readerFeatures:list<text>,\
         writerFeatures:list<text>",
    ),
    ("domainMetadata", "domain:text,configuration:text,removed:boolean"),
];
const MAP: &str = "map<text,text>";
const VECTOR: &str = "struct<storageType:text,pathOrInlineDv:text,offset:int32,\
                      sizeInBytes:int32,cardinality:integer>";

/// Whether the commit that follows `table` is to get one. A table that asks for another form of
/// checkpoint is left to its own tools.
pub fn is_due_after(table: &DeltaSnapshot) -> bool {
    let head = &table.head;
    let interval = head.setting("delta.checkpointInterval").and_then(|it| it.parse().ok());
    head.commits + 1 >= interval.unwrap_or(DELTA_CHECKPOINT_COMMITS)
        && !head.writer_features.iter().any(|it| it == "v2Checkpoint")
        && head.switch("delta.checkpoint.writeStatsAsJson") != Some(false)
        && head.switch("delta.checkpoint.writeStatsAsStruct") != Some(true)
}

/// Writes that of the version after `table`, unless the log has gone on since. `now` is in milliseconds.
pub fn write_after(
    table: &DeltaSnapshot,
    place: &Place,
    now: u64,
    storage: &Arc<Storage>,
    memory: Option<u64>,
) -> Result<()> {
    let version = table.head.version.saturating_add(1);
    let Some(actions) = delta_actions(&place.0, version, storage, memory)? else { return Ok(()) };
    // A table with a term of its own keeps all its removals, which is never wrong.
    let expiry = match table.head.setting("delta.deletedFileRetentionDuration") {
        None => now.saturating_sub(DELTA_REMOVALS_KEPT.as_millis() as u64),
        Some(_) => 0,
    };
    let types = COLUMNS.map(|(_, fields)| {
        let text = format!("struct<{}>", fields.replace("MAP", MAP).replace("VECTOR", VECTOR));
        text.parse::<ColumnType>().expect("it is a type")
    });
    let columns =
        COLUMNS.iter().zip(&types).map(|((kind, _), of)| ColumnSpec::typed(*kind, of.clone()));
    let (mut writer, mut size) = (parquet::Writer::new(columns.collect(), None, Vec::new())?, 0);
    let mut row: [Field; COLUMNS.len()] = Default::default();
    for (kind, json) in actions {
        let action: Value =
            serde_json::from_slice(&json).map_err(|it| Fault::input(it.to_string()))?;
        let has_expired = action["deletionTimestamp"].as_u64().is_some_and(|time| time < expiry);
        if kind == "remove" && has_expired || kind == "domainMetadata" && action["removed"] == true
        {
            continue;
        }
        for ((field, (name, _)), of) in row.iter_mut().zip(COLUMNS).zip(&types) {
            field.truncate(0);
            field.push(
                (name == kind).then(|| only(of, &action).to_string()).as_deref().map(str::as_bytes),
            );
        }
        writer.rows(&row.each_ref().map(Field::view))?;
        size += 1;
    }
    let name = format!("_delta_log/{version:020}.checkpoint.parquet");
    if place.put_if_absent(&name, writer.finish()?.0, storage)? {
        // It is only a hint, so it does no harm if a slower writer puts an older one in its place.
        let hint = json!({"version": version, "size": size}).to_string();
        place.put("_delta_log/_last_checkpoint", hint.into(), storage)?;
    }
    Ok(())
}

/// `value` without the fields that the type lacks, such as statistics that were parsed.
fn only(of: &ColumnType, value: &Value) -> Value {
    match (of, value) {
        (ColumnType::Struct(fields), Value::Object(_)) => {
            fields.iter().map(|(name, of)| (name.clone(), only(of, &value[name]))).collect()
        }
        _ => value.clone(),
    }
}
