//! The links that `within` makes between data sets.

use crate::job::limits::WITHIN_DEPTH;
use crate::job::{Catalog, DataSet, Fault, Result, Within};
use std::collections::BTreeMap;

impl Catalog {
    /// The data set that `within` names, with its name, and the field of that. Both may hold dots.
    pub(super) fn target<'a>(
        &'a self,
        within: &'a Within,
    ) -> Result<(&'a str, &'a DataSet, &'a str)> {
        let target = &within.target;
        let mut ways =
            target.rmatch_indices('.').map(|(dot, _)| (&target[..dot], &target[dot + 1..]));
        let found = ways.find_map(|(name, field)| Some((name, self.data_sets.get(name)?, field)));
        found.filter(|it| !it.2.is_empty()).ok_or_else(|| {
            let fault = match target.split_once('.') {
                Some((name, field)) if !name.is_empty() && !field.is_empty() => self.missing(name),
                _ => Fault::usage("`within` takes a data set and its field, such as \"orders.id\""),
            };
            self.place(fault, within.line)
        })
    }

    /// Refuses a `within` that names no data set, or that leads back to its own.
    pub fn check_links(&self) -> Result<()> {
        let mut depths = BTreeMap::new();
        self.data_sets
            .keys()
            .try_for_each(|name| self.depth(&mut vec![name], &mut depths).map(drop))
    }

    /// The most links that lead on from the last data set of `path`.
    fn depth<'a>(
        &'a self,
        path: &mut Vec<&'a str>,
        known: &mut BTreeMap<&'a str, usize>,
    ) -> Result<usize> {
        let (name, mut depth) = (path[path.len() - 1], 0);
        if let Some(&depth) = known.get(name) {
            return Ok(depth);
        }
        for within in &self.data_sets[name].within {
            let refuse = |what: String| Err(self.place(Fault::usage(what), within.line));
            let (next, ..) = self.target(within)?;
            if let Some(start) = path.iter().position(|it| *it == next) {
                let names = path[start..].join("` is within `");
                return refuse(format!("`within` makes a cycle: `{names}` is within `{next}`"));
            }
            path.push(next);
            if path.len() <= WITHIN_DEPTH + 1 {
                depth = depth.max(1 + self.depth(path, known)?);
            }
            if path.len() > WITHIN_DEPTH + 1 || depth > WITHIN_DEPTH {
                return refuse(format!("`within` makes a chain of more than {WITHIN_DEPTH} links"));
            }
            path.pop();
        }
        known.insert(name, depth);
        Ok(depth)
    }
}
