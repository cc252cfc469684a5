//! Removing what is hidden from a nested value, and from its type.

use super::screen::{Screen, View};
use crate::format::read::jsonl::members;
use crate::format::write::{cell, json};
use crate::job::limits::HIDDEN_DEPTH;
use crate::job::{ColumnKind, ColumnType, Masker};
use serde_json::value::RawValue;

/// Copies cells without their hidden parts.
#[derive(Default)]
pub struct Pruner {
    pub out: Vec<u8>,
    /// Whether a key has been left out.
    pub has_removed: bool,
    /// Whether a value has become null because it has no year.
    pub has_met_no_date: bool,
}

impl Pruner {
    /// Appends what may be seen of `cell`, which is JSON or any text. `None` if that is nothing, as
    /// when it starts like an object and does not parse; `out` is then as it was.
    pub fn cell(&mut self, cell: &[u8], screen: &Screen) -> Option<()> {
        self.value(cell, screen, 0)
    }

    /// Appends the JSON of what `masker` shows of `text`. `None` if that is nothing.
    pub fn masked_text(&mut self, text: &[u8], masker: &Masker) -> Option<()> {
        let masked = masker.apply(text, &mut self.out);
        self.has_met_no_date |= masked.is_none() && !text.is_empty();
        masked
    }

    /// The same for a JSON value. Each item of a list is masked, and an object shows nothing.
    pub fn masked_json(&mut self, value: &[u8], masker: &Masker, depth: usize) -> Option<()> {
        match value.trim_ascii() {
            _ if depth > HIDDEN_DEPTH => None,
            b"" | b"null" | [b'{', ..] => None,
            [b'[', ..] => self.list(value, |this, item| this.masked_json(item, masker, depth + 1)),
            scalar => self.masked_text(&cell::unquote(scalar), masker),
        }
    }

    fn value(&mut self, value: &[u8], screen: &Screen, depth: usize) -> Option<()> {
        let length = self.out.len();
        let start = str::from_utf8(value).ok().map(|text| trim(text).bytes().next());
        let copied = match start {
            _ if depth > HIDDEN_DEPTH => None,
            None => None,
            Some(Some(b'{')) => self.object(value, screen, depth + 1),
            Some(Some(b'[')) => self.list(value, |this, item| this.value(item, screen, depth + 1)),
            Some(Some(b'"')) => self.string(value, screen, depth + 1),
            Some(_) => (!screen.is_closed()).then(|| self.out.extend_from_slice(value)),
        };
        if copied.is_none() {
            self.out.truncate(length);
        }
        copied
    }

    fn null_unless(&mut self, copied: Option<()>) {
        if copied.is_none() {
            self.out.extend_from_slice(b"null");
        }
    }

    fn object(&mut self, object: &[u8], screen: &Screen, depth: usize) -> Option<()> {
        self.out.push(b'{');
        let empty = self.out.len();
        let member = |key: &[u8], value: &[u8]| {
            let view = screen.view(&String::from_utf8_lossy(key));
            if let View::Hidden = view {
                self.has_removed = true;
                return;
            }
            if self.out.len() > empty {
                self.out.push(b',');
            }
            json::string(key, &mut self.out);
            self.out.push(b':');
            let copied = match view {
                View::Hidden => None,
                View::Part(screen) => self.value(value, &screen, depth),
                View::Masked(masker) => self.masked_json(value, masker, depth),
                View::Whole => return self.out.extend_from_slice(value),
            };
            self.null_unless(copied);
        };
        members(object, member).ok()?;
        self.out.push(b'}');
        Some(())
    }

    /// A path leads through a list to each of its items.
    fn list(&mut self, list: &[u8], copy: impl Fn(&mut Self, &[u8]) -> Option<()>) -> Option<()> {
        let items: Vec<&RawValue> = serde_json::from_slice(list).ok()?;
        self.out.push(b'[');
        for (index, item) in items.into_iter().enumerate() {
            self.out.extend((index > 0).then_some(b','));
            let copied = copy(self, item.get().as_bytes());
            self.null_unless(copied);
        }
        self.out.push(b']');
        Some(())
    }

    /// A string may hold JSON, as a cell of CSV does, and an app may read it with or without quotes.
    fn string(&mut self, string: &[u8], screen: &Screen, depth: usize) -> Option<()> {
        let text: String = serde_json::from_slice(string).ok()?;
        let start = self.out.len();
        self.value(text.as_bytes(), screen, depth)?;
        let pruned = self.out.split_off(start);
        json::string(&pruned, &mut self.out);
        Some(())
    }
}

fn trim(text: &str) -> &str {
    text.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}')
}

/// The type of a value of which `screen` hides a part.
pub fn pruned_type(of: &ColumnType, screen: &Screen) -> ColumnType {
    const JSON: ColumnType = ColumnType::Kind(ColumnKind::Json);
    match of {
        ColumnType::List(item) => ColumnType::List(pruned_type(item, screen).into()),
        // What is hidden in a map's values depends on their keys.
        ColumnType::Map(entry) if entry[1].kind() == ColumnKind::Json || screen.has_masks() => JSON,
        ColumnType::Struct(fields) => {
            let shown = fields.iter().filter_map(|(name, field)| match screen.view(name) {
                View::Hidden => None,
                View::Whole => Some((name.clone(), field.clone())),
                View::Masked(masker) => Some((name.clone(), masker.masked_type(field))),
                View::Part(screen) => Some((name.clone(), pruned_type(field, &screen))),
            });
            let shown: Vec<_> = shown.collect();
            if shown.is_empty() { JSON } else { ColumnType::Struct(shown) }
        }
        other => other.clone(),
    }
}

/// Whether a value of this type has a field that `screen` hides.
pub fn has_hidden(of: &ColumnType, screen: &Screen) -> bool {
    match of {
        ColumnType::List(item) => has_hidden(item, screen),
        ColumnType::Struct(fields) => fields.iter().any(|(name, field)| match screen.view(name) {
            View::Part(screen) => has_hidden(field, &screen),
            view => matches!(view, View::Hidden),
        }),
        _ => false,
    }
}

#[test]
fn a_hidden_path_goes_however_the_value_is_written() {
    let screen = Screen::hiding("home.phone");
    let pruned = |cell: &str| {
        let mut pruner = Pruner::default();
        pruner.cell(cell.as_bytes(), &screen).map(|()| String::from_utf8(pruner.out).unwrap())
    };
    for (cell, left) in [
        (r#"{"home":{"phone":1,"n":1.50},"phone":2}"#, r#"{"home":{"n":1.50},"phone":2}"#),
        (r#" {"home.phone":1,"Home":{"\u0070hone":1,"phone_2":1}}"#, r#"{"Home":{}}"#),
        (r#"[{"home":[[{"phone":1}],3]},null]"#, r#"[{"home":[[{}],3]},null]"#),
        (r#"{"home":"{\"phone\":1,\"a\":2}"}"#, r#"{"home":"{\"a\":2}"}"#),
        (r#""{\"home.phone\":1}""#, r#""{}""#),
        (r#"{"home":"{'phone': 1}"}"#, r#"{"home":null}"#),
        ("plain", "plain"),
    ] {
        assert_eq!(pruned(cell).as_deref(), Some(left));
    }
    assert_eq!(pruned(r#"{"home":{"phone":1"#), None);
    let deep = format!(r#"{}{{"home.phone":7}}{}"#, "[".repeat(500), "]".repeat(500));
    assert!(!pruned(&deep).unwrap().contains('7'));
}
