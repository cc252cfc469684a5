//! The rows of a table: as text, or typed where that gives the same results.

use super::{Input, Records};
use crate::rows::Scalar;
use crate::{Data, Field, Kind, Out, Result, Row, host, wit};

/// See [`rows`](super::rows).
pub struct Rows {
    fields: Vec<Field>,
    prefers_typed: bool,
    /// If the rows come as typed batches: the type of each field that is not text or bytes.
    scalars: Option<Vec<Option<Scalar>>>,
}

impl Input<Rows> {
    /// Takes Parquet's numbers, dates and times as they are stored, and not as text. That makes
    /// [`Row::integer`] and its like much quicker, and [`Row::text`] of such a field slower.
    pub fn typed(mut self) -> Self {
        self.records.prefers_typed = true;
        self
    }
}

impl Rows {
    pub(super) fn new(fields: Vec<Field>) -> Rows {
        Rows { fields, prefers_typed: false, scalars: None }
    }

    #[inline(always)]
    pub(super) fn each_batch<K: Data, V: Data>(
        &self,
        out: &mut Out<K, V>,
        mut each: impl FnMut(&mut Row, &mut Out<K, V>) -> Result,
    ) -> Result {
        let texts: Vec<_> = self.fields.iter().map(|field| field.kind != Kind::Bytes).collect();
        let next = || match &self.scalars {
            Some(scalars) => Some(Row::of_batch(host::next_batch()?, scalars)),
            None => Some(Row::of_cells(host::next_rows()?, &texts)),
        };
        while let Some(mut row) = next() {
            out.begin_batch(&row.first_column());
            each(&mut row, out)?;
            out.end_batch();
        }
        Ok(())
    }
}

/// The type to ask for, and the same as a scalar if it is one.
fn type_of(field: &Field, stored: Option<&str>) -> Option<(String, Option<Scalar>)> {
    Some(match (field.kind, stored.and_then(Scalar::holding)) {
        (kind, Some(scalar)) if kind == Kind::Text || kind == scalar.kind() => {
            (scalar.name(), Some(scalar))
        }
        (Kind::Text, _) => ("text".into(), None),
        (Kind::Bytes, _) => ("bytes".into(), None),
        (Kind::Json, _) => ("json".into(), None),
        _ => return None,
    })
}

impl Records for Rows {
    type Record = Row;

    fn source(&self, input: String) -> wit::Source {
        wit::Source::Rows(wit::Table {
            input,
            fields: self.fields.iter().map(Into::into).collect(),
        })
    }

    fn choose_types(&mut self, input: &str) -> Option<Vec<String>> {
        let names: Vec<_> = self.fields.iter().map(|field| field.name.clone()).collect();
        let stored = self.prefers_typed.then(|| host::stored_types(input, &names))?;
        if stored.iter().all(Option::is_none) {
            return None;
        }
        let types =
            self.fields.iter().zip(&stored).map(|(field, it)| type_of(field, it.as_deref()));
        let (types, scalars) = types.collect::<Option<(Vec<_>, Vec<_>)>>()?;
        self.scalars = Some(scalars);
        Some(types)
    }

    fn each<K: Data, V: Data>(
        &self,
        out: &mut Out<K, V>,
        mut map: impl FnMut(&Row, &mut Out<K, V>) -> Result,
    ) -> Result {
        self.each_batch(out, |row, out| {
            for index in 0..row.batch_len() {
                out.record = index;
                // SAFETY: `index` is below the length.
                if let Err(error) = unsafe { row.seek(index) }.and_then(|()| map(row, out)) {
                    error.reject(index)?;
                }
            }
            Ok(())
        })
    }
}
