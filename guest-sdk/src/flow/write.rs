//! Makes a step the job's output.

use super::{Job, Step};
use crate::out::{Format, render_as};
use crate::{Cells, Data, Field, Json, Kind, Result, rows, wit};
use serde::Serialize;
use serde::de::DeserializeOwned;

impl<K: Data, V: Data> Step<K, V> {
    /// Makes these pairs the job's output.
    pub fn write(self) -> Job {
        let value_kind = self.value_kind;
        self.write_as(K::KIND, value_kind)
    }

    /// As [`write`](Step::write), with the kinds of the columns `key` and `value`: a
    /// [`Decimal`](crate::Decimal) can get its scale, say. In any kind but `Json`, `None` is a null.
    pub fn write_as(self, key: Kind, value: Kind) -> Job {
        let output = wit::Output::Pairs((key.into(), value.into()));
        Job::new(&self.node, output, Format::Rendered([render_as::<K>(key), render_as::<V>(value)]))
    }

    fn write_table(self, fields: &[Field], writer: rows::Writer) -> Job {
        let output = wit::Output::Rows(fields.iter().map(Into::into).collect());
        Job::new(&self.node, output, Format::Rows(writer))
    }
}

impl Step<Cells> {
    /// Makes these rows the job's output. Each must have one cell for each of `fields`.
    pub fn write_rows(self, fields: &[Field]) -> Job {
        self.write_table(fields, rows::Writer::cells(fields))
    }
}

impl<T: Serialize + DeserializeOwned + 'static> Step<Json<T>> {
    /// Makes these structs the job's output, as rows with a column for each field. In Parquet, a
    /// field that is a list, a map or a struct is stored as one.
    pub fn write_structs(self) -> Result<Job> {
        self.write_structs_as(&[])
    }

    /// As [`write_structs`](Step::write_structs), with other kinds for some of the columns.
    /// [`Kind::Json`] stores a list, a map or a struct as JSON text.
    pub fn write_structs_as(self, kinds: &[Field]) -> Result<Job> {
        let fields = rows::fields_of::<T>(kinds)?;
        let job = self.write_table(&fields, rows::Writer::objects(&fields));
        let mut nested = rows::nested_types::<T>();
        nested.retain(|(name, _)| kinds.iter().all(|field| field.name != *name));
        Ok(nested.iter().fold(job, |job, (name, of)| job.column_type(name, of)))
    }
}
