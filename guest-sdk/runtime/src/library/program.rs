//! A regular expression as the steps that `matcher.rs` runs.
//!
//! `mr_component/patterns.py` makes them from `re`'s own parse, and `re` itself says which
//! characters are in each class. So flags, case and Unicode mean what they mean there.

use crate::bytes::{self, AsciiSet};
use crate::python::{self, Object, each};
use crate::single::{Map, Single};
use pyo3::prelude::*;

/// The steps that are followed to find the characters that can come next.
const LOOKED_AT: usize = 128;

/// Each is given as a tuple of its name and its fields.
#[derive(Clone, Copy)]
pub enum Step {
    /// From `least` to `most` characters of a class.
    Repeat {
        class: &'static Class,
        least: usize,
        most: usize,
        is_lazy: bool,
        /// Whether what follows can begin with one of its characters of ASCII.
        may_give_back: bool,
    },
    One(&'static Class),
    /// Whole characters in up to eight bytes, as [`bytes::head`] has them.
    Text {
        word: u64,
        length: usize,
    },
    /// Goes on at the first place, and if that fails, at the second.
    Either(usize, usize),
    Jump(usize),
    /// Notes the place for a group's start or end.
    Mark(usize),
    /// At the start or the end of the text, or also of a line.
    Start {
        of_line: bool,
    },
    End {
        of_line: bool,
        before_last_newline: bool,
    },
    /// Between a character of the class and any other, or else not there.
    Edge {
        class: &'static Class,
        is_wanted: bool,
    },
    /// The steps that follow, up to `after`, match or do not from `back` characters before here.
    Look {
        back: usize,
        is_wanted: bool,
        after: usize,
    },
    Done,
}

pub struct Class {
    pub ascii: AsciiSet,
    /// It matches a character of the class, and each answer is remembered.
    test: Object<'static>,
    others: Single<Map<char, bool>>,
}

pub struct Program {
    pub steps: Vec<Step>,
    /// For each step: at least those characters of ASCII before which it can succeed.
    pub firsts: Vec<AsciiSet>,
    /// With group 0.
    pub groups: usize,
    pub names: Vec<(String, usize)>,
    pub can_be_empty: bool,
}

impl Class {
    /// The length of the character at `place`, if it is of this class.
    #[inline(always)]
    pub fn at(&self, text: &str, place: usize) -> Option<usize> {
        match *text.as_bytes().get(place)? {
            byte @ ..0x80 => self.ascii.has(byte).then_some(1),
            _ => self.wide_at(text, place),
        }
    }

    #[inline(never)]
    fn wide_at(&self, text: &str, place: usize) -> Option<usize> {
        let character = text[place..].chars().next()?;
        let ask = || self.test.call1((character,)).is_ok_and(|found| !found.is_none());
        self.others.get().entry(character).or_insert_with(ask).then(|| character.len_utf8())
    }
}

impl Program {
    /// From a `Program` of `patterns.py`. It is never freed.
    pub fn new(program: &Object<'static>) -> PyResult<&'static Program> {
        let classes = each(program, "classes", |class| {
            let (members, test): (String, Object) = class.extract()?;
            let ascii = AsciiSet::of(members.bytes());
            Ok(Class { ascii, test, others: Single::new(Map::default()) })
        })?;
        let classes = &*classes.leak();
        let mut steps = each(program, "steps", |step| Step::new(&step, classes))?;
        let firsts = Vec::from_iter((0..steps.len()).map(|step| first_of(&steps, step)));
        for (step, next) in steps.iter_mut().zip(&firsts[1..]) {
            if let Step::Repeat { class, may_give_back, .. } = step {
                *may_give_back = class.ascii.overlaps(*next);
            }
        }
        Ok(Box::leak(Box::new(Program {
            steps,
            firsts,
            groups: program.getattr("groups")?.extract()?,
            names: program.getattr("names")?.extract()?,
            can_be_empty: program.getattr("can_be_empty")?.extract()?,
        })))
    }
}

impl Step {
    fn new(step: &Object, classes: &'static [Class]) -> PyResult<Step> {
        let field = |place: usize| step.get_item(place)?.extract::<usize>();
        let flag = |place| field(place).map(|it| it != 0);
        let class = || field(1).map(|it| &classes[it]);
        Ok(match python::as_str(&step.get_item(0)?).unwrap_or_default() {
            "repeat" => Step::Repeat {
                class: class()?,
                least: field(2)?,
                most: field(3)?,
                is_lazy: flag(4)?,
                may_give_back: true,
            },
            "one" => Step::One(class()?),
            "text" => {
                let text: String = step.get_item(1)?.extract()?;
                Step::Text { word: bytes::head(text.as_bytes()), length: text.len() }
            }
            "either" => Step::Either(field(1)?, field(2)?),
            "jump" => Step::Jump(field(1)?),
            "mark" => Step::Mark(field(1)?),
            "start" => Step::Start { of_line: flag(1)? },
            "end" => Step::End { of_line: flag(1)?, before_last_newline: flag(2)? },
            "edge" => Step::Edge { class: class()?, is_wanted: flag(2)? },
            "look" => Step::Look { back: field(1)?, is_wanted: flag(2)?, after: field(3)? },
            _ => Step::Done,
        })
    }
}

fn first_of(steps: &[Step], start: usize) -> AsciiSet {
    let (mut first, mut pending) = (AsciiSet::of([]), vec![start]);
    for _ in 0..LOOKED_AT {
        let Some(step) = pending.pop() else { return first };
        match steps[step] {
            Step::One(class) => first.add(class.ascii),
            Step::Repeat { class, least, .. } => {
                first.add(class.ascii);
                pending.extend((least == 0).then_some(step + 1));
            }
            Step::Text { word, .. } => first.add(AsciiSet::of([word as u8])),
            Step::End { .. } => first.add(AsciiSet::of([b'\n'])),
            Step::Either(one, other) => pending.extend([one, other]),
            Step::Jump(to) | Step::Look { after: to, .. } => pending.push(to),
            Step::Mark(_) | Step::Start { .. } | Step::Edge { .. } => pending.push(step + 1),
            Step::Done => break,
        }
    }
    AsciiSet::ALL
}
