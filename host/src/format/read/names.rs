//! Matching the fields that an app asks for with those that a file has.

use crate::job::limits::LISTED_FIELDS;
use crate::job::{Fault, ReadOptions, Result};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

/// The names of a file's fields. Each map gives the index of a name, or `None` if it comes twice.
pub struct Names<'a> {
    all: Vec<&'a str>,
    exactly: HashMap<&'a str, Option<usize>>,
    loosely: OnceCell<HashMap<String, Option<usize>>>,
}

impl<'a> Names<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a String>) -> Self {
        let all: Vec<_> = names.into_iter().map(String::as_str).collect();
        Names { exactly: index(all.iter().copied()), all, loosely: OnceCell::new() }
    }

    /// For an input with these options: a Delta table's names match only exactly, since an old
    /// file may lack a column and have one of a like name.
    pub fn read_with(mut self, options: &ReadOptions) -> Self {
        if options.has_delta_table {
            self.loosely = HashMap::new().into();
        }
        self
    }

    /// The index of the only field with this very name.
    pub fn exactly(&self, name: &str) -> Option<usize> {
        self.exactly.get(name).copied().flatten()
    }

    /// The index of the field `name`, if there is one. An exact match wins over a loose one.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let loosely = || self.loosely.get_or_init(|| index(self.all.iter().copied().map(loose)));
        match self.exactly.get(name).or_else(|| loosely().get(&loose(name))) {
            Some(None) => Err(self.listing(format!("the field `{name:.100}` is named twice"))),
            found => Ok(found.copied().flatten()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        !matches!(self.find(name), Ok(None))
    }

    pub fn missing(&self, name: &str) -> Fault {
        self.listing(format!("there is no field `{name:.100}`"))
    }

    /// `what`, with the names as its detail.
    pub fn listing(&self, what: String) -> Fault {
        let shown = self.all.iter().take(LISTED_FIELDS).map(|name| format!("`{name:.100}`"));
        let mut list = shown.collect::<Vec<_>>().join(", ");
        if self.all.len() > LISTED_FIELDS {
            list += &format!(" and {} more", self.all.len() - LISTED_FIELDS);
        }
        Fault::input(what).detail(format!("the fields found are {list}"))
    }
}

/// A name less what people vary as they type it: case, and how words are set apart.
pub fn loose(name: &str) -> String {
    let apart = |c: char| c.is_whitespace() || matches!(c, '_' | '-' | '\u{feff}' | '\u{200b}');
    let words: Vec<_> = name.split(apart).filter(|word| !word.is_empty()).collect();
    words.join(" ").to_lowercase()
}

/// Gives each cell of a header a name of its own: an empty one its number, counted from 1, and the
/// second `n` the name `n_2`.
pub(super) fn make_distinct(names: &mut [String]) {
    let mut taken: HashSet<_> = names.iter().cloned().collect();
    if taken.len() == names.len() && !taken.contains("") {
        return;
    }
    let mut last_number = HashMap::new();
    for (number, name) in (1..).zip(names) {
        if name.is_empty() {
            *name = number.to_string();
            while !taken.insert(name.clone()) {
                name.push('_');
            }
        } else if let Some(last) = last_number.get_mut(name) {
            let mut numbered = std::iter::repeat_with(|| {
                *last += 1;
                format!("{name}_{last}")
            });
            *name = numbered.find(|it| taken.insert(it.clone())).expect("they never end");
        } else {
            last_number.insert(name.clone(), 1);
        }
    }
}

fn index<N: Eq + std::hash::Hash>(names: impl Iterator<Item = N>) -> HashMap<N, Option<usize>> {
    let mut indexes = HashMap::new();
    for (at, name) in names.enumerate() {
        indexes.entry(name).and_modify(|known| *known = None).or_insert(Some(at));
    }
    indexes
}
