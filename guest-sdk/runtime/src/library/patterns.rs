//! `re`: its functions, and the methods of patterns and matches.

use super::matcher::UNMATCHED;
use super::program::Program;
use super::{Owner, exactly, int_or, padded};
use crate::bytes;
use crate::instructions::calls;
use crate::instructions::iterators::{self, OTHER, PLACE, SOURCE, Which};
use crate::python::{Object, class};
use crate::single::{QuickMap, Single, key_of};
use crate::values::collector::Mark;
use crate::values::text::{self, Writer};
use crate::values::{Dict, DictClass, Kind, List, Raise, Value, constants, heap};
use pyo3::prelude::*;
use smallvec::{SmallVec, smallvec};

/// Making a program takes as long as hundreds of matches, so it waits for a pattern's tenth use.
const USES: usize = 10;
/// The patterns that are remembered. A script that makes one for each record leaves the rest to `re`.
const PATTERNS: usize = 512;
/// In longer text that is not ASCII, finding where a match is would take too long.
const WIDE_BYTES: usize = 4096;

/// The slots of a match.
const PATTERN: usize = 0;
const TEXT: usize = 1;
const MARKS: usize = 2;
const PROGRAM: usize = 3;
const HOW: usize = 4;
/// The method that gives the same match again. The last is asked at the match's start.
const METHODS: [&str; 4] = ["match", "fullmatch", "search", "match"];
const AT_START: usize = 3;

#[derive(Clone, Copy)]
enum Known {
    Used(usize),
    Made(Option<&'static Program>),
}

/// By the address of each pattern, which is kept.
static PROGRAMS: Single<QuickMap<Known>> = QuickMap::new();
/// By a hash of the text and the flags that each was given with. Those come before it.
static BY_TEXT: Single<QuickMap<&'static (String, i64, Value)>> = QuickMap::new();

#[derive(Clone, Copy)]
struct Pattern {
    value: Value,
    program: &'static Program,
}

pub fn install() {
    let (module, pattern) = (Owner::module("re"), Owner::class("re", "Pattern"));
    macro_rules! of_text {
        ($($name:literal => $method:expr,)+) => {$(
            pattern.add($name, |[own, text]| $method(Pattern::of(own)?, text));
            module.add_named($name, ["flags"], |[own, text, flags]| $method(Pattern::given(own, flags)?, text));
        )+};
    }
    of_text! {
        "match" => |it: Pattern, text| it.first(text, 0),
        "fullmatch" => |it: Pattern, text| it.first(text, 1),
        "search" => |it: Pattern, text| it.first(text, 2),
        "findall" => Pattern::find_all,
        "finditer" => Pattern::matches,
    }
    for owner in [&pattern, &module] {
        owner.add_with_options("split", ["maxsplit"], |it, named| {
            let [own, text] = exactly(it)?;
            Pattern::given(own, Value::UNSET)?.split(text, named[0])
        });
    }
    pattern.add_named("sub", ["count"], |[own, new, text, count]| {
        Pattern::of(own)?.replace(new, text, count)
    });
    module.add_with_options("sub", ["count", "flags"], |it, named| {
        let [own, new, text] = exactly(it)?;
        Pattern::given(own, named[1])?.replace(new, text, named[0])
    });
    module.add_named("compile", ["flags"], |[text, flags]| compiled(text, flags));
    install_matches();
}

/// As `re.compile`.
fn compiled(text: Value, flags: Value) -> Option<Value> {
    let of_enum = |flags: &Object| {
        flags.is_instance(class!("re", "RegexFlag")).ok()?.then(|| flags.extract().ok())?
    };
    let (source, flags) =
        (text.as_text()?, int_or(flags, 0).or_else(|| of_enum(&*flags.as_foreign()?))?);
    let hash = bytes::hash(source.as_bytes()).wrapping_add(2 * flags as u64) | 1;
    if let Some((own, own_flags, pattern)) = BY_TEXT.get().get(hash) {
        let is_it = bytes::same(own.as_bytes(), source.as_bytes()) && *own_flags == flags;
        return is_it.then_some(*pattern);
    }
    (BY_TEXT.get().len() < PATTERNS).then_some(())?;
    let pattern = constants::of(&class!("re", "compile").call1((source, flags)).ok()?);
    BY_TEXT.get().set(hash, Some(Box::leak(Box::new((source.into(), flags, pattern)))));
    Some(pattern)
}

impl Pattern {
    #[inline(always)]
    fn of(value: Value) -> Option<Pattern> {
        match PROGRAMS.get().get(key_of(value.as_foreign()?.as_ptr())) {
            Some(Known::Made(program)) => program.map(|program| Pattern { value, program }),
            _ => Pattern::learn(value),
        }
    }

    #[cold]
    fn learn(value: Value) -> Option<Pattern> {
        let object = value.object().filter(|it| it.is_exact_instance(class!("re", "Pattern")))?;
        let known = match PROGRAMS.get().get(key_of(object.as_ptr())) {
            Some(Known::Used(uses @ ..USES)) => Known::Used(uses + 1),
            Some(_) => {
                let program = class!("mr_component.patterns", "program_of").call1((&object,));
                let program = program.ok().filter(|it| !it.is_none());
                Known::Made(program.and_then(|it| Program::new(&it).ok()))
            }
            None if PROGRAMS.get().len() < PATTERNS => {
                constants::of(&object);
                Known::Used(1)
            }
            None => return None,
        };
        PROGRAMS.get().set(key_of(object.as_ptr()), Some(known));
        None
    }

    /// As the module's functions take it.
    fn given(pattern: Value, flags: Value) -> Option<Pattern> {
        let is_source = pattern.is_text() || flags != Value::UNSET;
        Pattern::of(if is_source { compiled(pattern, flags)? } else { pattern })
    }

    fn marks(self) -> SmallVec<[usize; 32]> {
        smallvec![UNMATCHED; self.program.marks()]
    }

    /// A match, whose marks are still to be set.
    #[inline(always)]
    fn new_match(self, text: Value, how: usize) -> Match {
        let marks =
            heap::allocate(Kind::Block, heap::BYTES, size_of::<usize>() * self.program.marks());
        let found =
            heap::with_slots(Kind::Match, &[self.value, text, marks, Value::UNSET, Value::UNSET]);
        found.set_number(PROGRAM, (&raw const *self.program).addr());
        found.set_number(HOW, how);
        Match(found)
    }

    /// By one of the `METHODS`.
    fn first(self, subject: Value, how: usize) -> Option<Value> {
        let (text, found) = (subject.as_text()?, self.new_match(subject, how));
        let is_found = match how {
            2 => self.program.search(text, 0, true, found.marks()),
            _ => {
                self.program.matches(text, 0, if how == 1 { text.len() } else { 0 }, found.marks())
            }
        };
        Some(if is_found { found.0 } else { Value::NONE })
    }

    /// Calls `take` with the marks of each match, until it gives false.
    #[inline(always)]
    fn each(self, text: &str, mut take: impl FnMut(&[usize]) -> Option<bool>) -> Option<()> {
        let (mut marks, mut start, mut may_stay) = (self.marks(), 0, true);
        while self.program.search(text, start, may_stay, &mut marks) && take(&marks)? {
            (start, may_stay) = (marks[1], marks[0] != marks[1]);
        }
        Some(())
    }

    fn find_all(self, subject: Value) -> Option<Value> {
        let (text, found, groups) = (subject.as_text()?, List::empty(), self.program.groups);
        self.each(text, |marks| {
            let group = |number| subject.part(part(text, marks, number).unwrap_or(""));
            found.push(match groups {
                ..=2 => group(groups - 1),
                _ => tuple_of(1..groups, group),
            });
            Some(true)
        })?;
        Some(found.0)
    }

    fn matches(self, subject: Value) -> Option<Value> {
        let is_quick = subject.is_ascii() || subject.as_text()?.len() <= WIDE_BYTES;
        (is_quick && !self.program.can_be_empty)
            .then(|| iterators::new(Which::Matches, subject, 0, self.value))
    }

    fn split(self, subject: Value, most: Value) -> Option<Value> {
        let mut left = usize::try_from(int_or(most, 0)?).ok()?.wrapping_sub(1);
        let (text, parts, mut start) = (subject.as_text()?, List::empty(), 0);
        self.each(text, |marks| {
            parts.push(subject.part(&text[start..marks[0]]));
            for number in 1..self.program.groups {
                parts.push(part(text, marks, number).map_or(Value::NONE, |it| subject.part(it)));
            }
            start = marks[1];
            Some(left.checked_sub(1).inspect(|&fewer| left = fewer).is_some())
        })?;
        parts.push(subject.part(&text[start..]));
        Some(parts.0)
    }

    fn replace(self, new: Value, subject: Value, count: Value) -> Option<Value> {
        let (text, mut start) = (subject.as_text()?, 0);
        let mut left = usize::try_from(int_or(count, 0)?).ok()?.wrapping_sub(1);
        let template = new.as_text();
        match template {
            Some(template) if text::cut(template, b'\\').is_none() => {}
            Some(template) => self.expand(&mut Writer::spare(), template, "", &self.marks())?,
            None => (new.is(Kind::Closure) || is_function(new))
                .then(|| self.matches(subject))?
                .map(drop)?,
        }
        // A function may give what is no text, and then CPython joins the pieces.
        let (mut out, mut pieces) = (Writer::spare(), None::<List>);
        let mut mark = Mark::now();
        self.each(text, |marks| {
            out.push(&text[std::mem::replace(&mut start, marks[1])..marks[0]]);
            match template {
                Some(template) => self.expand(&mut out, template, text, marks)?,
                None => {
                    let found = self.new_match(subject, AT_START);
                    found.marks().copy_from_slice(marks);
                    match calls::call(new, &[found.0])? {
                        piece if piece.is_text() => out.push(piece.as_text()?),
                        Value::NONE => {}
                        piece => {
                            let before =
                                text::new(std::mem::replace(&mut out, Writer::spare()).since(0));
                            pieces.get_or_insert_with(List::empty).extend(&[before, piece]);
                        }
                    }
                    if pieces.is_none() {
                        mark.collect_if_due(&mut []);
                    }
                }
            }
            Some(left.checked_sub(1).inspect(|&fewer| left = fewer).is_some())
        })?;
        if start == 0 && out.length() == 0 && pieces.is_none() {
            return Some(subject);
        }
        out.push(&text[start..]);
        let rest = text::new(out.since(0));
        let Some(pieces) = pieces else { return Some(rest) };
        pieces.push(rest);
        calls::method_in_python("join", &[text::new(""), pieces.0])
    }

    /// For a `template` whose only escapes are groups of one digit.
    #[inline(always)]
    fn expand(
        self,
        out: &mut Writer,
        mut template: &str,
        text: &'static str,
        marks: &[usize],
    ) -> Option<()> {
        while let Some(at) = bytes::find_byte(template.as_bytes(), b'\\') {
            let digit =
                |place: usize| char::from(*template.as_bytes().get(at + place)?).to_digit(10);
            let number = digit(1).filter(|&it| {
                (1..self.program.groups as u32).contains(&it) && digit(2).is_none()
            })?;
            out.push(&template[..at]);
            out.push(part(text, marks, number as usize).unwrap_or(""));
            template = &template[at + 2..];
        }
        Some(out.push(template))
    }
}

fn is_function(value: Value) -> bool {
    value.as_foreign().is_some_and(|it| crate::instructions::units::as_function(&it).is_some())
}

#[inline(always)]
fn part(text: &'static str, marks: &[usize], group: usize) -> Option<&'static str> {
    text.get(marks[2 * group]..marks[2 * group + 1])
}

fn tuple_of(groups: std::ops::Range<usize>, value: impl Fn(usize) -> Value) -> Value {
    let tuple = heap::block(Kind::Tuple, &[], groups.len());
    groups.enumerate().for_each(|(place, number)| tuple.set_slot(place, value(number)));
    tuple
}

#[derive(Clone, Copy)]
struct Match(Value);

impl Match {
    fn of(value: Value) -> Option<Match> {
        value.is(Kind::Match).then_some(Match(value))
    }

    #[inline(always)]
    fn program(self) -> &'static Program {
        // SAFETY: `new_match` stored its address, and it is never freed.
        unsafe { &*(self.0.number(PROGRAM) as *const Program) }
    }

    #[inline(always)]
    fn marks(self) -> &'static mut [usize] {
        // SAFETY: `new_match` made room for them.
        unsafe {
            std::slice::from_raw_parts_mut(self.0.slot(MARKS).content(), self.program().marks())
        }
    }

    /// Of a group that is given by its number or its name, or not at all.
    #[inline(always)]
    fn number(self, group: Value) -> Option<usize> {
        let Program { groups, names, .. } = self.program();
        match group.as_text() {
            Some(name) => {
                names.iter().find(|it| bytes::same(it.0.as_bytes(), name.as_bytes())).map(|it| it.1)
            }
            None => usize::try_from(int_or(group, 0)?).ok().filter(|it| it < groups),
        }
    }

    #[inline(always)]
    fn group(self, number: usize) -> Value {
        let subject = self.0.slot(TEXT);
        let found = subject.as_text().and_then(|text| part(text, self.marks(), number));
        found.map_or(Value::NONE, |it| subject.part(it))
    }

    /// A mark, in characters.
    fn place(self, mark: usize) -> Option<Value> {
        let subject = self.0.slot(TEXT);
        Some(match self.marks()[mark] {
            UNMATCHED => Value::int(-1),
            place if subject.is_ascii() => Value::count(place),
            place => Value::count(subject.as_text()?[..place].chars().count()),
        })
    }
}

fn install_matches() {
    fn edges(arguments: &[Value]) -> Option<[Value; 2]> {
        let [found, group] = padded(arguments, 1)?;
        let (found, number) = Match::of(found).and_then(|it| Some((it, it.number(group)?)))?;
        Some([found.place(2 * number)?, found.place(2 * number + 1)?])
    }
    let class = Owner::class("re", "Match");
    class.add_any("group", |it| match *it {
        [found] => group(found, Value::UNSET),
        [found, one] => group(found, one),
        _ => {
            let all = it.get(1..)?.iter().map(|&one| group(it[0], one));
            all.collect::<Option<SmallVec<[_; 8]>>>()
                .filter(|all| !all.is_empty())
                .map(|all| Value::tuple(&all))
        }
    });
    class.add("groups", |[it]| {
        let found = Match::of(it)?;
        Some(tuple_of(1..found.program().groups, |number| found.group(number)))
    });
    class.add("groupdict", |[it]| {
        let found = Match::of(it)?;
        let (names, dict) =
            (&found.program().names, Dict::new(DictClass::Plain, found.program().names.len()));
        names
            .iter()
            .for_each(|(name, number)| dict.push(text::lasting(name, false), found.group(*number)));
        Some(dict.0)
    });
    class.add_any("start", |it| edges(it).map(|it| it[0]));
    class.add_any("end", |it| edges(it).map(|it| it[1]));
    class.add_any("span", |it| edges(it).map(|it| Value::tuple(&it)));
}

pub fn group(found: Value, group: Value) -> Option<Value> {
    Match::of(found).and_then(|found| Some(found.group(found.number(group)?)))
}

/// The attribute `lastgroup`, if `found` is a match.
pub extern "C" fn last_group(found: Value) -> Option<Value> {
    let found = Match::of(found)?;
    let named = found.program().names.iter().find(|it| Some(&it.1) == found.marks().last());
    Some(named.map_or(Value::NONE, |it| text::lasting(&it.0, false)))
}

/// CPython finds it again.
pub fn match_object(found: Value) -> Option<Object<'static>> {
    let (how, start) = (found.number(HOW), Match(found).place(0)?);
    let arguments = [found.slot(PATTERN), found.slot(TEXT), start];
    let object =
        calls::method_in_python(METHODS[how], &arguments[..if how == AT_START { 3 } else { 2 }])?
            .object()?;
    if object.is_exact_instance(class!("re", "Match")) {
        // SAFETY: this is `pos`, where the search began.
        unsafe { crate::layout::set_word(&object, 4, 0) };
    }
    Some(object)
}

/// For the iterator of `finditer`.
pub fn next_match(iterator: Value) -> Option<Value> {
    let (subject, pattern) = (iterator.slot(SOURCE), Pattern::of(iterator.slot(OTHER))?);
    let (text, found) = (subject.as_text()?, pattern.new_match(subject, AT_START));
    let is_found = pattern.program.search(text, iterator.number(PLACE), true, found.marks());
    iterator.set_number(PLACE, if is_found { found.marks()[1] } else { text.len() });
    Some(if is_found { found.0 } else { Value::UNSET })
}

pub fn matches_object(iterator: Value) -> Option<Object<'static>> {
    let (subject, pattern) = (iterator.slot(SOURCE), iterator.slot(OTHER).object()?);
    let (mut taken, end) = (0, iterator.number(PLACE));
    Pattern::of(iterator.slot(OTHER))?.each(subject.as_text()?, |marks| {
        taken += usize::from(marks[1] <= end);
        Some(marks[1] < end)
    })?;
    let mut all = pattern
        .call_method1("finditer", (subject.object()?,))
        .and_then(|it| it.try_iter())
        .or_raise()?;
    all.by_ref().take(taken).for_each(drop);
    Some(all.into_any())
}
