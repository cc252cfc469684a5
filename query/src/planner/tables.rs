//! The job's inputs as DataFusion's tables.

use super::condition::{self, Node};
use crate::input::{InputExec, Origin, Plan};
use crate::{host, sql, types};
use async_trait::async_trait;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, plan_datafusion_err};
use datafusion::datasource::{TableType, provider_as_source};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableSource};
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

    fn parameter(&self, name: &str) -> Option<String> {
        host::param(name)
    }
}

#[derive(Debug)]
pub struct Table {
    input: String,
    schema: SchemaRef,
    /// The host's name of each column's type.
    types: Vec<String>,
    pub statistics: Option<host::Statistics>,
}

impl Table {
    fn open(input: &str, wanted: &[String]) -> Result<Table> {
        let columns = host::table_schema(input, wanted);
        let columns = columns.ok_or_else(|| plan_datafusion_err!("there is no table `{input}`"))?;
        let field =
            |host::TypedColumn { name, column_type, doubt, is_blank }: &host::TypedColumn| {
                let mut field = types::column(name, column_type).ok_or_else(|| {
                    plan_datafusion_err!(
                        "column `{name}` is of type {column_type}, which SQL lacks"
                    )
                })?;
                if let Some(doubt) = doubt {
                    field.metadata_mut().insert(sql::DOUBT.to_owned(), doubt.clone());
                }
                if *is_blank {
                    field.metadata_mut().insert(sql::BLANK.to_owned(), String::new());
                }
                Ok(field)
            };
        let fields = columns.iter().map(field).collect::<Result<Vec<_>>>()?;
        let (names, types): (Vec<_>, _) =
            columns.into_iter().map(|column| (column.name, column.column_type)).unzip();
        let statistics = host::table_statistics(input, &names);
        Ok(Table { input: input.into(), schema: Arc::new(Schema::new(fields)), types, statistics })
    }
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
