//! What an app may learn of its inputs while it plans, and that its tasks are not told.

use super::Planner;
use crate::input::Inputs;
use crate::job::{ColumnQuery, Result, Settings, TableStatistics};
use crate::sandbox::{ColumnLookup, Demands, InputFacts, Revision};
use std::sync::{Mutex, PoisonError};

pub struct Facts<'a, 'b> {
    pub planner: &'a Planner<'a>,
    pub state: &'a Mutex<(Settings, &'b mut Inputs)>,
    pub not_given: &'a ColumnLookup<'a>,
}

impl InputFacts for Facts<'_, '_> {
    fn has_input(&self, query: &ColumnQuery) -> bool {
        let (spec, name) = (self.planner.spec, &query.input);
        spec.inputs.contains_key(name)
            || spec.data_set_for(name).is_some()
            || (self.not_given)(query).is_ok()
    }

    fn statistics(&self, name: &str, fields: &[String]) -> Result<Option<TableStatistics>> {
        let Planner { spec, storage, .. } = *self.planner;
        // A sample says nothing of its table's size.
        if spec.inputs_are_samples {
            return Ok(None);
        }
        let inputs = &mut self.state.lock().unwrap_or_else(PoisonError::into_inner).1;
        let files = &self.planner.files();
        let planning = self.planner.planning(files);
        inputs.open_data_set(name, spec, storage, planning)?;
        let Some(input) = inputs.for_records(name, planning)? else { return Ok(None) };
        input.statistics(fields, planning)
    }

    fn input_names(&self) -> Vec<String> {
        let mut names = self.planner.spec.input_names();
        if !names.contains(&String::new()) && self.has_input(&ColumnQuery::default()) {
            names.push(String::new());
        }
        names
    }

    fn demands(&self) -> Demands {
        Demands::of(self.planner.spec)
    }

    fn revision(&self) -> Option<Revision<'_>> {
        None
    }
}
