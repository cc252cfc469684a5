//! How many rows a part of a logical plan gives, from the tables' rows and ranges alone.

use super::tables::Table;
use crate::limits::UNKNOWN_ROWS;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, FetchType, Join, JoinType, LogicalPlan, Operator, TableScan,
};
use std::collections::HashMap;

/// The share of rows that pass a test for one value, and any other test, when nothing more is known.
const EQUAL: f64 = 0.1;
const OTHER: f64 = 0.25;
/// The bytes of a value that has no fixed size.
const TEXT_BYTES: usize = 32;

#[derive(Clone)]
pub struct Estimate {
    pub rows: f64,
    /// For the columns that come straight from a table.
    domains: HashMap<Column, Domain>,
}

/// A column's values in its table, before any filter.
#[derive(Clone, Copy)]
struct Domain {
    table_rows: f64,
    /// At most.
    distinct: f64,
    range: Option<(f64, f64)>,
}

impl Estimate {
    pub fn of(plan: &LogicalPlan) -> Estimate {
        let inputs: Vec<_> = plan.inputs().into_iter().map(Estimate::of).collect();
        Estimate::from_inputs(plan, inputs)
    }

    pub fn from_inputs(plan: &LogicalPlan, mut inputs: Vec<Estimate>) -> Estimate {
        let rows: f64 = inputs.iter().map(|input| input.rows).sum();
        let (right, left) = (inputs.pop(), inputs.pop());
        match (plan, left, right) {
            (LogicalPlan::TableScan(scan), ..) => Estimate::of_scan(scan),
            (LogicalPlan::Values(values), ..) => Estimate::plain(values.values.len() as f64),
            (LogicalPlan::Join(join), Some(left), Some(right)) => left.joined_by(right, join),
            (LogicalPlan::AsOfJoin(_), Some(left), _) => left,
            (LogicalPlan::Filter(filter), _, Some(input)) => {
                Estimate { rows: rows * input.selectivity(&filter.predicate), ..input }
            }
            (LogicalPlan::Projection(projection), _, Some(input)) => {
                input.renamed(projection.expr.iter().map(column_of), plan.schema())
            }
            (LogicalPlan::SubqueryAlias(alias), _, Some(input)) => {
                input.renamed(alias.input.schema().columns().iter().map(Some), plan.schema())
            }
            (LogicalPlan::Aggregate(aggregate), _, Some(input)) => input.grouped(aggregate),
            (LogicalPlan::Limit(limit), _, Some(input)) => match limit.get_fetch_type() {
                Ok(FetchType::Literal(Some(most))) => {
                    Estimate { rows: rows.min(most as f64), ..input }
                }
                _ => input,
            },
            (LogicalPlan::Unnest(_), _, Some(input)) => Estimate { rows: rows / EQUAL, ..input },
            (_, None, Some(input)) => input,
            _ => Estimate::plain(rows),
        }
    }

    fn plain(rows: f64) -> Estimate {
        Estimate { rows: rows.max(1.0), domains: HashMap::new() }
    }

    fn of_scan(scan: &TableScan) -> Estimate {
        let provider = source_as_provider(&scan.source).ok();
        let table = provider.as_ref().and_then(|provider| provider.downcast_ref::<Table>());
        let Some(statistics) = table.and_then(|table| table.statistics.as_ref()) else {
            return Estimate::plain(UNKNOWN_ROWS);
        };
        let (rows, schema) = ((statistics.rows as f64).max(1.0), scan.source.schema());
        let domain = |column: Column| {
            let (index, field) = schema.column_with_name(&column.name)?;
            let range = statistics.columns[index].range;
            let is_whole = field.data_type().is_integer() || *field.data_type() == DataType::Date32;
            let span = range.filter(|_| is_whole).map_or(rows, |(least, most)| most - least + 1.0);
            Some((column, Domain { table_rows: rows, distinct: span.clamp(1.0, rows), range }))
        };
        let domains = scan.projected_schema.columns().into_iter().filter_map(domain).collect();
        Estimate { rows, domains }
    }

    /// `sources` has, for each column of `schema`, the column that it copies.
    fn renamed<'a>(
        self,
        sources: impl Iterator<Item = Option<&'a Column>>,
        schema: &DFSchema,
    ) -> Estimate {
        let copied = |(new, old): (Column, Option<_>)| Some((new, *self.domains.get(old?)?));
        let domains = schema.columns().into_iter().zip(sources).filter_map(copied).collect();
        Estimate { rows: self.rows, domains }
    }

    fn grouped(self, aggregate: &Aggregate) -> Estimate {
        let groups: f64 = aggregate.group_expr.iter().map(|key| self.distinct(key)).product();
        // Keys that are not known to be few still repeat, or nobody would group by them.
        Estimate { rows: groups.min(self.rows / 2.0).max(1.0), ..self }
    }

    fn domain(&self, expr: &Expr) -> Option<&Domain> {
        self.domains.get(column_of(expr)?)
    }

    fn distinct(&self, expr: &Expr) -> f64 {
        self.domain(expr).map_or(self.rows, |domain| domain.distinct)
    }

    /// How many values these `keys` may have together, and whether each row has its own.
    fn key_count<'a>(&self, keys: impl Iterator<Item = &'a Expr> + Clone) -> (f64, bool) {
        let tables = keys.clone().map(|key| self.domain(key).map_or(self.rows, |it| it.table_rows));
        let (count, most) =
            (keys.map(|key| self.distinct(key)).product::<f64>(), tables.fold(1.0, f64::max));
        // A join may have repeated the rows of the keys' table.
        (count.min(most), count >= most && self.rows <= most)
    }

    /// The rows of an inner join. The keys of one side are taken to be among the other's.
    pub fn joined_rows(&self, right: &Estimate, on: &[(Expr, Expr)], has_filter: bool) -> f64 {
        let (left_keys, left_is_unique) = self.key_count(on.iter().map(|pair| &pair.0));
        let (right_keys, right_is_unique) = right.key_count(on.iter().map(|pair| &pair.1));
        let rows = self.rows * right.rows / left_keys.min(right_keys);
        let rows = match (left_is_unique, right_is_unique) {
            _ if on.is_empty() => rows,
            (true, false) => rows.min(right.rows),
            (false, true) => rows.min(self.rows),
            _ => rows,
        };
        (if has_filter { rows * OTHER } else { rows }).max(1.0)
    }

    fn joined_by(mut self, right: Estimate, join: &Join) -> Estimate {
        let inner = self.joined_rows(&right, &join.on, join.filter.is_some());
        self.rows = match join.join_type {
            JoinType::Inner => inner,
            JoinType::Left => inner.max(self.rows),
            JoinType::Right => inner.max(right.rows),
            JoinType::Full => inner.max(self.rows).max(right.rows),
            JoinType::LeftSemi => inner.min(self.rows),
            JoinType::RightSemi => inner.min(right.rows),
            JoinType::LeftAnti | JoinType::LeftMark => self.rows,
            JoinType::RightAnti | JoinType::RightMark => right.rows,
        };
        self.domains.extend(right.domains);
        self
    }

    fn selectivity(&self, predicate: &Expr) -> f64 {
        // Two bounds on one column are a range, and not two independent tests.
        let (mut share, mut ranges) = (1.0, HashMap::<&Column, (f64, f64)>::new());
        for test in split_conjunction(predicate) {
            match self.bound(test) {
                Some((column, from, to)) => {
                    let range = ranges.entry(column).or_insert((0.0, 1.0));
                    *range = (range.0.max(from), range.1.min(to));
                }
                None => share *= self.selectivity_of_one(test),
            }
        }
        let mut widths = Vec::from_iter(ranges.values().map(|(from, to)| (to - from).max(1e-3)));
        widths.sort_by(f64::total_cmp);
        (share * widths.iter().product::<f64>()).max(1.0 / self.rows)
    }

    /// A test for null beside another is there for the odd row.
    fn alternative(&self, test: &Expr) -> f64 {
        match split_conjunction(test).iter().any(|it| matches!(it, Expr::IsNull(_))) {
            true => 0.0,
            false => self.selectivity(test),
        }
    }

    /// For `column < 5` and the like: the stretch of the column's range that passes, within 0 to 1.
    fn bound<'a>(&self, test: &'a Expr) -> Option<(&'a Column, f64, f64)> {
        let Expr::BinaryExpr(BinaryExpr { left, op, right }) = test else { return None };
        let (least, most) = self.domain(left)?.range.filter(|range| range.0 < range.1)?;
        let place = ((number(right.as_literal()?)? - least) / (most - least)).clamp(0.0, 1.0);
        match op {
            Operator::Lt | Operator::LtEq => Some((column_of(left)?, 0.0, place)),
            Operator::Gt | Operator::GtEq => Some((column_of(left)?, place, 1.0)),
            _ => None,
        }
    }

    fn selectivity_of_one(&self, test: &Expr) -> f64 {
        let equal = |expr: &Expr| match self.domain(expr) {
            Some(domain) if domain.range.is_some() => 1.0 / domain.distinct,
            _ => EQUAL,
        };
        match test {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
                Operator::Or => (self.alternative(left) + self.alternative(right)).min(1.0),
                Operator::Eq if right.as_literal().is_some() => equal(left),
                Operator::Eq => EQUAL,
                Operator::NotEq => 1.0 - EQUAL,
                _ => OTHER,
            },
            Expr::InList(InList { expr, list, negated: false }) => {
                (list.len() as f64 * equal(expr)).min(1.0 - EQUAL)
            }
            Expr::Like(like) if !like.negated => EQUAL,
            Expr::IsNull(_) => EQUAL,
            Expr::InList(_) | Expr::Like(_) | Expr::IsNotNull(_) | Expr::Not(_) => 1.0 - EQUAL,
            _ => OTHER,
        }
    }

    /// What its rows take in memory, if they have this schema.
    pub fn bytes(&self, schema: &DFSchema) -> f64 {
        let widths = schema.fields().iter().map(|it| it.data_type().primitive_width());
        self.rows * widths.map(|width| width.unwrap_or(TEXT_BYTES)).sum::<usize>().max(1) as f64
    }
}

fn column_of(expr: &Expr) -> Option<&Column> {
    match expr {
        Expr::Column(column) => Some(column),
        Expr::Alias(alias) => column_of(&alias.expr),
        Expr::Cast(cast) => column_of(&cast.expr),
        _ => None,
    }
}

fn number(value: &ScalarValue) -> Option<f64> {
    match value {
        ScalarValue::Date32(days) => days.map(f64::from),
        _ if value.data_type().is_numeric() => {
            value.cast_to(&DataType::Float64).ok()?.try_into().ok()
        }
        _ => None,
    }
}
