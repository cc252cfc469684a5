//! Errors that say where in the query they are, in the query's own terms.

use datafusion::arrow::error::ArrowError;
use datafusion::common::{self, DataFusionError, Diagnostic, Result, Span, plan_err};
use datafusion::sql::sqlparser::ast::{Expr, Ident, ObjectName, Query, SetExpr};
use datafusion::sql::sqlparser::tokenizer::Location;

pub trait Located {
    /// Gives an error this place, unless it has one.
    fn at(self, location: Location) -> Self;
}

impl<T> Located for Result<T> {
    fn at(self, location: Location) -> Self {
        self.map_err(|error| match error {
            _ if location.line == 0 || matches!(error, DataFusionError::Diagnostic(..)) => error,
            _ => error.with_diagnostic(Diagnostic::new_error("", Some(span(location)))),
        })
    }
}

pub fn span(location: Location) -> Span {
    let location = common::Location { line: location.line, column: location.column };
    Span::new(location, location)
}

pub fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    plan_err!("{what} is not supported")
}

pub fn name_start(name: &ObjectName) -> Location {
    name.0
        .first()
        .and_then(|part| part.as_ident())
        .map_or(Location::empty(), |first| first.span.start)
}

/// Near where an expression starts. The parser's own `span` would recurse through all of it.
pub fn start(mut expr: &Expr) -> Location {
    use Expr::*;
    loop {
        expr = match expr {
            Identifier(Ident { span, .. }) => return span.start,
            CompoundIdentifier(parts) => return parts[0].span.start,
            Value(value) => return value.span.start,
            TypedString(typed) => return typed.value.span.start,
            Function(function) => return name_start(&function.name),
            Case { case_token, .. } => return case_token.0.span.start,
            Subquery(query) | Exists { subquery: query, .. } => return query_start(query),
            Interval(interval) => &interval.value,
            Tuple(items) if !items.is_empty() => &items[0],
            Array(array) if !array.elem.is_empty() => &array.elem[0],
            IsFalse(expr)
            | IsNotFalse(expr)
            | IsTrue(expr)
            | IsNotTrue(expr)
            | IsNull(expr)
            | IsNotNull(expr)
            | IsDistinctFrom(expr, _)
            | IsNotDistinctFrom(expr, _)
            | Nested(expr)
            | CompoundFieldAccess { root: expr, .. }
            | BinaryOp { left: expr, .. }
            | AnyOp { left: expr, .. }
            | AllOp { left: expr, .. }
            | AtTimeZone { timestamp: expr, .. }
            | InList { expr, .. }
            | InSubquery { expr, .. }
            | Between { expr, .. }
            | Like { expr, .. }
            | ILike { expr, .. }
            | SimilarTo { expr, .. }
            | UnaryOp { expr, .. }
            | Cast { expr, .. }
            | Extract { expr, .. }
            | Ceil { expr, .. }
            | Floor { expr, .. }
            | Position { expr, .. }
            | Substring { expr, .. }
            | Trim { expr, .. }
            | Overlay { expr, .. }
            | Collate { expr, .. } => expr,
            _ => return Location::empty(),
        };
    }
}

pub fn query_start(query: &Query) -> Location {
    body_start(&query.body)
}

pub fn body_start(mut body: &SetExpr) -> Location {
    loop {
        body = match body {
            SetExpr::Select(select) => return select.select_token.0.span.start,
            SetExpr::Values(values) => {
                return values
                    .rows
                    .first()
                    .map_or(Location::empty(), |row| row.opening_token.0.span.start);
            }
            SetExpr::Query(query) => &query.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return Location::empty(),
        };
    }
}

pub fn explain(query: &str, error: &DataFusionError) -> String {
    let message = message(error);
    match error.diagnostic().and_then(|diagnostic| diagnostic.span) {
        Some(Span { start, .. }) => {
            let shown = shown(query, start.line as usize, start.column as usize);
            format!("line {}, column {}: {message}\n{shown}", start.line, start.column)
        }
        None => message,
    }
}

/// The line, cut to the part around the column, and a mark under that.
fn shown(query: &str, line: usize, column: usize) -> String {
    const AROUND: usize = 60;
    let text = query.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let skipped = column.saturating_sub(1 + AROUND);
    let letters =
        text.chars().skip(skipped).map(|letter| if letter.is_control() { ' ' } else { letter });
    let part: String = letters.take(2 * AROUND).collect();
    let before = if skipped > 0 { "..." } else { "" };
    let after = if text.chars().nth(skipped + 2 * AROUND).is_some() { "..." } else { "" };
    format!("  {before}{part}{after}\n  {:>1$}", "^", before.len() + column - skipped)
}

fn message(error: &DataFusionError) -> String {
    use DataFusionError::*;
    let text = match error.find_root() {
        Diagnostic(_, inner) | Context(_, inner) => return message(inner),
        Collection(errors) if !errors.is_empty() => return message(&errors[0]),
        Plan(text) | Execution(text) | ResourcesExhausted(text) | Configuration(text) => {
            text.clone()
        }
        NotImplemented(text)
            if text.contains("Subquery")
                || text.contains("Exists")
                || text.contains("OuterReference") =>
        {
            "a subquery is not supported in this place; move it to a WITH query, and join that"
                .to_owned()
        }
        NotImplemented(text) if text.contains("retract_batch") => {
            "this aggregate needs a window that starts at UNBOUNDED PRECEDING".to_owned()
        }
        NotImplemented(text) => format!("this is not supported: {}", first_words(text)),
        Internal(text) => {
            format!("this query cannot be run as it is written: {}", first_words(text))
        }
        SchemaError(..) => {
            "this query cannot be planned as it is written; try it with simpler subqueries"
                .to_owned()
        }
        ArrowError(error, _) => arrow_message(error),
        External(error) => error.to_string(),
        other => other.strip_backtrace(),
    };
    text.trim_end().to_owned()
}

fn arrow_message(error: &ArrowError) -> String {
    use ArrowError::*;
    match error {
        DivideByZero => "division by zero".to_owned(),
        ArithmeticOverflow(text) => format!("overflow: {text}"),
        CastError(text) | ParseError(text) | ComputeError(text) | InvalidArgumentError(text) => {
            text.clone()
        }
        other => other.to_string(),
    }
}

/// Leaves out the dump of a plan or an expression that may follow.
fn first_words(text: &str) -> &str {
    let text = text.split(['\n', '{']).next().unwrap_or_default();
    text.char_indices().nth(160).map_or(text, |(end, _)| &text[..end])
}
