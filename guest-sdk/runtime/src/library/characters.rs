//! The classes and the case of characters. Beyond ASCII, they come from CPython's own tables.

use super::texts::only;
use super::{Owner, exactly};
use crate::bytes;
use crate::values::{Value, text};
use std::ffi::c_int;

unsafe extern "C" {
    safe fn _PyUnicode_IsAlpha(character: u32) -> c_int;
    safe fn _PyUnicode_IsDecimalDigit(character: u32) -> c_int;
    safe fn _PyUnicode_IsDigit(character: u32) -> c_int;
    safe fn _PyUnicode_IsNumeric(character: u32) -> c_int;
    safe fn _PyUnicode_IsLowercase(character: u32) -> c_int;
    safe fn _PyUnicode_IsUppercase(character: u32) -> c_int;
    safe fn _PyUnicode_IsTitlecase(character: u32) -> c_int;
    safe fn _PyUnicode_IsWhitespace(character: u32) -> c_int;
    safe fn _PyUnicode_ToLowercase(character: u32) -> u32;
    safe fn _PyUnicode_ToUppercase(character: u32) -> u32;
    safe fn _PyUnicode_ToTitlecase(character: u32) -> u32;
}

macro_rules! classes {
    ($($name:ident: $ascii:pat, $other:ident;)+) => {$(
        #[inline(always)]
        pub fn $name(character: char) -> bool {
            if character.is_ascii() { matches!(character, $ascii) } else { $other(character.into()) != 0 }
        }
    )+};
}

classes! {
    is_letter: 'a'..='z' | 'A'..='Z', _PyUnicode_IsAlpha;
    is_decimal: '0'..='9', _PyUnicode_IsDecimalDigit;
    is_digit: '0'..='9', _PyUnicode_IsDigit;
    is_numeric: '0'..='9', _PyUnicode_IsNumeric;
    is_lower: 'a'..='z', _PyUnicode_IsLowercase;
    is_upper: 'A'..='Z', _PyUnicode_IsUppercase;
    is_space: '\t'..='\r' | '\x1c'..=' ', _PyUnicode_IsWhitespace;
}

fn is_title(character: char) -> bool {
    !character.is_ascii() && _PyUnicode_IsTitlecase(character.into()) != 0
}

pub fn install() {
    let text = Owner::class("builtins", "str");
    text.add_any("isalpha", |it| all(it, is_letter));
    text.add_any("isdecimal", |it| all(it, is_decimal));
    text.add_any("isdigit", |it| all(it, is_digit));
    text.add_any("isnumeric", |it| all(it, is_numeric));
    text.add_any("isalnum", |it| all(it, |it| is_letter(it) || is_numeric(it) || is_digit(it)));
    text.add_any("isspace", |it| all(it, is_space));
    text.add_any("islower", |it| has_only_case(it, is_lower, is_upper));
    text.add_any("isupper", |it| has_only_case(it, is_upper, is_lower));
    text.add_any("isascii", |it| only(it).map(|_| Value::bool(it[0].is_ascii())));

    text.add_any("lower", |it| recase(it, b'A', lower));
    text.add_any("upper", |it| recase(it, b'a', upper));
    text.add_any("casefold", |it| recase(it, b'A', fold_case));
    text.add_any("capitalize", |it| titled(it, |_| true));
    text.add_any("title", |it| titled(it, |it| is_lower(it) || is_upper(it) || is_title(it)));

    let unicode = Owner::module("unicodedata");
    unicode.add("normalize", |[form, text]| {
        (matches!(form.as_text()?, "NFC" | "NFD" | "NFKC" | "NFKD") && text.is_ascii())
            .then_some(text)
    });
    unicode.add("combining", |[it]| it.as_char()?.is_ascii().then(|| Value::count(0)));
}

/// For a method that tests characters: a bit for each one of ASCII that passes.
pub fn ascii_class(method: &str) -> Option<u128> {
    let test = match method {
        "isalpha" => is_letter,
        "isdecimal" | "isdigit" | "isnumeric" => is_digit,
        "isalnum" => |it| is_letter(it) || is_digit(it),
        "isspace" => is_space,
        "islower" => is_lower,
        "isupper" => is_upper,
        _ => return None,
    };
    Some(('\0'..='\x7f').filter(|&it| test(it)).fold(0, |all, it| all | 1 << it as u32))
}

#[inline(always)]
fn all(arguments: &[Value], test: impl Fn(char) -> bool) -> Option<Value> {
    let [value] = exactly(arguments)?;
    Some(Value::bool(match value.as_char() {
        Some(character) => test(character),
        None => value.as_text().map(|text| !text.is_empty() && text.chars().all(test))?,
    }))
}

#[inline(always)]
fn has_only_case(
    arguments: &[Value],
    is: fn(char) -> bool,
    is_other: fn(char) -> bool,
) -> Option<Value> {
    let mut characters = only(arguments)?.chars();
    Some(Value::bool(
        !characters.clone().any(|it| is_other(it) || is_title(it)) && characters.any(is),
    ))
}

/// `None` where that is not one character, or depends on those around it.
fn lower(character: char) -> Option<char> {
    match character {
        ..'\u{80}' => Some(character.to_ascii_lowercase()),
        'İ' | 'Σ' => None,
        _ => char::from_u32(_PyUnicode_ToLowercase(character.into())),
    }
}

/// For Latin letters that fold as they are lowered, and for punctuation.
fn fold_case(character: char) -> Option<char> {
    let is_plain = matches!(character, '\0'..='´' | '¶'..='Þ' | 'à'..='ň' | 'Ŋ'..='ž' | '\u{2000}'..'\u{2070}');
    lower(character).filter(|_| is_plain)
}

fn upper(character: char) -> Option<char> {
    match character {
        ..'\u{80}' => Some(character.to_ascii_uppercase()),
        _ if character.to_uppercase().len() > 1 => None,
        _ => char::from_u32(_PyUnicode_ToUppercase(character.into())),
    }
}

/// Of ASCII, the letters from `first` on change.
#[inline(always)]
fn recase(arguments: &[Value], first: u8, of_any: fn(char) -> Option<char>) -> Option<Value> {
    #[inline(never)]
    fn of_wide(text: &str, first: u8, of_any: fn(char) -> Option<char>) -> Option<Value> {
        text::build(|out| {
            let mut start = 0;
            for at in bytes::places(text.as_bytes(), bytes::is_within(0xc0, 0xff)) {
                let character = text[at..].chars().next()?;
                out.push_changed(&text[start..at], text::other_case(first));
                out.push_char(of_any(character)?);
                start = at + character.len_utf8();
            }
            Some(out.push_changed(&text[start..], text::other_case(first)))
        })
    }
    match (only(arguments)?, arguments[0].is_ascii()) {
        (text, true) => Some(text::map_ascii(text, text::other_case(first))),
        (text, false) => of_wide(text, first, of_any),
    }
}

/// A character after one that is `within_word` is lowered, and any other is a word's first.
#[inline(always)]
fn titled(arguments: &[Value], is_within_word: impl Fn(char) -> bool) -> Option<Value> {
    let (text, mut follows) = (only(arguments)?, false);
    let first = |it: char| match it {
        ..'\u{80}' => upper(it),
        _ => upper(it).and_then(|_| char::from_u32(_PyUnicode_ToTitlecase(it.into()))),
    };
    text::build(|out| {
        text.chars().try_for_each(|it| {
            let is_later = std::mem::replace(&mut follows, is_within_word(it));
            Some(out.push_char(if is_later { lower(it) } else { first(it) }?))
        })
    })
}
