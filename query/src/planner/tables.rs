//! The job's inputs as DataFusion's tables.

use super::condition::{self, Node};
use crate::input::{Earlier, InputExec, Origin, Plan};
use crate::limits::STORED_VALUE_BYTES;
use crate::{host, sql, types};
use async_trait::async_trait;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, plan_datafusion_err};
use datafusion::datasource::{TableType, provider_as_source};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableSource};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::projection::ProjectionExec;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

/// What a query calls the input that has no name.
const UNNAMED: &str = "input";

#[derive(Default)]
pub struct JobCatalog {
    opened: RefCell<HashMap<String, Arc<Table>>>,
}

impl sql::Catalog for JobCatalog {
    fn table_names(&self) -> Vec<String> {
        let mut names = host::input_names();
        names.iter_mut().filter(|name| name.is_empty()).for_each(|name| *name = UNNAMED.into());
        names.sort();
        names.dedup();
        names
    }

    fn table(&self, name: &str, wanted: &[String]) -> Result<Arc<dyn TableSource>> {
        let mut opened = self.opened.borrow_mut();
        if !opened.contains_key(name) {
            let is_unnamed = name == UNNAMED && !host::input_names().iter().any(|it| it == name);
            let table = Table::open(if is_unnamed { "" } else { name }, wanted)?;
            opened.insert(name.into(), Arc::new(table));
        }
        Ok(provider_as_source(opened[name].clone()))
    }

    fn parameter(&self, name: &str) -> Option<sql::Parameter> {
        host::param(name).map(sql::Parameter::Text)
    }
}

#[derive(Debug)]
pub struct Table {
    input: String,
    /// In place of an input.
    earlier: Option<Earlier>,
    schema: SchemaRef,
    /// The host's name of each column's type.
    types: Vec<String>,
    pub statistics: Option<host::Statistics>,
}

/// A column as SQL's binder needs it.
pub fn field(column: &host::TypedColumn) -> Result<Field> {
    let host::TypedColumn { name, column_type, doubt, is_blank } = column;
    let mut field = types::column(name, column_type).ok_or_else(|| {
        plan_datafusion_err!("column `{name}` is of type {column_type}, which SQL lacks")
    })?;
    if let Some(doubt) = doubt {
        field.metadata_mut().insert(sql::DOUBT.to_owned(), doubt.clone());
    }
    if *is_blank {
        field.metadata_mut().insert(sql::BLANK.to_owned(), String::new());
    }
    Ok(field)
}

impl Table {
    /// Its input's name, or the number of the step that wrote it.
    pub fn label(&self) -> String {
        self.earlier.map_or_else(|| self.input.clone(), |earlier| earlier.step.to_string())
    }

    pub fn new(
        input: &str,
        columns: Vec<host::TypedColumn>,
        statistics: Option<host::Statistics>,
    ) -> Result<Table> {
        let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Result<Vec<_>>>()?));
        let types = columns.into_iter().map(|column| column.column_type).collect();
        Ok(Table { input: input.into(), earlier: None, schema, types, statistics })
    }

    pub fn of_step(earlier: Earlier, columns: Vec<host::TypedColumn>) -> Result<Table> {
        let each = host::ColumnStatistics { bytes: STORED_VALUE_BYTES as f32, range: None };
        let statistics = earlier.bytes.or(earlier.most_bytes).map(|bytes| host::Statistics {
            rows: bytes / (STORED_VALUE_BYTES * columns.len().max(1) as u64),
            stored_bytes: bytes,
            columns: vec![each; columns.len()],
        });
        Ok(Table { earlier: Some(earlier), ..Table::new("", columns, statistics)? })
    }

    fn open(input: &str, wanted: &[String]) -> Result<Table> {
        let columns = host::table_schema(input, wanted);
        let columns = columns.ok_or_else(|| plan_datafusion_err!("there is no table `{input}`"))?;
        let names = Vec::from_iter(columns.iter().map(|column| column.name.clone()));
        Table::new(input, columns, host::table_statistics(input, &names))
    }
}

/// A block is read whole, while a dict's other fields are passed over.
fn earlier_rows(earlier: Earlier, all: &SchemaRef, columns: &[usize]) -> Result<Plan> {
    if earlier.holds_records {
        return Ok(InputExec::plan(Origin::Earlier(earlier), Arc::new(all.project(columns)?)));
    }
    let blocks = InputExec::plan(Origin::Earlier(earlier), all.clone());
    if columns.iter().copied().eq(0..all.fields().len()) {
        return Ok(blocks);
    }
    let picked = columns.iter().map(|&at| {
        let name = all.field(at).name();
        (Arc::new(Column::new(name, at)) as _, name.clone())
    });
    Ok(Arc::new(ProjectionExec::try_new(picked, blocks)?))
}

/// What a plan reads of one input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scan {
    pub input: String,
    /// Each with the host's name of its type.
    pub fields: Vec<(String, String)>,
    pub condition: Vec<Node>,
    /// Roughly, and unless the table has no statistics.
    pub size: Option<ScanSize>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ScanSize {
    /// Of the fields, in batches.
    pub bytes: u64,
    /// Of the table's files.
    pub stored_bytes: u64,
}

#[async_trait]
impl TableProvider for Table {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, all: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; all.len()])
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Plan> {
        let columns = projection.map_or_else(|| Vec::from_iter(0..self.types.len()), Vec::from);
        if let Some(earlier) = self.earlier {
            return earlier_rows(earlier, &self.schema, &columns);
        }
        let schema = Arc::new(self.schema.project(&columns)?);
        let field = |&at: &usize| (self.schema.field(at).name().clone(), self.types[at].clone());
        let size = self.statistics.as_ref().map(|statistics| {
            let width: f64 =
                columns.iter().map(|&at| f64::from(statistics.columns[at].bytes)).sum();
            let bytes = (statistics.rows as f64 * width.max(1.0)) as u64;
            ScanSize { bytes, stored_bytes: statistics.stored_bytes }
        });
        let scan = Scan {
            input: self.input.clone(),
            fields: columns.iter().map(field).collect(),
            condition: condition::nodes(filters, &schema),
            size,
        };
        Ok(InputExec::plan(Origin::Scan(scan), schema))
    }
}
