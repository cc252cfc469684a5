//! `--where`: whether a row matches, and whether any row of a folder or a row group can.
//!
//! One evaluator answers both, so that skipping cannot change a result. It is told what is known of
//! each field, and gives every answer that is still possible.

mod arrays;
mod like;
mod parse;
mod scopes;
#[cfg(test)]
mod tests;
mod value;
mod within;

pub use arrays::matching_rows;
pub use parse::parse_filter;
pub use scopes::Scopes;
pub use value::kind_of;
pub use within::spellings;

use crate::format::write::cell;
use crate::job::{Bounds, Comparison, Condition, Items, Literal, Operand, Test, ValueKind};
use std::borrow::Cow;
use std::cmp::Ordering;
use value::{Unordered, Value, compare, is_same, without_padding};

/// What is known of a field.
pub enum Known<'a> {
    Null,
    Cell(Cow<'a, [u8]>, ValueKind),
    Within(Box<Bounds>, ValueKind),
    /// It could be anything.
    Unknown,
}

/// Which form of a field's cell a test needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// As the app would get it.
    Read,
    /// Before `--type`, `--null` and trimming. Only a policy asks for this.
    Stored,
}

impl<'a> Known<'a> {
    /// A JSON string is the text that it holds.
    pub fn cell(text: Cow<'a, [u8]>, kind: ValueKind) -> Known<'a> {
        match text {
            _ if kind != ValueKind::Json || !text.starts_with(b"\"") => Known::Cell(text, kind),
            Cow::Borrowed(text) => Known::Cell(cell::unquote(text), ValueKind::Text),
            Cow::Owned(text) => Known::Cell(cell::unquote(&text).to_vec().into(), ValueKind::Text),
        }
    }
}

/// The answers that a test may give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answers {
    pub may_be_true: bool,
    may_be_false: bool,
    may_be_null: bool,
    /// A field that left the answer open, by its index in the condition.
    pub undecided: Option<usize>,
}

impl Answers {
    const NONE: Answers =
        Answers { may_be_true: false, may_be_false: false, may_be_null: false, undecided: None };
    const NULL: Answers = Answers { may_be_null: true, ..Answers::NONE };

    fn just(answer: bool) -> Answers {
        Answers { may_be_true: answer, may_be_false: !answer, ..Answers::NONE }
    }

    fn any(undecided: Option<usize>) -> Answers {
        Answers { may_be_true: true, may_be_false: true, may_be_null: true, undecided }
    }

    pub fn is_true(self) -> bool {
        !self.may_be_false && !self.may_be_null
    }

    fn not(self) -> Answers {
        Answers { may_be_true: self.may_be_false, may_be_false: self.may_be_true, ..self }
    }

    fn and(self, other: Answers) -> Answers {
        let null_beside =
            |a: Answers, b: Answers| a.may_be_null && (b.may_be_true || b.may_be_null);
        Answers {
            may_be_true: self.may_be_true && other.may_be_true,
            may_be_false: self.may_be_false || other.may_be_false,
            may_be_null: null_beside(self, other) || null_beside(other, self),
            undecided: self.undecided.or(other.undecided),
        }
    }

    fn or(self, other: Answers) -> Answers {
        self.not().and(other.not()).not()
    }
}

/// `known` is given the index of a field in the condition.
pub fn evaluate<'a>(
    condition: &'a Condition,
    known: &impl Fn(usize, Form) -> Known<'a>,
) -> Answers {
    answers(&condition.test, condition.is_policy, known)
}

/// Whether a policy's `test` may hold for a malformed row, any of whose `cells` may be any field's.
pub fn may_hold_among(test: &Test, cells: Items) -> bool {
    match test {
        Test::All(tests) => tests.iter().all(|test| may_hold_among(test, cells)),
        Test::Any(tests) => tests.iter().any(|test| may_hold_among(test, cells)),
        Test::IsTrue(test) => may_hold_among(test, cells),
        Test::Compare(_, Comparison::Equal, _)
        | Test::In(..)
        | Test::Within(..)
        | Test::Like { .. } => cells.iter().any(|cell| {
            answers(test, true, &|_, _| Known::Cell(cell.into(), ValueKind::Untyped)).may_be_true
        }),
        _ => true,
    }
}

/// Whether a file's `cell` says what its folder's `value` does. Text must be the same text.
pub fn agrees_with_folder(cell: &[u8], kind: ValueKind, value: &[u8]) -> bool {
    let Known::Cell(text, kind) = Known::cell(cell.into(), kind) else { return false };
    let value = Value { text: value, kind: ValueKind::Text };
    *text == *value.text || compare(Value { text: &text, kind }, value) == Ok(Ordering::Equal)
}

fn answers<'a>(
    test: &'a Test,
    is_policy: bool,
    known: &impl Fn(usize, Form) -> Known<'a>,
) -> Answers {
    let in_form = |operand: &'a Operand, form| match operand {
        Operand::Field(field) => known(*field, form),
        Operand::Literal(literal) => Known::Cell(literal.text.as_bytes().into(), literal.kind),
        Operand::Null => Known::Null,
    };
    let operand = |operand| in_form(operand, Form::Read);
    // A spelling of null can match a policy's value, but like any null it differs from none.
    let as_stored = |tested: &'a Operand, test: &dyn Fn(&Known) -> Option<Answers>| match test(
        &in_form(tested, Form::Stored),
    ) {
        Some(found) if found.may_be_true => found,
        _ if matches!(operand(tested), Known::Null) => Answers::NULL,
        found => found.unwrap_or_else(|| Answers::any(field_of(tested))),
    };
    let inner = |test| answers(test, is_policy, known);
    match test {
        Test::All(tests) => all(tests.iter().map(inner)),
        Test::Any(tests) => all(tests.iter().map(|test| inner(test).not())).not(),
        Test::Not(test) => inner(test).not(),
        Test::Compare(tested @ Operand::Field(_), Comparison::Equal, other)
        | Test::Compare(other, Comparison::Equal, tested @ Operand::Field(_))
            if is_policy =>
        {
            as_stored(tested, &|cell| is_exactly(cell, &in_form(other, Form::Stored)))
        }
        Test::In(tested, list) if is_policy => {
            as_stored(tested, &|cell| is_exactly_among(cell, list))
        }
        Test::Within(tested, keys) => as_stored(tested, &|cell| within::is_key(cell, keys.get())),
        Test::IsTrue(test) => {
            let inner = inner(test);
            Answers { may_be_false: !inner.is_true(), may_be_null: false, ..inner }
        }
        Test::IsNull(tested) => match operand(tested) {
            Known::Null => Answers::just(true),
            Known::Cell(..) => Answers::just(false),
            Known::Within(bounds, _) => Answers {
                may_be_true: bounds.may_be_null,
                may_be_false: bounds.may_have_value,
                ..Answers::NONE
            },
            Known::Unknown => Answers::any(field_of(tested)),
        },
        Test::Compare(left, comparison, right) => {
            let wanted = match comparison {
                Comparison::Equal => Ordering::Equal,
                Comparison::Less => Ordering::Less,
                Comparison::Greater => Ordering::Greater,
            };
            let (a, b) = (operand(left), operand(right));
            let blamed = if is_doubtful(&b) { [right, left] } else { [left, right] };
            is_ordered(&a, wanted, &b)
                .unwrap_or_else(|| Answers::any(blamed.into_iter().find_map(field_of)))
        }
        Test::In(tested, list) => {
            is_among(&operand(tested), list).unwrap_or_else(|| Answers::any(field_of(tested)))
        }
        Test::Like { operand: tested, pattern, ignore_case } => {
            let is_like = |known: &Known| match known {
                Known::Null => Some(Answers::NULL),
                Known::Cell(text, _) => {
                    let text = String::from_utf8_lossy(text);
                    Some(Answers::just(like::matches(pattern, &text, *ignore_case)))
                }
                _ => None,
            };
            match is_policy {
                true => as_stored(tested, &is_like),
                false => is_like(&operand(tested)).unwrap_or(Answers::any(field_of(tested))),
            }
        }
    }
}

/// A test that is surely false settles it, even beside one that cannot be answered.
fn all(answers: impl Iterator<Item = Answers>) -> Answers {
    let mut all = Answers::just(true);
    for next in answers {
        all = all.and(next);
        if !all.may_be_true && !all.may_be_null {
            return Answers::just(false);
        }
    }
    all
}

fn field_of(operand: &Operand) -> Option<usize> {
    if let Operand::Field(field) = operand { Some(*field) } else { None }
}

/// Whether it is the likelier of two operands to be the one that does not fit.
fn is_doubtful(known: &Known) -> bool {
    matches!(known, Known::Unknown | Known::Cell(_, ValueKind::Untyped | ValueKind::Text))
}

/// Whether `a` stands to `b` in the `wanted` order. `None` if nothing can be said.
fn is_ordered(a: &Known, wanted: Ordering, b: &Known) -> Option<Answers> {
    match (a, b) {
        (Known::Null, _) | (_, Known::Null) => Some(Answers::NULL),
        (Known::Cell(a, a_kind), Known::Cell(b, b_kind)) => {
            let (a, b) = (Value { text: a, kind: *a_kind }, Value { text: b, kind: *b_kind });
            answer(compare(a, b).map(|order| order == wanted))
        }
        (Known::Within(bounds, kind), Known::Cell(text, other)) => {
            bounded(bounds, *kind, wanted, Value { text, kind: *other })
        }
        (Known::Cell(..), Known::Within(..)) => is_ordered(b, wanted.reverse(), a),
        _ => None,
    }
}

fn answer(result: Result<bool, Unordered>) -> Option<Answers> {
    match result {
        Ok(answer) => Some(Answers::just(answer)),
        Err(Unordered::Blank) => Some(Answers::NULL),
        Err(Unordered::Mismatch) => None,
    }
}

/// As [`is_ordered`], for any value of `kind` within `bounds`.
fn bounded(bounds: &Bounds, kind: ValueKind, wanted: Ordering, other: Value) -> Option<Answers> {
    use ValueKind::{Boolean, Float, Number, Text, Time};
    // Bounds on text say nothing of the numbers that it spells.
    let same_order = match kind {
        Text => other.kind == Text,
        Number | Float => matches!(other.kind, Number | Float | Text),
        Boolean | Time => other.kind == kind || other.kind == Text,
        _ => false,
    };
    same_order.then_some(())?;
    let order = |bound: Option<&[u8]>, unbounded| match bound {
        Some(text) => compare(Value { text, kind }, other).ok(),
        None => Some(unbounded),
    };
    let lowest = order(bounds.min.as_deref(), Ordering::Less)?;
    let highest = order(bounds.max.as_deref(), Ordering::Greater)?;
    let of_nan = if kind == Float { order(Some(b"NaN"), highest)? } else { highest };
    let possible = |order: Ordering| {
        bounds.may_have_value && ((lowest..=highest).contains(&order) || order == of_nan)
    };
    let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
    Some(Answers {
        may_be_true: possible(wanted),
        may_be_false: orders.into_iter().any(|order| order != wanted && possible(order)),
        may_be_null: bounds.may_be_null,
        undecided: None,
    })
}

/// Equality in a policy. `None` if nothing can be said.
fn is_exactly(cell: &Known, value: &Known) -> Option<Answers> {
    match (cell, value) {
        (Known::Cell(a, a_kind), Known::Cell(b, b_kind)) => {
            let (a, b) = (Value { text: a, kind: *a_kind }, Value { text: b, kind: *b_kind });
            is_same(a, b).map(Answers::just)
        }
        (Known::Null, _) | (_, Known::Null) => Some(Answers::NULL),
        // Bounds can show that no cell equals the value, but not that all are spelled as it is.
        _ => {
            is_ordered(cell, Ordering::Equal, value).map(|it| Answers { may_be_false: true, ..it })
        }
    }
}

fn is_exactly_among(cell: &Known, list: &[Literal]) -> Option<Answers> {
    let value = match cell {
        Known::Cell(text, kind) => Value { text, kind: *kind },
        Known::Null => return Some(Answers::NULL),
        _ => return is_among(cell, list).map(|it| Answers { may_be_false: true, ..it }),
    };
    let matches = |item: &Literal| is_same(value, item.into()) == Some(true);
    let has_text = |text: &[u8]| {
        let at = list.binary_search_by(|item| item.text.as_bytes().cmp(text));
        at.is_ok_and(|at| matches(&list[at]))
    };
    Some(Answers::just(match (list[0].kind, value.kind) {
        (_, ValueKind::Time) => list.iter().any(matches),
        (ValueKind::Text, _) => has_text(value.text) || has_text(without_padding(value.text)),
        _ => {
            let order = |item: &Literal| compare(item.into(), value);
            let first = list.partition_point(|item| order(item) == Ok(Ordering::Less));
            list[first..].iter().take_while(|it| order(it) == Ok(Ordering::Equal)).any(matches)
        }
    }))
}

fn is_among(tested: &Known, list: &[Literal]) -> Option<Answers> {
    if let Known::Cell(text, kind) = tested
        && matches!(
            (kind, list[0].kind),
            (ValueKind::Text | ValueKind::Untyped, _)
                | (ValueKind::Number | ValueKind::Float | ValueKind::Json, ValueKind::Number)
        )
    {
        // These compare in the order that the list is sorted in.
        let value = Value { text, kind: *kind };
        let at = list.partition_point(|item| compare(item.into(), value) == Ok(Ordering::Less));
        return answer(compare((&list[at.min(list.len() - 1)]).into(), value).map(Ordering::is_eq));
    }
    let mut any = Answers::just(false);
    for item in list {
        let item = Known::Cell(item.text.as_bytes().into(), item.kind);
        any = any.or(is_ordered(tested, Ordering::Equal, &item)?);
    }
    Some(any)
}
