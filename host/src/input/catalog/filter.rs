//! Conditions whose values are data, and never pass through SQL.

use crate::job::{Comparison, Condition, Literal, Operand, Test, ValueKind};

/// The rows whose `field` equals one of `values`. With none, that is no row.
pub fn one_of(field: &str, mut values: Vec<Literal>) -> Condition {
    let all_are = |kind| !values.is_empty() && values.iter().all(|value| value.kind == kind);
    let whole = |value: &Literal| value.text.parse::<i128>().ok();
    // A sorted list is searched by halves.
    let test = if all_are(ValueKind::Text) {
        values.sort_by(|a, b| a.text.cmp(&b.text));
        Test::In(Operand::Field(0), values)
    } else if all_are(ValueKind::Number) && values.iter().all(|value| whole(value).is_some()) {
        values.sort_by_key(whole);
        Test::In(Operand::Field(0), values)
    } else {
        let equals = |it| Test::Compare(Operand::Field(0), Comparison::Equal, Operand::Literal(it));
        Test::Any(values.into_iter().map(equals).collect())
    };
    Condition { fields: vec![field.into()], test, is_policy: true }
}
