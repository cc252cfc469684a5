//! The clause around a place in the query, for `mr explain` and the report.

use super::Binder;
use super::parse::keyword;
use crate::limits::OPERATION_TEXT_CHARS;
use crate::operations::Source;
use datafusion::common::Result;
use datafusion::logical_expr::LogicalPlan;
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
        if place.line == 0 {
            return Ok(());
        }
        let after = self.tokens.partition_point(|token| token.span.start <= place);
        let mut near = after.saturating_sub(NEAR_TOKENS)..after;
        let start = near.rfind(|&at| STARTS.contains(&keyword(&self.tokens[at])));
        let code = text(&self.tokens[start.unwrap_or(after.saturating_sub(1))..]);
        self.sources.note(plan, &Source { line: place.line as u32, code, ..Source::default() })
    }
}

/// The clause that `tokens` start with, on one line.
fn text(tokens: &[TokenWithSpan]) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        let is_call = tokens
            .get(at + 1)
            .is_some_and(|next| next.span.start == token.span.end && next.token == Token::LParen);
        let word = keyword(token);
        let ends = token.token == Token::SemiColon
            || STARTS.contains(&word)
            || (ENDS.contains(&word) && !is_call);
        depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
        if depth < 0 || (at > 0 && depth == 0 && ends) || text.len() > OPERATION_TEXT_CHARS {
            break;
        }
        let is_apart = at > 0 && tokens[at - 1].span.end != token.span.start;
        text += &format!("{}{token}", if is_apart { " " } else { "" });
    }
    text
}
