//! Named data sets, as a catalog states them.

use super::{Policy, ReadOptions};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// How a warning starts that tells of more than an app's share. An author's report has none.
pub const FOR_OPERATOR: &str = "for the operator: ";

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Absent if a program made the data sets.
    pub file: Option<PathBuf>,
    pub data_sets: BTreeMap<String, DataSet>,
}

#[derive(Clone, Debug, Default)]
pub struct DataSet {
    /// Paths, patterns and URLs.
    pub paths: Vec<String>,
    pub about: String,
    /// With the data set's own `where` as the filter.
    pub read: ReadOptions,
    pub hide: Vec<String>,
    /// The only fields to show.
    pub fields: Option<Vec<String>>,
    pub masks: BTreeMap<String, Mask>,
    /// The file that keys [`Mask::Hash`].
    pub mask_key: Option<PathBuf>,
    pub within: Vec<Within>,
    /// What `mr describe` says of each field.
    pub notes: BTreeMap<String, String>,
    /// The line of the catalog that has its `path`.
    pub line: Option<u64>,
    /// The line that first names each field.
    pub field_lines: BTreeMap<String, u64>,
}

/// What is shown in place of a field's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mask {
    Hash,
    /// This many characters.
    Last(u32),
    Year,
}

/// Shows only the rows whose `field` is that of a row which another data set shows.
#[derive(Clone, Debug)]
pub struct Within {
    pub field: String,
    /// That data set and its field, as in `orders.id`.
    pub target: String,
    pub line: Option<u64>,
}

impl DataSet {
    /// Whether its files hold anything that an app may not see.
    pub fn is_restricted(&self) -> bool {
        let hides_rows = !(self.read.filter.is_empty() && self.within.is_empty());
        hides_rows || !self.hide.is_empty() || self.fields.is_some() || !self.masks.is_empty()
    }

    /// All but its masks, which may need a file to be read.
    pub fn policy(&self, name: &str) -> Option<Policy> {
        self.is_restricted().then(|| Policy {
            data_set: name.into(),
            hide: self.hide.clone(),
            fields: self.fields.clone(),
            ..Policy::default()
        })
    }
}
