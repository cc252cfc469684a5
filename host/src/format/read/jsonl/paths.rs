//! Finding the wanted fields in an object, by key or by a path such as `user.geo.city`.

use super::{object, plain};
use crate::job::{Padded, Result};
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

/// The most members of an object that are remembered, and the longest [`Lead`].
const LEADS: usize = 4_096;
const LEAD_BYTES: usize = 256;

pub struct Finder {
    wanted: Wanted,
    /// For each member of the last object, the keys that it was. The next object is likely to have
    /// the same members in the same order.
    guesses: Vec<Range<usize>>,
    /// The same, for the last plain line.
    leads: Vec<Lead>,
    /// Where in the last object the value of each field is.
    pub values: Vec<Option<Range<usize>>>,
    /// Whether the last object had a key beside the wanted and the expected ones.
    pub has_late_key: bool,
}

struct Wanted {
    names: Vec<String>,
    /// In the order of [`rank`].
    keys: Vec<Key>,
    /// Without them, any key is expected.
    expected: Option<HashSet<Vec<u8>>>,
}

/// A key that leads to `field`: its whole name, or that up to a dot.
struct Key {
    field: usize,
    length: usize,
}

/// All that stands before a value, such as `{"id": ` or `,"id":`.
#[derive(Default)]
struct Lead {
    text: Vec<u8>,
    head: u128,
    keys: Range<usize>,
    is_late: bool,
}

impl Finder {
    pub fn new(names: Vec<String>) -> Finder {
        let mut keys = Vec::new();
        for (field, name) in names.iter().enumerate() {
            let lengths = name.match_indices('.').map(|(dot, _)| dot).chain([name.len()]);
            keys.extend(lengths.map(|length| Key { field, length }));
        }
        keys.sort_by_key(|key| rank(&names[key.field].as_bytes()[..key.length]));
        let (values, guesses, leads) = (vec![None; names.len()], Vec::new(), Vec::new());
        Finder {
            wanted: Wanted { names, keys, expected: None },
            guesses,
            leads,
            values,
            has_late_key: false,
        }
    }

    pub fn expecting(mut self, keys: Option<&BTreeSet<String>>) -> Finder {
        self.wanted.expected =
            keys.map(|all| all.iter().map(|key| key.as_bytes().into()).collect());
        self
    }

    pub fn find(&mut self, object: &[u8]) -> Result<()> {
        let Finder { wanted, guesses, values, has_late_key, .. } = self;
        *has_late_key = false;
        values.fill(None);
        let mut member = 0;
        object::members(object, |found, value| {
            if member == guesses.len() {
                guesses.push(0..0);
            }
            let keys = &mut guesses[member];
            if wanted.keys[keys.clone()].first().map(|key| wanted.text(key)) != Some(found) {
                *keys = wanted.keys_named(found);
            }
            member += 1;
            *has_late_key |= Range::is_empty(keys) && wanted.is_late(found);
            wanted.note(keys.clone(), object, place(object, value), values);
        })
    }

    /// As [`find`](Finder::find) for the first of `lines`, which are UTF-8, if that is one object of
    /// [`plain`] JSON. Gives its length.
    #[inline]
    pub fn find_in_plain_line(&mut self, lines: &[u8]) -> Option<usize> {
        let Finder { wanted, leads, values, has_late_key, .. } = self;
        *has_late_key = false;
        values.fill(None);
        let (mut at, mut member) = (0, 0);
        loop {
            if !leads.get(member).is_some_and(|lead| lead.stands_at(lines, at)) {
                let next = plain::spaces(lines, at);
                if let Some(end) = plain::byte(lines, next, b'}').filter(|_| member > 0) {
                    return plain::byte(lines, plain::spaces(lines, end), b'\n');
                }
                if member == leads.len() && member < LEADS {
                    leads.push(Lead { head: u128::MAX, ..Lead::default() });
                }
                let opener = if member == 0 { b'{' } else { b',' };
                leads.get_mut(member)?.learn(&lines[at..], opener, wanted)?;
            }
            let Lead { text, keys, is_late, .. } = &leads[member];
            *has_late_key |= is_late;
            let start = plain::spaces(lines, at + text.len());
            at = plain::value(lines, start)?;
            wanted.note(keys.clone(), lines, start..at, values);
            member += 1;
        }
    }
}

impl Lead {
    #[inline(always)]
    fn stands_at(&self, lines: &[u8], at: usize) -> bool {
        let length = self.text.len();
        Padded::within(lines, at..at + length).head() == self.head
            && (length <= Padded::HEAD || lines[at..].starts_with(&self.text))
    }

    /// Becomes the one that `text` starts with, unless its key has an escape.
    #[inline(never)]
    fn learn(&mut self, text: &[u8], opener: u8, wanted: &Wanted) -> Option<()> {
        let start = plain::spaces(text, plain::byte(text, plain::spaces(text, 0), opener)?);
        let (end, length) = plain::key(text, start)?;
        let key = &text[start + 1..end - 1];
        (length <= LEAD_BYTES && !key.contains(&b'\\')).then(|| {
            text[..length].clone_into(&mut self.text);
            (self.head, self.keys) =
                (Padded::within(text, 0..length).head(), wanted.keys_named(key));
            self.is_late = self.keys.is_empty() && wanted.is_late(key);
        })
    }
}

impl Wanted {
    fn text(&self, key: &Key) -> &[u8] {
        &self.names[key.field].as_bytes()[..key.length]
    }

    fn is_late(&self, key: &[u8]) -> bool {
        self.expected.as_ref().is_some_and(|expected| !expected.contains(key))
    }

    /// An app may ask for one field twice, and for several paths through one key.
    fn keys_named(&self, name: &[u8]) -> Range<usize> {
        let first = self.keys.partition_point(|key| rank(self.text(key)) < rank(name));
        first..first + self.keys[first..].iter().take_while(|key| self.text(key) == name).count()
    }

    /// Notes in `values` the fields that `keys` lead to, from a value in `object`.
    #[inline(always)]
    fn note(
        &self,
        keys: Range<usize>,
        object: &[u8],
        value: Range<usize>,
        values: &mut [Option<Range<usize>>],
    ) {
        for key in &self.keys[keys] {
            let slot = &mut values[key.field];
            match self.names[key.field].as_bytes().get(key.length + 1..) {
                None => *slot = Some(value.clone()),
                Some(path) if slot.is_none() => {
                    *slot = follow(&object[value.clone()], path).map(|inner| place(object, inner));
                }
                Some(_) => {}
            }
        }
    }
}

fn place(object: &[u8], value: &[u8]) -> Range<usize> {
    let start = value.as_ptr().addr() - object.as_ptr().addr();
    start..start + value.len()
}

/// The value at `path` within `value`, which is valid JSON. A key with dots wins over a path.
fn follow<'a>(value: &'a [u8], path: &[u8]) -> Option<&'a [u8]> {
    let (mut pending, mut found) = (vec![(value, path)], None);
    while let Some((value, path)) = pending.pop().filter(|_| found.is_none()) {
        if value.starts_with(b"{") {
            let visit = |key: &[u8], inner| match path.strip_prefix(key) {
                Some([]) => found = Some(inner),
                Some([b'.', rest @ ..]) => pending.push((inner, rest)),
                _ => {}
            };
            object::members(value, visit).ok()?;
        }
    }
    found
}

/// An order of names in which most comparisons need only their lengths.
#[inline]
fn rank(name: &[u8]) -> (usize, &[u8]) {
    (name.len(), name)
}

#[test]
fn a_plain_line_is_read_as_the_parser_reads_it() {
    let lines = [
        r#"{"a":1,"b":"x\"\u00e9\\","a rather long key that is wanted":-0.5e+10,"c":{"d":[1,{}]}}"#,
        r#" { "b" : [ true , false, null, [] ] , "c.d": 12345678901234567890, "a": "é", "a": "" } "#,
        r#"{"a":0,"b":"a string of more than sixteen bytes","a rather long key that is not":1E5}"#,
    ];
    let names = ["a", "b", "c.d", "a", "a rather long key that is wanted"].map(String::from);
    let (mut quick, mut parser) = (Finder::new(names.to_vec()), Finder::new(names.to_vec()));
    let (mut rng, mut plain_lines) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..50_000 {
        let mut line: Vec<char> = lines[rng.usize(..lines.len())].chars().collect();
        for _ in 0..rng.usize(..3) {
            let at = rng.usize(..line.len());
            let other = rng.choice(b"{}[]\",:\\ \t\r\x01\x0c-+.0159eEux").map(|&it| char::from(it));
            line.splice(at..at + rng.usize(..2), other.filter(|_| rng.bool()));
        }
        let line = String::from_iter(line);
        let (padded, mut members) = (format!("{line}\n{:32}", ""), [Vec::new(), Vec::new()]);
        let mut note = |way: usize, key: &[u8], value: &[u8]| {
            members[way].push((key.to_vec(), value.to_vec()));
            Some(())
        };
        if let Some(length) = plain::line(padded.as_bytes(), |key, value| note(0, key, value)) {
            object::members(line.as_bytes(), |key, value| _ = note(1, key, value)).unwrap();
            assert_eq!((length, &members[0]), (line.len() + 1, &members[1]), "{line}");
        } else {
            assert!(!lines.contains(&&*line), "{line}");
        }
        if let Some(length) = quick.find_in_plain_line(padded.as_bytes()) {
            assert!(parser.find(line.as_bytes()).is_ok(), "{line}");
            assert_eq!((length, &quick.values), (line.len() + 1, &parser.values), "{line}");
            plain_lines += 1;
        } else {
            assert!(!lines.contains(&&*line), "{line}");
        }
    }
    assert!(plain_lines > 25_000);
}
