//! What an app has learned of its inputs' columns. Every worker is sent all of it, so it has limits.

use crate::job::limits::{TABLE_BYTES, TABLES};
use crate::job::{
    ColumnSpec, ColumnType, ErrorKind, Fault, InputColumns, JobConfig, Result, Scan, Source,
};
use bytesize::ByteSize;
use std::collections::HashMap;

/// What a name takes beside its bytes.
const PER_NAME: usize = 96;

pub fn check_answers(app: &str, tables: &[InputColumns]) -> Result<()> {
    if tables.len() > TABLES {
        let what = format!("app `{app}` asked for the fields of more than {TABLES} tables");
        return Err(Fault::new(ErrorKind::Quota, what));
    }
    let wanted =
        tables.iter().flat_map(|table| &table.query.wanted).map(|name| PER_NAME + name.len());
    let column = |it: &ColumnSpec| {
        let doubt = it.doubt.as_ref().map_or(0, String::len);
        PER_NAME + it.name.len() + it.exact.as_ref().map_or(0, size) + doubt
    };
    let columns = tables.iter().flat_map(|table| &table.columns).map(column);
    within_limit(app, wanted.chain(columns).sum())
}

/// Tells each field that an app reads what type it has across all the input's files, if the app asked.
pub fn note_input_types(config: &mut JobConfig) -> Result<()> {
    let (mut types, mut bytes) = (HashMap::new(), 0);
    let tables = config.settings.tables.iter().filter(|it| !it.query.if_small && !it.query.stored);
    for InputColumns { query, columns } in tables {
        types.extend(columns.iter().map(|it| ((&query.input, &it.name), &it.exact)));
    }
    for source in config.plan.steps.iter_mut().flat_map(|step| &mut step.sources) {
        let Source::Rows { input, fields, scan: Scan { takes_batches: false, .. } } = source else {
            continue;
        };
        for field in fields {
            field.exact = types.get(&(&*input, &field.name)).and_then(|&exact| exact.clone());
            bytes += field.exact.as_ref().map_or(0, size);
            within_limit(&config.app_name, bytes)?;
        }
    }
    Ok(())
}

/// What the types within it take.
fn size(of: &ColumnType) -> usize {
    let inner = |name: &str, inner| PER_NAME + name.len() + size(inner);
    match of {
        ColumnType::List(item) => inner("", item),
        ColumnType::Map(entry) => entry.iter().map(|half| inner("", half)).sum(),
        ColumnType::Struct(fields) => fields.iter().map(|(name, field)| inner(name, field)).sum(),
        _ => 0,
    }
}

fn within_limit(app: &str, bytes: usize) -> Result<()> {
    if bytes <= TABLE_BYTES {
        return Ok(());
    }
    let most = ByteSize(TABLE_BYTES as u64);
    let what = format!("app `{app}` asked for lists of fields that take more than {most} in all");
    Err(Fault::new(ErrorKind::Quota, what))
}
