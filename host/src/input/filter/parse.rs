//! From the SQL of a `--where` to its conditions.

use super::like;
use super::value::{Value, compare};
use crate::job::limits::{FILTER_BYTES, FILTER_DEPTH, FILTER_WORDS};
use crate::job::{Comparison, Condition, Fault, Literal, Operand, Result, Test, ValueKind};
use sqlparser::ast::{self, BinaryOperator, DataType, Expr, InTarget, UnaryOperator};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};
use std::cmp::Ordering;

/// The conditions that `and` joins at the top of `text`.
pub fn parse_filter(text: &str) -> Result<Vec<Condition>> {
    let expression = parse_sql(text)?;
    let condition = |term| {
        let mut builder = Builder { fields: Vec::new(), depth: 0 };
        let test = builder.test(term)?;
        Ok(Condition { fields: builder.fields, test, is_policy: false })
    };
    terms(&expression, &BinaryOperator::And).into_iter().map(condition).collect()
}

fn parse_sql(text: &str) -> Result<Expr> {
    if text.len() > FILTER_BYTES {
        return Err(refused(format!("it is longer than {} KiB", FILTER_BYTES >> 10)));
    }
    let tokens = Tokenizer::new(&DuckDbDialect, text).tokenize_with_location();
    let tokens = tokens.map_err(|error| malformed(error.into()))?;
    // The parser's own limit does not cover a chain such as `a + b + c`, which is as deep as long.
    let is_word = |token: &Token| {
        use Token::{Comma, Number, SingleQuotedString, Whitespace};
        !matches!(token, Comma | Number(..) | SingleQuotedString(_) | Whitespace(_))
    };
    if tokens.iter().filter(|it| is_word(&it.token)).count() > FILTER_WORDS {
        let fault = refused(format!("it has more than {FILTER_WORDS} names and operators"));
        return Err(fault.help("list many values with `in (...)`"));
    }
    let mut parser = Parser::new(&DuckDbDialect).with_tokens_with_locations(tokens);
    let expression = parser.parse_expr().map_err(malformed)?;
    parser.expect_token(&Token::EOF).map_err(malformed)?;
    Ok(expression)
}

/// The terms that `operator` joins, in order.
fn terms<'a>(expression: &'a Expr, operator: &BinaryOperator) -> Vec<&'a Expr> {
    let (mut pending, mut terms) = (vec![expression], Vec::new());
    while let Some(next) = pending.pop() {
        match next {
            Expr::Nested(inner) => pending.push(inner),
            Expr::BinaryOp { left, op, right } if op == operator => {
                pending.extend([&**right, &**left])
            }
            _ => terms.push(next),
        }
    }
    terms
}

struct Builder {
    fields: Vec<String>,
    depth: usize,
}

impl Builder {
    fn test(&mut self, expression: &Expr) -> Result<Test> {
        if self.depth == FILTER_DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        let test = self.shallow_test(expression);
        self.depth -= 1;
        test
    }

    fn shallow_test(&mut self, expression: &Expr) -> Result<Test> {
        let is_true = |test| Test::IsTrue(Box::new(test));
        Ok(match expression {
            Expr::Nested(inner) => self.test(inner)?,
            Expr::BinaryOp { op: op @ BinaryOperator::And, .. } => {
                Test::All(self.tests(terms(expression, op))?)
            }
            Expr::BinaryOp { op: op @ BinaryOperator::Or, .. } => {
                Test::Any(self.tests(terms(expression, op))?)
            }
            Expr::BinaryOp { left, op, right } => self.comparison(left, op, right)?,
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => not(self.test(expr)?),
            Expr::IsNull(tested) => Test::IsNull(self.operand(tested)?),
            Expr::IsNotNull(tested) => not(Test::IsNull(self.operand(tested)?)),
            Expr::IsTrue(inner) => is_true(self.test(inner)?),
            Expr::IsNotTrue(inner) => not(is_true(self.test(inner)?)),
            Expr::IsFalse(inner) => is_true(not(self.test(inner)?)),
            Expr::IsNotFalse(inner) => not(is_true(not(self.test(inner)?))),
            Expr::IsDistinctFrom(left, right) => not(self.same(left, right)?),
            Expr::IsNotDistinctFrom(left, right) => self.same(left, right)?,
            Expr::Between { expr, negated, low, high } => {
                let above = self.comparison(expr, &BinaryOperator::GtEq, low)?;
                let below = self.comparison(expr, &BinaryOperator::LtEq, high)?;
                not_if(*negated, Test::All(vec![above, below]))
            }
            Expr::In { expr, target: InTarget::List(list), negated, .. } => {
                not_if(*negated, self.among(expr, list)?)
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char } => {
                not_if(*negated, self.like(expr, pattern, escape_char.as_deref(), false)?)
            }
            Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
                not_if(*negated, self.like(expr, pattern, escape_char.as_deref(), true)?)
            }
            _ => {
                let truth = literal("true", ValueKind::Boolean);
                compared(self.operand(expression)?, Comparison::Equal, truth)?
            }
        })
    }

    fn tests(&mut self, terms: Vec<&Expr>) -> Result<Vec<Test>> {
        terms.into_iter().map(|term| self.test(term)).collect()
    }

    fn comparison(&mut self, left: &Expr, operator: &BinaryOperator, right: &Expr) -> Result<Test> {
        let (comparison, negated) = match operator {
            BinaryOperator::Eq => (Comparison::Equal, false),
            BinaryOperator::NotEq => (Comparison::Equal, true),
            BinaryOperator::Lt => (Comparison::Less, false),
            BinaryOperator::GtEq => (Comparison::Less, true),
            BinaryOperator::Gt => (Comparison::Greater, false),
            BinaryOperator::LtEq => (Comparison::Greater, true),
            _ => return Err(unsupported(&format!("the operator `{operator}`"))),
        };
        Ok(not_if(negated, compared(self.operand(left)?, comparison, self.operand(right)?)?))
    }

    /// `is not distinct from`.
    fn same(&mut self, left: &Expr, right: &Expr) -> Result<Test> {
        let equal = Test::IsTrue(Box::new(self.comparison(left, &BinaryOperator::Eq, right)?));
        let nulls = vec![Test::IsNull(self.operand(left)?), Test::IsNull(self.operand(right)?)];
        Ok(Test::Any(vec![equal, Test::All(nulls)]))
    }

    fn among(&mut self, tested: &Expr, list: &[Expr]) -> Result<Test> {
        let tested = self.operand(tested)?;
        let (mut texts, mut numbers, mut tests) = (Vec::new(), Vec::new(), Vec::new());
        for item in list {
            match (self.operand(item)?, &tested) {
                (Operand::Literal(item), Operand::Field(_)) if item.kind == ValueKind::Text => {
                    texts.push(item)
                }
                (Operand::Literal(item), Operand::Field(_)) if item.kind == ValueKind::Number => {
                    numbers.push(item)
                }
                (item, _) => tests.push(compared(tested.clone(), Comparison::Equal, item)?),
            }
        }
        for mut items in [texts, numbers].into_iter().filter(|items| !items.is_empty()) {
            items.sort_by(|a, b| compare(a.into(), b.into()).unwrap_or(Ordering::Equal));
            tests.push(Test::In(tested.clone(), items));
        }
        Ok(Test::Any(tests))
    }

    fn like(
        &mut self,
        tested: &Expr,
        pattern: &Expr,
        escape: Option<&Expr>,
        ignore_case: bool,
    ) -> Result<Test> {
        let operand = self.operand(tested)?;
        let mut text = |expression| match self.operand(expression)? {
            Operand::Literal(Literal { text, kind: ValueKind::Text }) => Ok(text),
            _ => Err(refused("`like` takes a pattern in single quotes")),
        };
        let (pattern, escape) = (text(pattern)?, escape.map(&mut text).transpose()?);
        let escape = escape.map(|escape| escape.parse::<char>()).transpose();
        let escape = escape.map_err(|_| refused("an escape is one character"))?;
        let pattern = like::parse(&pattern, escape, ignore_case);
        let pattern = pattern.ok_or_else(|| refused("a pattern ends in its escape"))?;
        Ok(Test::Like { operand, pattern, ignore_case })
    }

    fn operand(&mut self, mut expression: &Expr) -> Result<Operand> {
        while let Expr::Nested(inner) = expression {
            expression = inner;
        }
        match expression {
            Expr::Identifier(name) => Ok(self.field(name.value.clone())),
            Expr::CompoundIdentifier(path) => {
                let names: Vec<_> = path.iter().map(|name| name.value.as_str()).collect();
                Ok(self.field(names.join(".")))
            }
            Expr::Value(value) => constant(&value.value),
            Expr::TypedString(typed) => cast(&typed.value.value, &typed.data_type),
            Expr::Cast { expr, data_type, .. } => match &**expr {
                Expr::Value(value) => cast(&value.value, data_type),
                _ => Err(refused("only a literal can be cast").help("give a field a --type")),
            },
            Expr::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
                match &**expr {
                    Expr::Value(ast::ValueWithSpan {
                        value: ast::Value::Number(digits, _),
                        ..
                    }) => checked(&format!("{sign}{digits}").replace('_', ""), ValueKind::Number),
                    _ => Err(unsupported("arithmetic")),
                }
            }
            Expr::BinaryOp { op, .. } => Err(unsupported(&format!("the operator `{op}` there"))),
            Expr::Function(function) => Err(unsupported(&format!("`{}`", function.name))),
            _ => Err(unsupported("that kind of expression")),
        }
    }

    fn field(&mut self, name: String) -> Operand {
        let known = self.fields.iter().position(|field| *field == name);
        Operand::Field(known.unwrap_or_else(|| {
            self.fields.push(name);
            self.fields.len() - 1
        }))
    }
}

fn constant(value: &ast::Value) -> Result<Operand> {
    match value {
        ast::Value::Null => Ok(Operand::Null),
        ast::Value::Boolean(truth) => Ok(literal(&truth.to_string(), ValueKind::Boolean)),
        ast::Value::Number(digits, _) => checked(&digits.replace('_', ""), ValueKind::Number),
        ast::Value::SingleQuotedString(text) => Ok(literal(text, ValueKind::Text)),
        _ => Err(unsupported("that kind of literal")),
    }
}

/// `date '2026-01-31'`, or `'nan'::double`.
fn cast(value: &ast::Value, to: &DataType) -> Result<Operand> {
    let Operand::Literal(Literal { text, .. }) = constant(value)? else { return Ok(Operand::Null) };
    let kind = match to {
        DataType::Date | DataType::Timestamp(..) | DataType::Datetime(_) => ValueKind::Time,
        DataType::Double(_) | DataType::DoublePrecision | DataType::Float(_) => ValueKind::Float,
        _ => return Err(unsupported("a cast to anything but date, timestamp or double")),
    };
    // The cast would drop the time of day.
    if *to == DataType::Date && text.contains(':') {
        return Err(refused("a date has no time of day").detail(text));
    }
    checked(&text, kind)
}

fn literal(text: &str, kind: ValueKind) -> Operand {
    Operand::Literal(Literal { text: text.into(), kind })
}

fn checked(text: &str, kind: ValueKind) -> Result<Operand> {
    let value = Value { text: text.as_bytes(), kind };
    let what = if kind == ValueKind::Time { "a date such as 2026-01-31" } else { "a number" };
    compare(value, value).map_err(|_| refused(format!("a literal is not {what}")).detail(text))?;
    Ok(literal(text, kind))
}

fn compared(left: Operand, comparison: Comparison, right: Operand) -> Result<Test> {
    if let (Operand::Literal(a), Operand::Literal(b)) = (&left, &right)
        && compare(a.into(), b.into()).is_err()
    {
        return Err(refused("it compares two literals of different kinds")
            .help("put a field's name in double quotes, or in none"));
    }
    Ok(Test::Compare(left, comparison, right))
}

fn not(test: Test) -> Test {
    Test::Not(Box::new(test))
}

fn not_if(negated: bool, test: Test) -> Test {
    if negated { not(test) } else { test }
}

fn refused(why: impl std::fmt::Display) -> Fault {
    Fault::usage(format!("cannot use the --where: {why}"))
}

fn too_deep() -> Fault {
    refused("it is nested too deeply")
}

fn malformed(error: ParserError) -> Fault {
    let (ParserError::TokenizerError(cause) | ParserError::ParserError(cause)) = error else {
        return too_deep();
    };
    refused("it is not a condition in SQL")
        .detail(cause)
        .help("write it as in: day >= '2026-01-31' and \"Origin State\" in ('Ohio', 'Utah')")
}

fn unsupported(what: &str) -> Fault {
    refused(format!("{what} is not supported")).help(
        "compare fields and literals with =, <>, <, <=, >, >=, in, between, like and is null, and \
         put text and dates in single quotes; do anything more in the app",
    )
}
