//! What the host may prune a scan by: a condition that holds for at least the rows that are needed.

use crate::host::{self, Comparison};
use crate::limits::CONDITION_NODES;
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use serde::{Deserialize, Serialize};

/// As a `node` of `wit/batches.wit`, which cannot be serialised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Node {
    /// The field, an index into `COMPARISONS`, and the value.
    Compare(u32, usize, String),
    IsNull(u32),
    IsNotNull(u32),
    All(Vec<u32>),
    Any(Vec<u32>),
}

const COMPARISONS: [(Operator, Comparison); 5] = [
    (Operator::Eq, Comparison::Equal),
    (Operator::Lt, Comparison::Less),
    (Operator::LtEq, Comparison::LessOrEqual),
    (Operator::Gt, Comparison::Greater),
    (Operator::GtEq, Comparison::GreaterOrEqual),
];

impl From<Node> for host::Node {
    fn from(node: Node) -> host::Node {
        match node {
            Node::Compare(field, how, value) => Self::Compare((field, COMPARISONS[how].1, value)),
            Node::IsNull(field) => Self::IsNull(field),
            Node::IsNotNull(field) => Self::IsNotNull(field),
            Node::All(nodes) => Self::All(nodes),
            Node::Any(nodes) => Self::Any(nodes),
        }
    }
}

/// No nodes if nothing in `filters` can prune.
pub fn nodes(filters: &[Expr], schema: &Schema) -> Vec<Node> {
    let mut builder = Builder { schema, nodes: Vec::new() };
    builder.attempt(|builder| builder.all(filters.iter()));
    builder.nodes
}

struct Builder<'a> {
    schema: &'a Schema,
    nodes: Vec<Node>,
}

impl Builder<'_> {
    /// Adds the node that `make` gives. If it gives none, what it added on the way goes too.
    fn attempt(&mut self, make: impl FnOnce(&mut Self) -> Option<Node>) -> Option<u32> {
        let before = self.nodes.len();
        let Some(node) = make(self).filter(|_| self.nodes.len() < CONDITION_NODES) else {
            self.nodes.truncate(before);
            return None;
        };
        self.nodes.push(node);
        Some(self.nodes.len() as u32 - 1)
    }

    fn all<'e>(&mut self, parts: impl Iterator<Item = &'e Expr>) -> Option<Node> {
        let known: Vec<_> = parts.filter_map(|part| self.attempt(|it| it.node(part))).collect();
        (!known.is_empty()).then_some(Node::All(known))
    }

    fn node(&mut self, expr: &Expr) -> Option<Node> {
        match expr {
            Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => {
                self.all(split_binary(expr, Operator::And).into_iter())
            }
            Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) => {
                let parts = split_binary(expr, Operator::Or).into_iter();
                parts
                    .map(|part| self.attempt(|it| it.node(part)))
                    .collect::<Option<_>>()
                    .map(Node::Any)
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                self.compare(left, *op, right).or_else(|| self.compare(right, op.swap()?, left))
            }
            Expr::InList(InList { expr, list, negated: false }) => {
                let equal = |value| self.attempt(|it| it.compare(expr, Operator::Eq, value));
                list.iter().map(equal).collect::<Option<_>>().map(Node::Any)
            }
            Expr::IsNull(field) => self.field(field).map(Node::IsNull),
            Expr::IsNotNull(field) => self.field(field).map(Node::IsNotNull),
            _ => None,
        }
    }

    fn field(&self, expr: &Expr) -> Option<u32> {
        Some(self.schema.index_of(&expr.try_as_col()?.name).ok()? as u32)
    }

    fn compare(&self, field: &Expr, operator: Operator, value: &Expr) -> Option<Node> {
        let (field, value) = (self.field(field)?, value.as_literal().filter(|it| !it.is_null())?);
        let how = COMPARISONS.iter().position(|known| known.0 == operator)?;
        let column = self.schema.field(field as usize);
        let text = array_value_to_string(&value.to_array().ok()?, 0).ok()?;
        let can_prune = match column.data_type() {
            own if *own != value.data_type() => false,
            // NaN is above every number, but no file's statistics say whether it has one.
            DataType::Float64 => {
                !matches!(operator, Operator::Gt | Operator::GtEq)
                    && text.parse().is_ok_and(f64::is_finite)
            }
            DataType::Utf8View => column.extension_type_name().is_none(),
            DataType::Boolean | DataType::Date32 | DataType::Timestamp(..) => true,
            other => other.is_integer() || other.is_decimal(),
        };
        can_prune.then_some(Node::Compare(field, how, text))
    }
}
