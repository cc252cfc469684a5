//! The clause around a place in the query, for `mr explain` and the report.

use super::Binder;
use super::errors::start;
use super::parse::keyword;
use crate::limits::{NOTED_NODES, OPERATION_TEXT_CHARS};
use crate::operations::Source;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::keywords::Keyword::{self, *};
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan};

const STARTS: [Keyword; 12] =
    [SELECT, VALUES, FROM, JOIN, WHERE, GROUP, HAVING, QUALIFY, ORDER, LIMIT, OFFSET, FETCH];
/// What may stand before `JOIN`, or between two queries.
const ENDS: [Keyword; 11] =
    [LEFT, RIGHT, FULL, INNER, CROSS, NATURAL, ASOF, SEMI, UNION, INTERSECT, EXCEPT];
/// How far before a place its clause is looked for: a `FROM` may list many tables.
const NEAR_TOKENS: usize = 100;

impl Binder<'_> {
    /// The nodes of `plan` that are new are of the clause that has `place`, if that is known.
    pub(super) fn note(&mut self, plan: &LogicalPlan, place: Location) -> Result<()> {
        self.source(place, |_| false).map_or(Ok(()), |source| self.sources.note(plan, &source))
    }

    /// The same for one of the tables that `FROM` lists.
    pub(super) fn note_table(&mut self, plan: &LogicalPlan, place: Location) -> Result<()> {
        let source = self.source(place, |token| token.token == Token::Comma);
        source.map_or(Ok(()), |source| self.sources.note(plan, &source))
    }

    /// The parts of a `WHERE`, which may become joins and filters of their own.
    #[inline(never)]
    pub(super) fn note_conditions(&mut self, bound: &[Expr], written: &[&ast::Expr]) -> Result<()> {
        for (bound, written) in bound.iter().zip(written).take(NOTED_NODES) {
            if let Some(source) = self.source(start(written), |token| keyword(token) == AND) {
                self.sources.note_condition(bound, &source)?;
            }
        }
        Ok(())
    }

    /// The part of a clause that has `place`, between the tokens that `divide` it.
    fn source(&self, place: Location, divides: fn(&TokenWithSpan) -> bool) -> Option<Source> {
        let after = self.tokens.partition_point(|token| token.span.start <= place);
        let starts = |token| divides(token) || STARTS.contains(&keyword(token));
        let mut near = after.saturating_sub(NEAR_TOKENS)..after;
        let first = near.rfind(|&at| starts(&self.tokens[at])).unwrap_or(after.checked_sub(1)?);
        let first = first + usize::from(self.tokens[first].token == Token::Comma);
        let code = text(&self.tokens[first..], divides);
        Some(Source { line: place.line as u32, code, ..Source::default() })
    }
}

/// The clause that `tokens` start with, or its first part, on one line.
fn text(tokens: &[TokenWithSpan], divides: fn(&TokenWithSpan) -> bool) -> String {
    let mut is_in_between = false;
    let (mut text, mut depth) = (String::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        let is_call = tokens
            .get(at + 1)
            .is_some_and(|next| next.span.start == token.span.end && next.token == Token::LParen);
        let word = keyword(token);
        let ends = token.token == Token::SemiColon
            || (divides(token) && !std::mem::take(&mut is_in_between))
            || STARTS.contains(&word)
            || (ENDS.contains(&word) && !is_call);
        is_in_between |= word == BETWEEN;
        depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
        if depth < 0 || (at > 0 && depth == 0 && ends) || text.len() > OPERATION_TEXT_CHARS {
            break;
        }
        let is_apart = at > 0 && tokens[at - 1].span.end != token.span.start;
        text += &format!("{}{token}", if is_apart { " " } else { "" });
    }
    text
}
