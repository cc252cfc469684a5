//! Reads the numbers to add up. An empty cell adds nothing.

use mr_guest::{Decimal, Error, Field, Kind, Number, Result, Row};

/// The places of [`Amounts::fields`] in a row.
const AS_TEXT: usize = 1;
const AS_JSON: usize = 2;

pub struct Amounts {
    pub field: Field,
    /// The decimal mark, if the user has named it.
    pub mark: Option<char>,
}

impl Amounts {
    /// What to read after the key.
    pub fn fields(&self) -> Vec<Field> {
        // A number in JSON or Parquet has a point whatever the mark. Read as JSON, text stands out.
        let as_json = (self.mark == Some(',')).then(|| Field::new(&self.field.name, Kind::Json));
        [Field::from(&self.field.name)].into_iter().chain(as_json).collect()
    }

    /// The cell of a column of floats.
    #[inline]
    pub fn float(&self, row: &Row) -> Result<f64> {
        match row.text(AS_TEXT).parse() {
            Ok(float) if self.mark_in(row) != Some(',') => Ok(float),
            _ => Ok(self.number(row)?.to_f64()),
        }
    }

    /// The cell of any other column, exactly if it can be.
    #[inline(always)]
    pub fn number(&self, row: &Row) -> Result<Number> {
        match row.decimal(AS_TEXT, self.mark_in(row)) {
            Ok(exact) => Ok(exact.into()),
            Err(error) => Ok(self.not_exact(row, error)?.map_or(Number::default(), Number::from)),
        }
    }

    #[inline(always)]
    fn mark_in(&self, row: &Row) -> Option<char> {
        let is_typed = self.mark == Some(',') && !row.text(AS_JSON).starts_with('"');
        if is_typed { Some('.') } else { self.mark }
    }

    /// The cell as a float, or `None` if it is empty.
    #[cold]
    fn not_exact(&self, row: &Row, error: Error) -> Result<Option<f64>> {
        let (name, cell) = (&self.field.name, row.text(AS_TEXT).trim());
        let is_text =
            self.field.kind != Kind::Float && (self.field.kind == Kind::Text || row.is_csv());
        let has_points = self.mark_in(row) != Some(',');
        let advice = match cell.parse::<f64>() {
            _ if cell.is_empty() => return Ok(None),
            Ok(float) if float.is_finite() && has_points && cell.contains(['e', 'E']) => {
                return Ok(Some(float));
            }
            // As text, `NaN` often stands for a null.
            Ok(float) if !float.is_finite() && !is_text => return Ok(Some(float)),
            Ok(float) if !float.is_finite() => vec![format!("--type {name}=float")],
            _ => {
                let marks = ['.', ','].into_iter();
                let marks = marks.filter(|&mark| Decimal::parse(cell, Some(mark)).is_ok());
                marks.map(|mark| format!("--param decimal={mark}")).collect()
            }
        };
        let advice = match advice.is_empty() {
            true => String::new(),
            false => format!("; pass {}", advice.join(" or ")),
        };
        Err(Error::bad_record(format!("in field `{name}`, {}{advice}", error.message())))
    }
}
