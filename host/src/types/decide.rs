//! From the evidence of a table's columns to the type and the spelling of each.

use super::evidence::{Digits, Evidence, Members, Tally, seen};
use super::number::DECIMAL_PRECISION;
use super::time::ORDERS;
use super::words::is_among;
use crate::job::limits::{STRAY_CELLS, STRAY_CELLS_IN_SAMPLE};
use crate::job::{
    Awaited, ColumnKind, ColumnType, DateOrder, DecimalMark, Guess, Spelling, quoted,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub guess: Guess,
    /// For text that may be meant as numbers, dates or booleans: why it is not, and what to pass.
    pub doubt: Option<String>,
    /// Any language's parser of the type reads each cell as it stands.
    pub is_plain: bool,
    /// For an app that reads it.
    pub warning: Option<String>,
}

impl Decision {
    /// Whether no cell has a value that would show a type.
    pub fn is_blank(&self) -> bool {
        self.guess.awaits == Some(Awaited::Value)
    }
}

/// What bears on each of a table's columns, beside its own cells.
#[derive(Clone, Copy, Default)]
pub struct Table {
    /// `--decimal` and `--date-order`.
    pub given: Spelling,
    /// Where `;` is the delimiter, the comma is mostly the decimal mark.
    pub has_semicolons: bool,
    /// The evidence is that of only some rows.
    pub is_sample: bool,
    /// Whether a column of numbers shows that the decimal mark is a point, or a comma.
    pub has_point: bool,
    pub has_comma: bool,
}

/// Why cells that are much alike stay text.
enum Doubt {
    /// A few are not like the rest. It holds the type of those.
    Strays(&'static str),
    /// They are numbers that a type would change, or that are more than digits.
    Numerals,
    /// They are integers of over 64 bits, which in CSV are likelier a card's or a parcel's number.
    LongDigits,
    /// It holds what could still settle it.
    Mark(Option<Awaited>),
    /// `is_open`: one more cell could settle it.
    Order {
        is_open: bool,
    },
    Century,
    Zones,
    Answers,
}

type Typed = Result<(ColumnKind, Spelling), Option<Doubt>>;

impl Table {
    /// Notes which decimal marks the `columns` show.
    pub fn with<'a>(mut self, columns: impl IntoIterator<Item = &'a Evidence>) -> Table {
        for column in columns.into_iter().filter(|it| it.all() == it.all_numbers()) {
            self.has_point |= column.has(seen::POINT);
            self.has_comma |= column.has(seen::COMMA);
        }
        self
    }

    pub fn decide(&self, name: &str, column: &Evidence) -> Decision {
        let (mut spelling, mut awaits, mut doubt) = (self.given, None, None);
        let column_type = match (nested(column), self.scalar(column)) {
            (Some(nested), _) => nested.or_json(),
            (None, Ok((kind, spelled))) => {
                spelling.decimal = spelled.decimal.or(spelling.decimal);
                spelling.date_order = spelled.date_order.or(spelling.date_order);
                ColumnType::Kind(kind)
            }
            (None, Err(_)) if column.has(seen::BARE) => ColumnType::Kind(ColumnKind::Json),
            (None, Err(why)) => {
                awaits = match why {
                    Some(Doubt::Mark(awaited)) => awaited,
                    Some(Doubt::LongDigits) => Some(Awaited::Fraction),
                    Some(Doubt::Order { is_open: true }) => Some(Awaited::DateOrder),
                    _ => (column.all() == column.non_finite.count).then_some(Awaited::Value),
                };
                // Digits of one length, as postal codes are, have the same order as text.
                let is_even = column.lengths.is_some_and(|(shortest, longest)| shortest == longest);
                let is_code = is_even && !column.has(seen::NOT_DIGITS);
                doubt = why.filter(|_| !is_code).map(|why| why.explain(name, column));
                ColumnType::Kind(ColumnKind::Text)
            }
        };
        let is_grouped =
            column.has(seen::UNSURE_DOT) && spelling.decimal == Some(DecimalMark::Comma);
        let is_plain = column.has(seen::MIXED)
            || !is_grouped && !column.has(seen::NULL_WORD | seen::SPELLED | seen::NOT_ISO);
        Decision {
            guess: Guess { column_type, spelling, awaits, covers_text: false },
            doubt,
            is_plain,
            warning: may_be_serial_dates(name, column).then(|| {
                format!(
                    "the field `{name:.100}` is read as numbers, but they may be a spreadsheet's serial \
                     dates, which count days from 1899-12-30; if so, save the file with dates as dates"
                )
            }),
        }
    }

    fn scalar(&self, column: &Evidence) -> Typed {
        let numbers = if column.numbers.count > 0 { column.all_numbers() } else { 0 };
        let (all, moments, booleans) = (column.all(), column.moments.count, column.booleans.count);
        let most = numbers.max(moments).max(booleans);
        let rarity = if self.is_sample { STRAY_CELLS_IN_SAMPLE } else { STRAY_CELLS };
        match most {
            _ if (all - most) * rarity >= all => Err(None),
            _ if all == numbers => self.number(column),
            _ if all == moments => self.moment(column),
            _ if all == booleans && column.has(seen::ANSWER) => Err(Some(Doubt::Answers)),
            _ if all == booleans => Ok((ColumnKind::Boolean, Spelling::default())),
            _ if most == numbers => Err(Some(Doubt::Strays("float"))),
            _ if most == booleans => Err(Some(Doubt::Strays("boolean"))),
            _ => {
                Err(Some(Doubt::Strays(if column.has(seen::TIME) { "timestamp" } else { "date" })))
            }
        }
    }

    fn number(&self, column: &Evidence) -> Typed {
        if column.has(seen::NUMERAL) {
            return Err(Some(Doubt::Numerals));
        }
        let mark = self.given.decimal.map_or_else(|| self.mark(column), Ok)?;
        let digits @ Digits { has_misfit, whole, scale, .. } = column.digits[mark as usize];
        let is_whole = !digits.has_fraction && column.non_finite.count == 0;
        let kind = match digits {
            _ if has_misfit => {
                let is_shown = column.has(seen::POINT | seen::COMMA);
                let is_open = !is_shown && self.given.decimal.is_none();
                return Err(Some(Doubt::Mark(is_open.then_some(Awaited::DecimalMark))));
            }
            Digits { exceeds_integer: false, .. } if is_whole => ColumnKind::Integer,
            _ if is_whole && !column.has(seen::BARE) => return Err(Some(Doubt::LongDigits)),
            Digits { exceeds_unsigned: false, .. } if is_whole => ColumnKind::Unsigned,
            Digits { exceeds_float: false, .. } => ColumnKind::Float,
            _ if whole + scale <= DECIMAL_PRECISION.into() && column.non_finite.count == 0 => {
                ColumnKind::Decimal { precision: DECIMAL_PRECISION, scale: scale as u8 }
            }
            _ => return Err(Some(Doubt::Numerals)),
        };
        Ok((
            kind,
            Spelling { decimal: column.has(seen::SPELLED).then_some(mark), date_order: None },
        ))
    }

    fn mark(&self, column: &Evidence) -> Result<DecimalMark, Doubt> {
        let (only_point, only_comma) =
            (self.has_point && !self.has_comma, self.has_comma && !self.has_point);
        let (has_dot, is_unsure) = (column.has(seen::UNSURE_DOT), column.has(seen::UNSURE));
        if column.has(seen::COMMA) {
            return only_comma.then_some(DecimalMark::Comma).ok_or(Doubt::Mark(None));
        }
        match (has_dot, is_unsure) {
            _ if column.has(seen::POINT) || only_point => Ok(DecimalMark::Point),
            (false, false) => Ok(DecimalMark::Point),
            (true, false) if !self.has_comma && !self.has_semicolons => Ok(DecimalMark::Point),
            (false, true) if only_comma => Ok(DecimalMark::Comma),
            // A fraction would not have three digits in some cells, and none in others.
            (false, true) if !self.has_comma && !self.has_semicolons => column
                .has(seen::INTEGER)
                .then_some(DecimalMark::Point)
                .ok_or(Doubt::Mark(Some(Awaited::DecimalMarkOrInteger))),
            _ => Err(Doubt::Mark(Some(Awaited::DecimalMark))),
        }
    }

    fn moment(&self, column: &Evidence) -> Typed {
        let fits = |order: &DateOrder| !column.ruled_out[*order as usize];
        let possible: Vec<_> = ORDERS.into_iter().filter(fits).collect();
        let date_order = match (self.given.date_order.filter(fits), &possible[..]) {
            _ if !column.has(seen::OPEN) => None,
            (Some(order), _) => Some(order),
            (None, _) if self.given.date_order.is_some() || possible.is_empty() => {
                return Err(Some(Doubt::Order { is_open: false }));
            }
            _ if column.has(seen::SHORT_YEAR) => return Err(Some(Doubt::Century)),
            (None, &[only]) => Some(only),
            // No country puts the month first between dots.
            _ if !column.has(seen::UNDOTTED) => Some(DateOrder::Dmy),
            _ => return Err(Some(Doubt::Order { is_open: true })),
        };
        let (utc, has_nanoseconds) = (column.has(seen::ZONED), column.has(seen::NANOSECONDS));
        let kind = match has_nanoseconds {
            _ if utc && column.has(seen::UNZONED) => return Err(Some(Doubt::Zones)),
            _ if !column.has(seen::TIME) => ColumnKind::Date,
            true if column.has(seen::DISTANT) => return Err(None),
            true => ColumnKind::Timestamp { digits: 9, utc },
            false => ColumnKind::Timestamp { digits: 6, utc },
        };
        Ok((kind, Spelling { decimal: None, date_order }))
    }
}

impl Evidence {
    /// How many of its cells are neither null nor nested.
    fn all(&self) -> u64 {
        self.all_numbers() + self.moments.count + self.booleans.count + self.others.count
    }

    fn all_numbers(&self) -> u64 {
        self.numbers.count + self.non_finite.count
    }
}

/// Only its name can tell. Such numbers have five digits for any date since 1927.
fn may_be_serial_dates(name: &str, column: &Evidence) -> bool {
    const WORDS: [&str; 10] =
        ["date", "day", "datetime", "timestamp", "when", "at", "created", "datum", "fecha", "jour"];
    let first =
        column.numbers.first.as_ref().and_then(|it| it.split(['.', ',']).next()?.parse().ok());
    let last_word = name.rsplit(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
    column.all() == column.numbers.count
        && column.digits.iter().any(|digits| !digits.has_misfit && digits.whole == 5)
        && first.is_some_and(|days: u32| (25_569..55_000).contains(&days))
        && (is_among(last_word.as_bytes(), &WORDS) || name.ends_with("Date"))
}

/// Whether the cell `first` could be one of a `column`: `None` if that is text, which any cell could.
pub fn is_like_its_column(first: &[u8], column: &Evidence) -> Option<bool> {
    let mut both = column.clone();
    both.add(first);
    let has_type =
        |it: &Evidence| [it.numbers.count, it.moments.count, it.booleans.count].contains(&it.all());
    let is_null = both.all() == column.all();
    (has_type(column) && !is_null && (column.all() > 0 || has_type(&both))).then(|| has_type(&both))
}

/// The type of a column that has lists or objects.
fn nested(column: &Evidence) -> Option<ColumnType> {
    let json = ColumnType::Kind(ColumnKind::Json);
    let has_scalars = column.all() > 0 || column.has(seen::NULL_WORD);
    Some(match (&column.items, column.members.as_deref()) {
        _ if column.has(seen::MIXED) => json,
        (None, None) => return None,
        (Some(items), None) if !has_scalars => ColumnType::List(within(items).into()),
        (None, Some(Members::Values(values))) if !has_scalars => {
            ColumnType::Map([ColumnType::Kind(ColumnKind::Text), within(values)].into())
        }
        (None, Some(Members::Fields(fields, _))) if !has_scalars && !fields.is_empty() => {
            ColumnType::Struct(fields.iter().map(|(key, it)| (key.clone(), within(it))).collect())
        }
        _ => json,
    })
}

/// The type of a value within a list or an object, where only plain spellings count.
fn within(values: &Evidence) -> ColumnType {
    let Decision { guess, is_plain, .. } = Table::default().decide("", values);
    match guess.column_type {
        nested if values.items.is_some() || values.members.is_some() => nested,
        _ if values.all() == 0 && values.seen == 0 => ColumnType::Null,
        plain if is_plain => plain,
        _ if values.has(seen::BARE) => ColumnType::Kind(ColumnKind::Json),
        _ => ColumnType::Kind(ColumnKind::Text),
    }
}

impl Doubt {
    /// One about booleans ends with `=boolean`, by which an app knows that it does not bear on order.
    fn explain(&self, name: &str, column: &Evidence) -> String {
        let Evidence { numbers, moments, booleans, others, non_finite, unclear, .. } = column;
        let is_odd = |tally: &&Tally| 2 * tally.count < column.all();
        let strays = [others, booleans, moments, numbers, non_finite].into_iter().filter(is_odd);
        let cell = match self {
            Doubt::Strays(_) => strays.filter_map(|tally| tally.first.as_ref()).next(),
            _ => unclear.as_ref().or(numbers.first.as_ref()).or(moments.first.as_ref()),
        };
        let cell = quoted(cell.map_or("", String::as_str));
        let flag = |kind: &str| {
            let value = format!("{name:.100}={kind}");
            let is_word = name.chars().all(|it| it.is_alphanumeric() || "_.-".contains(it));
            if is_word { format!("--type {value}") } else { format!("--type '{name:.100}'={kind}") }
        };
        let as_text = format!("or {} if it is meant as text", flag("text"));
        let why = match self {
            Doubt::Strays("boolean") => format!(
                "it holds {cell} among booleans; if that stands for no value, name it with --null, \
                 and to make such cells bad records, pass {}",
                flag("boolean")
            ),
            Doubt::Strays(kind) => format!(
                "it holds {cell} among {}s; pass --null {cell} if that stands for no value, {} to \
                 make such cells bad records, {as_text}",
                if *kind == "float" { "number" } else { kind },
                flag(kind)
            ),
            Doubt::Numerals => format!(
                "it holds {cell}, which is not stored as a plain number; pass {} to read the cells \
                 that are numbers and make the others bad records, {as_text}",
                flag("float")
            ),
            Doubt::LongDigits => format!(
                "some of its integers take more than 64 bits; pass {} to read them as numbers, \
                 {as_text}",
                flag("'decimal(38)'")
            ),
            Doubt::Mark(_) => format!(
                "its decimal mark is unclear, as in {cell}; pass --decimal point or --decimal \
                 comma, whichever fits every cell, {as_text}"
            ),
            Doubt::Order { .. } => format!(
                "the order of day and month is unclear, as in {cell}; pass --date-order dmy or \
                 --date-order mdy, whichever fits every cell, {as_text}"
            ),
            Doubt::Century => format!(
                "the year of {cell} has two digits; pass --date-order dmy, mdy or ymd to read \
                 years from 1969 to 2068, {as_text}"
            ),
            Doubt::Zones => format!(
                "only some of its times, which start with {cell}, have an offset; pass {} to take \
                 the others for UTC, {as_text}",
                flag("'timestamp(utc)'")
            ),
            Doubt::Answers => {
                format!("it holds {cell}; to read that as true or false, pass {}", flag("boolean"))
            }
        };
        format!("the field `{name:.100}` is text, because {why}")
    }
}
