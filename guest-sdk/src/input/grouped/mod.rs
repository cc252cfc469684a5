//! Counts and sums by the value of one field, for a table whose types are known only at run time.

mod amount;
mod key;
mod spelling;

use super::{peek_kinds, rows};
use crate::data::partial_sum::PartialSum;
use crate::rows::Scalar;
use crate::{Data, Field, Kind, NullableText, Number, Params, Result, Row, Step, host};
use amount::Amounts;
use std::ops::AddAssign;

/// The rows of a table, in a group for each value of the field `key`. Null and the empty string are
/// two groups. Equal numbers in Parquet or JSON, such as `1` and `1.0`, are one.
///
/// ```
/// let job = mr_guest::input::group_by("city").sum("amount").write();
/// ```
pub fn group_by(key: impl Into<String>) -> Grouped {
    Grouped { input: String::new(), key: key.into(), mark: None, mark_param: None }
}

/// See [`group_by`].
pub struct Grouped {
    input: String,
    key: String,
    mark: Option<char>,
    mark_param: Option<String>,
}

impl Grouped {
    /// Reads `--input NAME=PATH` in place of the job's arguments.
    pub fn named(self, name: &str) -> Grouped {
        Grouped { input: name.into(), ..self }
    }

    /// Lets the user name the decimal mark of numbers in text, `.` or `,`, by the parameter `name`.
    /// The error for a number that needs one then says so.
    pub fn decimal_mark_from(self, params: &Params, name: &str) -> Result<Grouped> {
        match params.optional(name)? {
            mark @ (None | Some('.' | ',')) => {
                Ok(Grouped { mark, mark_param: Some(name.into()), ..self })
            }
            _ => Err(format!("the parameter `{name}` must be `.` or `,`").into()),
        }
    }

    /// Each key with its number of rows.
    pub fn count(self) -> Step<NullableText, u64> {
        let [key] = self.kinds([&self.key]);
        self.totals(key, Vec::new(), |_| Ok(1), |count| count)
    }

    /// Each key with the sum of `field`: of floats as floats, and of anything else exactly. An
    /// empty cell adds nothing. In Parquet, a sum of integers or decimals is written as a decimal.
    pub fn sum(self, field: impl Into<String>) -> Step<NullableText, Number> {
        let name = field.into();
        let [key, kind] = self.kinds([&self.key, &name]);
        let (mark, mark_param) = (self.mark, self.mark_param.clone());
        let amounts = Amounts { field: Field::new(name, kind), mark, mark_param };
        let fields = amounts.fields();
        if kind == Kind::Float {
            return self.totals(
                key,
                fields,
                #[inline(always)]
                move |row| amounts.float(row),
                Number::from,
            );
        }
        let mut sums = self.totals(
            key,
            fields,
            #[inline(always)]
            move |row| amounts.number(row).map(PartialSum),
            |sum| sum.0,
        );
        sums.value_kind = match kind {
            Kind::Integer | Kind::Unsigned => Kind::Decimal(38, 0),
            Kind::Decimal(_, scale) => Kind::Decimal(38, scale),
            // The scale is not known. Only Parquet rounds the sum to a double.
            _ => Kind::Float,
        };
        sums
    }

    fn kinds<const COUNT: usize>(&self, names: [&str; COUNT]) -> [Kind; COUNT] {
        // `keyed_by` asks this too, and the host then need not open the files a second time.
        let stored = host::stored_types(&self.input, &names.map(String::from));
        let kind = |stored: &Option<String>| match stored.as_deref()? {
            "text" => Some(Kind::Text),
            other => Scalar::holding(other).map(Scalar::kind),
        };
        let kinds = stored.iter().map(kind).collect::<Option<Vec<_>>>();
        let kinds = kinds.or_else(|| peek_kinds(&self.input, &names));
        // Any field can be read as JSON, which says of each cell whether it is a number.
        kinds.and_then(|all| all.try_into().ok()).unwrap_or([Kind::Json; COUNT])
    }

    /// Adds up `value` for each key. A row holds the key, and then the `others`.
    fn totals<V: Data + Default + AddAssign, Total: Data>(
        self,
        key: Kind,
        others: Vec<Field>,
        value: impl Fn(&Row) -> Result<V> + 'static,
        result: impl Fn(V) -> Total + 'static,
    ) -> Step<NullableText, Total> {
        let is_json = key == Kind::Json;
        let first = Field::new(self.key, if is_json { Kind::Json } else { Kind::Text });
        let rows = rows([first].into_iter().chain(others)).named(&self.input);
        match key {
            Kind::Float | Kind::Decimal(..) | Kind::Json => {
                key::totals(rows, is_json, value, result)
            }
            _ => rows.keyed_by(0, value).aggregate_to(|total, value| *total += value, result),
        }
    }
}
