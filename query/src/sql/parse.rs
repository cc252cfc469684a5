//! From text to the syntax tree of one query.

use super::errors::Located;
use super::limits::{MAX_CHAIN_TOKENS, MAX_NESTING, MAX_QUERY_BYTES};
use datafusion::common::{DataFusionError, Result, plan_datafusion_err, plan_err};
use datafusion::sql::sqlparser::ast::Query;
use datafusion::sql::sqlparser::dialect::PostgreSqlDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};
use std::collections::BTreeSet;

/// Without spaces and comments.
pub fn tokens(query: &str) -> Result<Vec<TokenWithSpan>> {
    if query.len() > MAX_QUERY_BYTES {
        return plan_err!("the query is too long: the limit is {} MiB", MAX_QUERY_BYTES >> 20);
    }
    let query = query.strip_prefix('\u{feff}').unwrap_or(query);
    let mut tokens = match Tokenizer::new(&PostgreSqlDialect {}, query).tokenize_with_location() {
        Ok(tokens) => tokens,
        Err(error) => {
            return plan_err!("syntax error: {}", uncapitalised(&error.message)).at(error.location);
        }
    };
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    Ok(tokens)
}

pub fn parameters(tokens: &[TokenWithSpan]) -> Vec<String> {
    distinct(tokens, |token| {
        if let Token::Placeholder(name) = token { name.strip_prefix('$') } else { None }
    })
}

pub fn words(tokens: &[TokenWithSpan]) -> Vec<String> {
    distinct(tokens, |token| if let Token::Word(word) = token { Some(&word.value) } else { None })
}

fn distinct(tokens: &[TokenWithSpan], text: fn(&Token) -> Option<&str>) -> Vec<String> {
    let texts: BTreeSet<_> = tokens.iter().filter_map(|token| text(&token.token)).collect();
    texts.into_iter().map(str::to_owned).collect()
}

pub fn keyword(token: &TokenWithSpan) -> Keyword {
    if let Token::Word(word) = &token.token { word.keyword } else { Keyword::NoKeyword }
}

pub fn query(mut tokens: Vec<TokenWithSpan>) -> Result<Box<Query>> {
    let Some(first) = tokens.first() else { return plan_err!("the query is empty") };
    if first.token != Token::LParen
        && !matches!(keyword(first), Keyword::SELECT | Keyword::WITH | Keyword::VALUES)
    {
        return plan_err!(
            "a query only reads, and starts with SELECT, WITH or VALUES, not {first}"
        )
        .at(first.span.start);
    }
    check_depth(&tokens)?;
    mark_as_of_joins(&mut tokens);
    move_null_treatments(&mut tokens);
    let tokens = spelled_out(tokens);
    let end = tokens[tokens.len() - 1].span.end;
    // A subquery takes the parser two or three levels.
    let parser = Parser::new(&PostgreSqlDialect {}).with_recursion_limit(2 * MAX_NESTING + 8);
    let mut parser = parser.with_tokens_with_locations(tokens);
    let query = parser.parse_query().or_else(|error| syntax_error(error, end))?;
    let mut has_ended = false;
    while parser.consume_token(&Token::SemiColon) {
        has_ended = true;
    }
    match parser.peek_token() {
        next if next.token == Token::EOF => Ok(query),
        next if has_ended => plan_err!("there may be only one statement").at(next.span.start),
        next => plan_err!("syntax error: {next} is not expected here").at(next.span.start),
    }
}

fn too_deep() -> DataFusionError {
    plan_datafusion_err!("the query is nested too deeply: the limit is {MAX_NESTING} levels")
}

/// Bounds the depth of the tree before there is one, since even dropping it is recursive.
fn check_depth(tokens: &[TokenWithSpan]) -> Result<()> {
    /// The tokens that lead to a place, and those of them that a comma there leaves.
    #[derive(Clone, Copy, Default)]
    struct Chain {
        length: usize,
        base: usize,
        is_before_case: bool,
    }
    let (mut outer, mut chain) = (Vec::<Chain>::new(), Chain::default());
    for token in tokens {
        chain.length += 1;
        let opens = matches!(token.token, Token::LParen | Token::LBracket)
            || keyword(token) == Keyword::CASE;
        match token.token {
            _ if opens => {
                outer.push(Chain { is_before_case: keyword(token) == Keyword::CASE, ..chain });
                chain.base = chain.length;
            }
            Token::RParen | Token::RBracket => chain = outer.pop().unwrap_or(chain),
            _ if keyword(token) == Keyword::END
                && outer.last().is_some_and(|around| around.is_before_case) =>
            {
                chain = outer.pop().unwrap_or(chain)
            }
            Token::Comma => chain.length = chain.base,
            _ if matches!(
                keyword(token),
                Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT | Keyword::MINUS
            ) =>
            {
                chain.base += 2;
                chain.length = chain.base;
            }
            _ => {}
        }
        if outer.len() > MAX_NESTING {
            return Err(too_deep()).at(token.span.start);
        }
        if chain.length > MAX_CHAIN_TOKENS {
            return plan_err!("the chain of operators is too long: the limit is {MAX_CHAIN_TOKENS} words and signs")
                .at(token.span.start);
        }
    }
    Ok(())
}

/// The parser knows `asof join ... match_condition`, but not DuckDB's `asof [left] join ... on`.
/// That becomes `global [left] join`, which it does know, and which has no other meaning here.
fn mark_as_of_joins(tokens: &mut [TokenWithSpan]) {
    for place in 0..tokens.len() {
        let (token, rest) = (&tokens[place], &tokens[place + 1..]);
        let starts_join =
            |next| matches!(keyword(next), Keyword::JOIN | Keyword::LEFT | Keyword::INNER);
        if keyword(token) != Keyword::ASOF || !rest.first().is_some_and(starts_join) {
            continue;
        }
        let mut depth = 0;
        let condition = rest.iter().find(|token| {
            depth +=
                i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
            depth == 0
                && matches!(keyword(token), Keyword::ON | Keyword::USING | Keyword::MATCH_CONDITION)
        });
        if condition.is_none_or(|token| keyword(token) != Keyword::MATCH_CONDITION) {
            tokens[place].token = Token::make_keyword("GLOBAL");
        }
    }
}

/// The parser takes `lag(x) ignore nulls`, but not `lag(x ignore nulls)`.
fn move_null_treatments(tokens: &mut [TokenWithSpan]) {
    for place in 0..tokens.len().saturating_sub(2) {
        let three = &mut tokens[place..place + 3];
        if matches!(keyword(&three[0]), Keyword::IGNORE | Keyword::RESPECT)
            && keyword(&three[1]) == Keyword::NULLS
            && three[2].token == Token::RParen
        {
            three.rotate_right(1);
        }
    }
}

/// Expands two short forms that the parser lacks: `x isnull` and `trim(both from x)`.
fn spelled_out(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let (mut result, mut rest) = (Vec::<TokenWithSpan>::new(), tokens.into_iter().peekable());
    while let Some(token) = rest.next() {
        let here = |new| TokenWithSpan::new(new, token.span);
        let is_call = rest.peek().is_some_and(|next| next.token == Token::LParen);
        let previous = result.last().map(|previous| (keyword(previous), &previous.token));
        let is_name = matches!(previous, Some((Keyword::AS, _) | (_, Token::Period)));
        match &token.token {
            Token::Word(word)
                if word.quote_style.is_none()
                    && word.value.eq_ignore_ascii_case("isnull")
                    && !is_call
                    && !is_name =>
            {
                result.extend(["IS", "NULL"].map(Token::make_keyword).map(here));
            }
            _ if keyword(&token) == Keyword::FROM
                && matches!(
                    previous,
                    Some((Keyword::BOTH | Keyword::LEADING | Keyword::TRAILING, _))
                ) =>
            {
                result.extend([here(Token::SingleQuotedString(" ".to_owned())), token]);
            }
            _ => result.push(token),
        }
    }
    result
}

fn syntax_error<T>(error: ParserError, end: Location) -> Result<T> {
    let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
        return Err(too_deep());
    };
    let (text, place) = message.rsplit_once(" at Line: ").unwrap_or((&message, ""));
    let location = place
        .split_once(", Column: ")
        .and_then(|(line, column)| Some(Location::new(line.parse().ok()?, column.parse().ok()?)));
    let text = uncapitalised(text).replace("expected: ", "expected ").replace("found: ", "found ");
    plan_err!("syntax error: {}", text.replace("found EOF", "found the end of the query"))
        .at(location.unwrap_or(end))
}

fn uncapitalised(text: &str) -> String {
    let (first, rest) = text.split_at_checked(1).unwrap_or(("", text));
    first.to_ascii_lowercase() + rest
}
