//! An input less some of its records.

use super::Records;
use crate::{Data, Out, Result, wit};

/// See [`Input::filter`](super::Input::filter).
pub struct Filtered<R, F> {
    pub(super) records: R,
    pub(super) keep: F,
}

impl<R: Records, F: Fn(&R::Record) -> bool + 'static> Records for Filtered<R, F> {
    type Record = R::Record;

    fn source(&self, input: String) -> wit::Source {
        self.records.source(input)
    }

    fn choose_types(&mut self, input: &str) -> Option<Vec<String>> {
        self.records.choose_types(input)
    }

    fn each<K: Data, V: Data>(
        &self,
        out: &mut Out<K, V>,
        mut map: impl FnMut(&R::Record, &mut Out<K, V>) -> Result,
    ) -> Result {
        self.records.each(out, |record, out| match (self.keep)(record) {
            true => map(record, out),
            false => Ok(()),
        })
    }
}
