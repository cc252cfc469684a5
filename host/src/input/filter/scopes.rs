//! Which input each condition of a `--where` is written for, as `orders.status = 'paid'` is.

use crate::job::{Condition, Spec};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
pub struct Scopes {
    /// The conditions that name no input. Each is for the one that has its fields.
    pub open: Vec<Condition>,
    /// The others, by input, with that name taken off their fields.
    pub by_input: BTreeMap<String, Vec<Condition>>,
}

impl Scopes {
    pub fn of(spec: &Spec) -> Scopes {
        let inputs: BTreeSet<_> = spec.inputs.keys().chain(spec.catalog.data_sets.keys()).collect();
        let mut scopes = Scopes::default();
        for condition in &spec.read.filter {
            // With one input there is nothing to tell apart, and `user.id` is always a path.
            let mut several = inputs.iter().filter(|_| inputs.len() > 1);
            match several.find_map(|&input| Some((input, within(input, condition)?))) {
                Some((input, own)) => scopes.by_input.entry(input.clone()).or_default().push(own),
                None => scopes.open.push(condition.clone()),
            }
        }
        scopes
    }

    /// The conditions that name `input`.
    pub fn own(&self, input: &str) -> &[Condition] {
        self.by_input.get(input).map_or(&[], Vec::as_slice)
    }

    /// What a `--where` calls `input`.
    pub fn name_of(input: &str) -> &str {
        if input.is_empty() { "input" } else { input }
    }
}

/// `condition` as `input` sees it, if all its fields start with that input's name.
fn within(input: &str, condition: &Condition) -> Option<Condition> {
    let strip = |field: &String| {
        Some(field.strip_prefix(Scopes::name_of(input))?.strip_prefix('.')?.to_owned())
    };
    let fields: Vec<_> = condition.fields.iter().map(strip).collect::<Option<_>>()?;
    (!fields.is_empty()).then(|| Condition { fields, ..condition.clone() })
}
