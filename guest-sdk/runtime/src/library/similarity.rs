//! `difflib`'s measure of how alike two sequences are, where nothing is junk.

use super::{Owner, int_or};
use crate::instructions::{attributes, iterators};
use crate::python::class;
use crate::values::constants::named;
use crate::values::{Dict, DictClass, Kind, List, Value, class_of, equal};
use smallvec::{SmallVec, smallvec};

/// From this length on, `difflib` leaves the commonest items out of its index.
const LONG: usize = 200;

type Few<T> = SmallVec<[T; 32]>;

pub fn install() {
    Owner::module("difflib").add_named("get_close_matches", ["n", "cutoff"], close_matches);
    Owner::class("difflib", "SequenceMatcher").add("ratio", |[matcher]| {
        let fields = attributes::fields_of(matcher, class!("difflib", "SequenceMatcher"))?;
        let is_plain = fields.get_name(named!("bjunk")).as_set()?.keys().is_empty()
            && fields.get_name(named!("matching_blocks")) == Value::NONE
            && fields.get_name(named!("ratio")) == Value::UNSET;
        let index = fields.get_name(named!("b2j")).as_dict().filter(|_| is_plain)?;
        let [a, b] = [named!("a"), named!("b")].map(|name| items(fields.get_name(name)));
        ratio(&a?, &b?, index, 0.0).map(Value::float)
    });
}

fn items(sequence: Value) -> Option<Few<Value>> {
    match sequence.as_text() {
        Some(text) => Some(text.chars().map(Value::char).collect()),
        None => sequence.as_items().filter(|_| !sequence.is(Kind::NamedTuple)).map(Few::from_slice),
    }
}

fn close_matches([word, candidates, count, cutoff]: [Value; 4]) -> Option<Value> {
    let count = int_or(count, 3).filter(|&it| it > 0)?;
    let cutoff = cutoff.given().map_or(Some(0.6), Value::as_real)?;
    let is_iterator = (Kind::Generator..=Kind::Iterator).contains(&candidates.kind())
        || candidates.as_foreign().is_some_and(|it| class_of(&it).tp_iternext.is_some());
    let is_plain = word.is_text() && iterators::is_plainly_iterable(candidates) && !is_iterator;
    let word =
        items(word).filter(|it| is_plain && it.len() < LONG && (0.0..=1.0).contains(&cutoff))?;
    let (candidates, index) = (iterators::items_of(candidates)?, Dict::new(DictClass::Plain, 0));
    for (place, &character) in word.iter().enumerate() {
        let entry = index.entry(character)?;
        *entry = entry.given().unwrap_or_else(|| List::empty().0);
        List(*entry).push(Value::count(place));
    }
    let mut close = Vec::new();
    for &candidate in candidates {
        let (text, score) =
            (candidate.as_text()?, ratio(&items(candidate)?, &word, index, cutoff)?);
        close.extend((score >= cutoff).then_some((score, text, candidate)));
    }
    close.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(a.1)));
    close.truncate(usize::try_from(count).unwrap_or(usize::MAX));
    Some(List::of(&Few::from_iter(close.iter().map(|it| it.2))).0)
}

/// `index` has the places in `b` of each item. With a `cutoff` it must have every item, and a result
/// below that may be too high.
fn ratio(a: &[Value], b: &[Value], index: Dict, cutoff: f64) -> Option<f64> {
    let share = |matched: usize| match a.len() + b.len() {
        0 => 1.0,
        length => 2.0 * matched as f64 / length as f64,
    };
    let mut places = Few::<&[Value]>::new();
    for &item in a {
        places.push(index.get(item)?.given().map_or(Some(&[][..]), Value::as_items)?);
    }
    let at_most = share(places.iter().filter(|it| !it.is_empty()).count().min(b.len()));
    if at_most < cutoff {
        return Some(at_most);
    }
    // By a row's parity and a place in `b`: the row that set it, and the length of the run that ends before it.
    let mut runs: Few<[(u64, usize); 2]> = smallvec![[(0, 0); 2]; b.len() + 1];
    let (mut row, mut matched) = (0, 0);
    let mut pending: Few<_> = smallvec![(0..a.len(), 0..b.len())];
    while let Some((in_a, in_b)) = pending.pop() {
        let (mut i, mut j, mut size) = (in_a.start, in_b.start, 0);
        row += 1;
        for at in in_a.clone() {
            row += 1;
            for place in places[at] {
                let place = usize::try_from(place.as_small()?).ok()?;
                if in_b.contains(&place) {
                    let (set_by, before) = runs[place][((row - 1) % 2) as usize];
                    let length = if set_by == row - 1 { before + 1 } else { 1 };
                    runs[place + 1][(row % 2) as usize] = (row, length);
                    if length > size {
                        (i, j, size) = (at + 1 - length, place + 1 - length, length);
                    }
                }
            }
        }
        // The longest run grows over the items that the index leaves out.
        while i > in_a.start && j > in_b.start && equal(a[i - 1], b[j - 1])? {
            (i, j, size) = (i - 1, j - 1, size + 1);
        }
        while i + size < in_a.end && j + size < in_b.end && equal(a[i + size], b[j + size])? {
            size += 1;
        }
        matched += size;
        let sides = [(in_a.start..i, in_b.start..j), (i + size..in_a.end, j + size..in_b.end)];
        pending.extend(
            sides.into_iter().filter(|it| size > 0 && !it.0.is_empty() && !it.1.is_empty()),
        );
    }
    Some(share(matched))
}
