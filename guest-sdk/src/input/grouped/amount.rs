//! Reads the numbers to add up. An empty cell adds nothing.

use crate::{Decimal, Error, Field, Kind, Number, Result, Row};

/// The places of [`Amounts::fields`] in a row.
const AS_TEXT: usize = 1;
const AS_JSON: usize = 2;

pub struct Amounts {
    pub field: Field,
    /// The decimal mark, if the user has named it.
    pub mark: Option<char>,
    /// The parameter by which they can name it.
    pub mark_param: Option<String>,
}

impl Amounts {
    /// What to read after the key.
    pub fn fields(&self) -> Vec<Field> {
        // A number in JSON or Parquet has a point whatever the mark. Read as JSON, text stands out.
        let as_json = (self.mark == Some(',')).then(|| Field::new(&self.field.name, Kind::Json));
        [Field::from(&self.field.name)].into_iter().chain(as_json).collect()
    }

    /// The cell of a column of floats.
    #[inline(always)]
    pub fn float(&self, row: &Row) -> Result<f64> {
        row.typed_float(AS_TEXT).map_or_else(|| self.parse_float(row), Ok)
    }

    #[inline(never)]
    fn parse_float(&self, row: &Row) -> Result<f64> {
        match row.text_unless_null(AS_TEXT).parse() {
            Ok(float) if self.mark_in(row) != Some(',') => Ok(float),
            _ => Ok(self.number(row)?.to_f64()),
        }
    }

    /// The cell of any other column, exactly if it can be.
    #[inline(always)]
    pub fn number(&self, row: &Row) -> Result<Number> {
        let number = match row.quick_decimal(AS_TEXT, self.mark_in(row)) {
            Some(exact) => exact.into(),
            None => self.parse_number(row)?.in_registers(),
        };
        Ok(number)
    }

    #[cold]
    #[inline(never)]
    fn parse_number(&self, row: &Row) -> Result<Number> {
        let cell = row.text_unless_null(AS_TEXT);
        if cell.trim().is_empty() {
            return Ok(Number::default());
        }
        match Decimal::parse(cell, self.mark_in(row)) {
            Ok(exact) => Ok(exact.into()),
            Err(error) => self.not_exact(row, error).map(Number::from),
        }
    }

    #[inline(always)]
    fn mark_in(&self, row: &Row) -> Option<char> {
        let is_typed = self.mark == Some(',') && !row.text(AS_JSON).starts_with('"');
        if is_typed { Some('.') } else { self.mark }
    }

    /// The cell as a float.
    #[cold]
    fn not_exact(&self, row: &Row, error: Error) -> Result<f64> {
        let (name, cell) = (&self.field.name, row.text(AS_TEXT).trim());
        let is_text =
            self.field.kind != Kind::Float && (self.field.kind == Kind::Text || row.is_csv());
        let has_points = self.mark_in(row) != Some(',');
        let advice = match cell.parse::<f64>() {
            Ok(float) if float.is_finite() && has_points && cell.contains(['e', 'E']) => {
                return Ok(float);
            }
            // As text, `NaN` often stands for a null.
            Ok(float) if !float.is_finite() && !is_text => return Ok(float),
            Ok(float) if !float.is_finite() => vec![format!("--type {name}=float")],
            _ => {
                let marks = ['.', ','].into_iter();
                let marks = marks.filter(|&mark| Decimal::parse(cell, Some(mark)).is_ok());
                let param = self.mark_param.as_ref();
                marks.filter_map(|mark| Some(format!("--param {}={mark}", param?))).collect()
            }
        };
        let advice = match advice.is_empty() {
            true => String::new(),
            false => format!("; pass {}", advice.join(" or ")),
        };
        Err(Error::bad_record(format!("in field `{name}`, {}{advice}", error.message())))
    }
}
