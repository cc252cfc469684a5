//! The words that stand for true, false and no value.

/// How R, databases and spreadsheets write that there is no value. Among text they are text.
const NULLS: [&str; 5] = ["NA", "N/A", "#N/A", "NULL", "\\N"];

pub fn is_null_word(text: &[u8]) -> bool {
    text.len() <= 4 && is_among(text, &NULLS)
}

/// Only these make a column boolean by themselves.
pub fn true_or_false(text: &[u8]) -> Option<bool> {
    either(text, &["true"], &["false"])
}

/// Any word that a column which is known to be boolean may hold.
pub fn boolean(text: &[u8]) -> Option<bool> {
    either(text, &["true", "t", "yes", "y", "1"], &["false", "f", "no", "n", "0"])
}

/// What a spreadsheet saves in place of a formula's result.
pub fn is_formula_error(text: &[u8]) -> bool {
    text.starts_with(b"#")
        && is_among(text, &["#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"])
}

fn either(text: &[u8], yes: &[&str], no: &[&str]) -> Option<bool> {
    let is_true = is_among(text, yes);
    (is_true || is_among(text, no)).then_some(is_true)
}

pub fn is_among(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}
