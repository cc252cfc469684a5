//! What an app has been told of an input on the strength of a sample, for its tasks to check.

use super::inputs::{Extent, Input, Inputs, Listed, Planning};
use crate::format::read::is_compressed;
use crate::format::read::names::Names;
use crate::job::{ColumnQuery, ColumnSpec, InputFile, Result, Source};
use crate::types::Stored;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

impl Inputs {
    /// Whether reading all rows might give the app another answer. Clones share this.
    pub fn has_sampled(&self) -> bool {
        self.has_sampled.load(Relaxed)
    }

    /// Puts in each input's options the guesses about what `sources` read of it.
    pub fn note_guesses(&mut self, sources: &[&Source]) {
        for (name, Input { guessed, options, warnings, .. }) in &mut self.named {
            let is_own = |it: &&&Source| matches!(it, Source::Rows { input, .. } if input == name);
            let own = || sources.iter().filter(is_own).map(|source| source.fields());
            let (names, decisions) =
                (Names::new(guessed.decisions.keys()), guessed.decisions.values());
            let decisions: Vec<_> = decisions.collect();
            for field in own().flatten() {
                let Ok(Some(at)) = names.find(&field.name) else { continue };
                options.guesses.types.insert(field.name.clone(), decisions[at].guess.clone());
                warnings.extend(decisions[at].warning.clone());
            }
            let listed = guessed.listed.take();
            let listed = listed.filter(|it| own().any(|fields| fields.len() >= it.matters_from));
            options.guesses.all_fields = listed.map(|it| it.names);
        }
    }
}

impl Input {
    /// The answer to `input-columns`, `input-kinds` or `table-schema`.
    pub fn answer(&mut self, query: &ColumnQuery, planning: Planning) -> Result<Vec<ColumnSpec>> {
        let query = &ColumnQuery { wanted: self.to_look_for(query, planning)?, ..query.clone() };
        let all = self.columns(&query.wanted, planning)?;
        if !query.own_kinds || query.schema || query.wanted.is_empty() {
            self.note_listed(&all, query, planning)?;
        }
        if !query.own_kinds {
            return Ok(all);
        }
        let typed = self.with_types(&all, query, planning)?;
        self.guessed.has_sampled.fetch_or(typed.is_partial, Relaxed);
        for (name, mut decision) in typed.decisions {
            decision.guess.covers_text |= !query.schema;
            self.guessed.decisions.insert(name, decision);
        }
        Ok(typed.columns)
    }

    /// The `wanted` of a `table-schema` are only names that the table may have.
    fn to_look_for(&self, query: &ColumnQuery, planning: Planning) -> Result<Vec<String>> {
        if !query.schema || query.wanted.is_empty() {
            return Ok(query.wanted.clone());
        }
        let planning = Planning { extent: Extent::Quick, ..planning };
        let wanted = query.wanted.iter().map(String::as_str);
        let found = match self.options.policy {
            Some(_) => self.columns(&[], planning)?,
            None => self.columns_if_there(&Vec::from_iter(wanted), planning)?,
        };
        let (names, form) =
            (Names::new(found.iter().map(|it| &it.name)), self.first_form(planning));
        let has_root = |name: &str| name.split_once('.').is_some_and(|it| names.has(it.0));
        let is_there = |name: &&String| match form {
            Some(Stored::Json) => true,
            None if self.options.policy.is_some() => names.has(name) || has_root(name),
            _ => names.has(name),
        };
        Ok(query.wanted.iter().filter(is_there).cloned().collect())
    }

    /// Notes that the app takes `all` for all the fields.
    fn note_listed(
        &mut self,
        all: &[ColumnSpec],
        query: &ColumnQuery,
        planning: Planning,
    ) -> Result<()> {
        let is_json = self.first_form(planning) == Some(Stored::Json);
        // A log states a table's columns. In a restricted data set, a column that only later files
        // have is shown only on the owner's word, which is `union-by-name`.
        if self.schema.is_some() || self.options.policy.is_some() && !is_json {
            return Ok(());
        }
        let wanted: Vec<_> = query.wanted.iter().map(String::as_str).collect();
        let names_within = |planning| {
            let columns = self.columns_if_there(&wanted, planning)?;
            Ok(BTreeSet::from_iter(columns.into_iter().map(|column| column.name)))
        };
        let mut names: BTreeSet<_> = all.iter().map(|column| column.name.clone()).collect();
        if let Extent::Whole { .. } = planning.extent {
            let first: Result<_> = names_within(Planning { extent: Extent::Quick, ..planning });
            self.options.guesses.late_fields.extend(&names - &first?);
            return Ok(());
        } else if self.options.policy.is_some() {
            names = names_within(planning)?;
        }
        let mut matters_from = if query.schema || wanted.is_empty() { 0 } else { all.len() };
        if let Some(earlier) = self.guessed.listed.take() {
            names.retain(|name| earlier.names.contains(name));
            matters_from = matters_from.min(earlier.matters_from);
        }
        self.guessed.listed = Some(Listed { names, matters_from });
        let is_long = |file: &InputFile| {
            is_compressed(&file.name) || file.size >= planning.extent.bytes_for_keys()
        };
        let has_more = self.files.len() > 1 || is_json && self.files.iter().any(is_long);
        self.guessed.has_sampled.fetch_or(has_more, Relaxed);
        Ok(())
    }
}
