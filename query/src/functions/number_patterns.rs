//! `to_char` of a number and `to_number`, with patterns such as `FM9,999.00`.

use super::Type::{Any, Text};
use super::rows::{Cell, Row};
use super::{Function, decimal, print, row};
use datafusion::common::{Result, exec_err};

pub const FUNCTIONS: &[Function] = &[
    row("_number_to_char", &[Any, Text], Text, to_char),
    row("_number_text", &[Text, Text], Text, number_text),
];

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    /// `9`
    Digit,
    /// `0`
    Zero,
    Point,
    Comma,
    /// `S`: a sign that touches the number.
    Sign,
    /// `MI`, `PL` and `SG`: what stands in that place for a negative number, and for another.
    FixedSign(char, char),
    /// `PR`
    Brackets,
    Letter(char),
}

/// The pieces, and whether the result is padded.
fn split(pattern: &str) -> Result<(Vec<Piece>, bool)> {
    let (mut pieces, mut padded, mut rest) = (Vec::new(), true, pattern);
    while let Some(letter) = rest.chars().next() {
        let (pair, mut length) = (rest.get(..2).unwrap_or_default().to_ascii_uppercase(), 2);
        match (pair.as_str(), letter.to_ascii_uppercase()) {
            ("FM", _) => padded = false,
            ("MI", _) => pieces.push(Piece::FixedSign('-', ' ')),
            ("SG", _) => pieces.push(Piece::FixedSign('-', '+')),
            ("PR", _) => pieces.push(Piece::Brackets),
            ("PL" | "RN" | "TH" | "EE", _) | (_, 'V') => {
                let pattern = print::excerpt(pattern);
                return exec_err!(
                    "{pattern} is not supported; a number's pattern has 9 0 . , D G L S MI SG PR and FM"
                );
            }
            (_, '"') => {
                let quoted = rest[1..].split('"').next().unwrap_or_default();
                pieces.extend(quoted.chars().map(Piece::Letter));
                length = rest.len().min(quoted.len() + 2);
            }
            (_, upper) => {
                length = letter.len_utf8();
                pieces.push(match upper {
                    '9' => Piece::Digit,
                    '0' => Piece::Zero,
                    '.' | 'D' => Piece::Point,
                    ',' | 'G' => Piece::Comma,
                    'S' => Piece::Sign,
                    'L' => Piece::Letter('$'),
                    _ => Piece::Letter(letter),
                });
            }
        }
        rest = &rest[length..];
    }
    Ok((pieces, padded))
}

fn is_digit(piece: &Piece) -> bool {
    matches!(piece, Piece::Digit | Piece::Zero)
}

/// For each digit of the pattern, what stands there, if anything. Also whether it is negative.
fn digits(number: &str, pieces: &[Piece], padded: bool) -> (Vec<Option<char>>, bool) {
    let slots: Vec<_> = pieces.iter().copied().filter(is_digit).collect();
    let whole = pieces
        .iter()
        .take_while(|piece| **piece != Piece::Point)
        .filter(|piece| is_digit(piece))
        .count();
    let rounded = i8::try_from(slots.len() - whole)
        .ok()
        .and_then(|scale| decimal::parse_with_scale(number, scale));
    let text = rounded.map(|digits| format!("{:01$}", digits.unsigned_abs(), slots.len()));
    let Some(text) = text.filter(|text| text.len() == slots.len()) else {
        return (vec![Some('#'); slots.len()], number.starts_with('-'));
    };
    let is_needed = |index: &usize| slots[*index] == Piece::Zero || text.as_bytes()[*index] != b'0';
    let first =
        (0..whole).find(is_needed).unwrap_or(if whole == slots.len() { whole - 1 } else { whole });
    let end = match padded {
        true => slots.len(),
        false => (whole..slots.len()).rfind(is_needed).map_or(whole, |last| last + 1),
    };
    // With no other digit to show, zero is still written.
    let first = if first == end { first.saturating_sub(1) } else { first };
    let shown = text
        .chars()
        .enumerate()
        .map(|(index, digit)| (first..end).contains(&index).then_some(digit));
    (shown.collect(), rounded.is_some_and(|digits| digits < 0))
}

fn to_char(row: &Row) -> Result<Cell<'static>> {
    let (pieces, padded) = split(row.text(1))?;
    let (values, index) = row.any(0);
    let (digits, is_negative) = digits(&print::text(values, index)?, &pieces, padded);
    let first_digit = pieces.iter().position(is_digit).unwrap_or(0);
    let blank = padded.then_some(' ');
    let sign = if is_negative { '-' } else { '+' };
    let mut leading_sign = match pieces
        .iter()
        .position(|p| matches!(p, Piece::Sign | Piece::FixedSign(..) | Piece::Brackets))
    {
        Some(place) if pieces[place] == Piece::Sign && place < first_digit => Some(sign),
        Some(place) if pieces[place] == Piece::Brackets => {
            if is_negative {
                Some('<')
            } else {
                blank
            }
        }
        Some(_) => None,
        None => {
            if is_negative {
                Some('-')
            } else {
                blank
            }
        }
    };
    let (mut text, mut digits, mut has_started) = (String::new(), digits.into_iter(), false);
    for (place, piece) in pieces.iter().enumerate() {
        let shown = match *piece {
            Piece::Digit | Piece::Zero => digits.next().flatten(),
            Piece::Point => Some('.'),
            Piece::Comma => has_started.then_some(','),
            Piece::Sign if place < first_digit => continue,
            Piece::Sign => Some(sign),
            Piece::FixedSign(minus, plus) => {
                Some(if is_negative { minus } else { plus }).filter(|sign| *sign != ' ')
            }
            Piece::Brackets => is_negative.then_some('>'),
            Piece::Letter(letter) => Some(letter),
        };
        if shown.is_some() && (is_digit(piece) || *piece == Piece::Point) {
            has_started = true;
            text.extend(leading_sign.take());
        }
        text.extend(shown.or(blank));
    }
    Ok(Cell::text(text))
}

/// For `to_number`: the text without its currency, separators and the like.
fn number_text(row: &Row) -> Result<Cell<'static>> {
    let (text, (pieces, _)) = (row.text(0), split(row.text(1))?);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = |part: &str| part.chars().filter(char::is_ascii_digit).collect::<String>();
    let (whole, fraction) = (digits(whole), digits(fraction));
    let mut room = pieces
        .split(|piece| *piece == Piece::Point)
        .map(|part| part.iter().filter(|piece| is_digit(piece)).count());
    let (before, after) = (room.next().unwrap_or(0), room.next().unwrap_or(0));
    if whole.len() > before || whole.len() + fraction.len() == 0 {
        return exec_err!(
            "{} is no number in the pattern {}",
            print::excerpt(text),
            print::excerpt(row.text(1))
        );
    }
    let sign = if text.contains(['-', '<']) { "-" } else { "" };
    Ok(Cell::text(format!("{sign}0{whole}.{}", &fraction[..after.min(fraction.len())])))
}
