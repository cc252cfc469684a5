//! One field of a typed batch, in the layout that `wit/batches.wit` describes.

use super::scalar::{self, Scalar};
use super::texts::Texts;
use crate::column::append;
use crate::{Date, Decimal, Timestamp, wit};

/// The calendar reaches a little further than this from 1970, both ways.
const DAYS_IN_RANGE: u32 = 90_000_000;

pub(crate) struct Typed {
    rows: usize,
    validity: Vec<u8>,
    values: Vec<u8>,
    form: Form,
}

enum Form {
    Scalar(Scalar),
    /// The values are indexes into these.
    Dictionary(Box<Texts>),
    /// Text or bytes with nulls, under which there may be anything. There are no values.
    Plain(Box<Texts>),
}

impl Typed {
    /// What [`codes`](Typed::codes) gives for a null.
    pub const NULL_CODE: u64 = 1 << 63;

    /// Takes the entries of a dictionary from `later`. Without a `scalar`, it is text or bytes.
    pub(super) fn new(
        mut array: wit::Array,
        later: &mut impl Iterator<Item = wit::Array>,
        scalar: Option<Scalar>,
    ) -> Typed {
        let (rows, validity) = (array.rows as usize, std::mem::take(&mut array.validity));
        let (values, form) = match scalar {
            Some(scalar) => (array.values, Form::Scalar(scalar)),
            None if array.has_dictionary => {
                let entries = later.next().expect("a dictionary has its entries");
                (array.values, Form::Dictionary(Texts::of_array(entries).into()))
            }
            None => (Vec::new(), Form::Plain(Texts::of_array(array).into())),
        };
        Typed { rows, validity, values, form }
    }

    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        self.validity.get(row / 8).is_some_and(|bits| bits >> (row % 8) & 1 == 0)
    }

    #[inline(always)]
    fn all<const WIDTH: usize>(&self) -> &[[u8; WIDTH]] {
        self.values.as_chunks().0
    }

    /// The value of `row`, unless that is null.
    #[inline(always)]
    fn value<const WIDTH: usize>(&self, row: usize) -> Option<[u8; WIDTH]> {
        self.all().get(row).copied().filter(|_| !self.is_null(row))
    }

    /// This and the next four give `None` for a null, and for a field of another type.
    #[inline(always)]
    pub(super) fn integer(&self, row: usize) -> Option<i64> {
        let Form::Scalar(Scalar::Integer) = self.form else { return None };
        self.value(row).map(i64::from_le_bytes)
    }

    #[inline(always)]
    pub(super) fn float(&self, row: usize) -> Option<f64> {
        let Form::Scalar(Scalar::Float) = self.form else { return None };
        self.value(row).map(f64::from_le_bytes)
    }

    #[inline(always)]
    pub(super) fn decimal(&self, row: usize) -> Option<Decimal> {
        match self.form {
            Form::Scalar(Scalar::Decimal(_, scale)) => {
                Decimal::new(i128::from_le_bytes(self.value(row)?), scale)
            }
            _ => self.integer(row).map(Decimal::from),
        }
    }

    #[inline]
    pub(super) fn date(&self, row: usize) -> Option<Date> {
        let Form::Scalar(Scalar::Date) = self.form else { return None };
        scalar::date(i32::from_le_bytes(self.value(row)?)).map(Date)
    }

    #[inline]
    pub(super) fn timestamp(&self, row: usize) -> Option<Timestamp> {
        let Form::Scalar(Scalar::Timestamp(digits, _)) = self.form else { return None };
        scalar::instant(i64::from_le_bytes(self.value(row)?), digits).map(Timestamp)
    }

    /// False if some value may have no text. It is quick, and errs on that side.
    pub(super) fn is_in_range(&self) -> bool {
        match self.form {
            Form::Scalar(Scalar::Date) => {
                let days = self.all().iter().map(|&it| i32::from_le_bytes(it).unsigned_abs());
                days.fold(0, u32::max) <= DAYS_IN_RANGE
            }
            Form::Scalar(Scalar::Timestamp(digits, _)) => {
                let most =
                    (u64::from(DAYS_IN_RANGE) * 86_400).saturating_mul(10u64.pow(digits.into()));
                self.all().iter().all(|&it| i64::from_le_bytes(it).unsigned_abs() <= most)
            }
            _ => true,
        }
    }

    /// Appends the text of a cell that is not null. Gives `None` if it has none.
    #[inline]
    pub fn print(&self, row: usize, out: &mut Vec<u8>) -> Option<()> {
        let (narrow, wide) =
            (|| i32::from_le_bytes(self.all()[row]), || i64::from_le_bytes(self.all()[row]));
        match self.form {
            Form::Plain(ref cells) => append(out, cells.get(row)),
            Form::Dictionary(ref entries) => append(out, entries.get(narrow() as usize)),
            Form::Scalar(Scalar::Integer) => {
                append(out, itoa::Buffer::new().format(wide()).as_bytes())
            }
            Form::Scalar(Scalar::Float) => {
                append(out, zmij::Buffer::new().format(f64::from_bits(wide() as u64)).as_bytes());
            }
            Form::Scalar(Scalar::Decimal(_, scale)) => {
                scalar::print_decimal(i128::from_le_bytes(self.all()[row]), scale, out);
            }
            Form::Scalar(Scalar::Date) => scalar::print_date(narrow(), out)?,
            Form::Scalar(Scalar::Timestamp(digits, utc)) => {
                scalar::print_timestamp(wide(), digits, utc, out)?
            }
        }
        Some(())
    }

    /// The text of every cell. One that has none is empty.
    #[inline(never)]
    pub(super) fn texts(&self) -> Texts {
        let mut field = wit::Field { values: wit::Column::new(), nulls: Vec::new() };
        field.values.ends.reserve(self.rows + 1);
        for row in 0..self.rows {
            field.values.push_with(|out| match self.is_null(row) {
                true => field.nulls.push(row as u32),
                false => _ = self.print(row, out),
            });
        }
        Texts::of_field(field)
    }

    /// A number for each row, such that rows with the same number have the same text. That holds
    /// across the batches of a task, if each has another `batch` number.
    pub fn codes(&self, batch: u32) -> Option<Vec<u64>> {
        let narrow = |high: u32| {
            let code = |&it| u64::from(high) << 32 | u64::from(u32::from_le_bytes(it));
            self.all().iter().map(code).collect()
        };
        let wide = |codes: Vec<u64>| (!codes.contains(&Typed::NULL_CODE)).then_some(codes);
        let mut codes: Vec<u64> = match self.form {
            Form::Dictionary(ref entries) if entries.is_text && batch < 1 << 31 => narrow(batch),
            Form::Scalar(Scalar::Date) => narrow(0),
            Form::Scalar(Scalar::Decimal(..)) => {
                let code =
                    |&it| i64::try_from(i128::from_le_bytes(it)).ok().map(i64::cast_unsigned);
                wide(self.all().iter().map(code).collect::<Option<_>>()?)?
            }
            Form::Scalar(_) => wide(self.all().iter().map(|&it| u64::from_le_bytes(it)).collect())?,
            Form::Dictionary(_) | Form::Plain(_) => return None,
        };
        if !self.validity.is_empty() {
            (0..self.rows)
                .filter(|&row| self.is_null(row))
                .for_each(|row| codes[row] = Typed::NULL_CODE);
        }
        Some(codes)
    }
}
