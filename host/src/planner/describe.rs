//! Looking at one input, with no app.

use crate::input::{self, Description, Extent, Planning};
use crate::job::{During, Files, Meter, Result, Spec};
use crate::storage::Storage;
use std::sync::Arc;

/// Describes the unnamed input of `spec`, which may be a data set, with `sample` of its rows.
pub fn describe_input(spec: &Spec, sample: usize) -> Result<Description> {
    let work = tempfile::tempdir().during(|| "make a temporary folder")?;
    let (storage, meter) = (Arc::<Storage>::default(), &Meter::default());
    let files: &Arc<dyn Files> = &(storage.clone() as _);
    let planning = Planning { files, max_bad_files: 0, meter, extent: Extent::Wide, store: None };
    let mut inputs = input::find(spec, &storage, work.path())?;
    input::check_flags(spec, &inputs)?;
    inputs.open_data_set("", spec, &storage, planning)?;
    inputs.for_records("", planning)?;
    inputs.narrow_wholly(planning)?;
    inputs.named[""].describe(sample, planning)
}
