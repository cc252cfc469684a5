//! Runs a regular expression as `re` does: by trying each choice in its order, and going back.
//!
//! `mr_component/patterns.py` makes the program from `re`'s own parse, and `re` itself says which
//! characters are in each class. So flags, case and Unicode mean what they mean there.

use crate::python::{self, Object, each};
use crate::single::{Map, Single};
use pyo3::prelude::*;

/// In place of where a group begins or ends: it has not matched.
pub const UNMATCHED: usize = usize::MAX;

/// Each is given as a tuple of its name and its fields.
#[derive(Clone, Copy)]
enum Step {
    /// From `least` to `most` characters of a class.
    Repeat {
        class: usize,
        least: usize,
        most: usize,
        is_lazy: bool,
    },
    One(usize),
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
        class: usize,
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

struct Class {
    ascii: [bool; 128],
    /// It matches a character of the class, and each answer is remembered.
    test: Object<'static>,
    others: Single<Map<char, bool>>,
}

pub struct Program {
    steps: Vec<Step>,
    classes: Vec<Class>,
    /// For each step: the class of the character that must come next, if that is plain.
    needs: Vec<Option<usize>>,
    /// The bytes that a match can begin with.
    first: [bool; 256],
    /// With group 0.
    pub groups: usize,
    pub names: Vec<(String, usize)>,
    pub can_be_empty: bool,
}

/// What is left to try.
#[derive(Clone, Copy)]
enum Choice {
    At {
        step: usize,
        place: usize,
    },
    /// One character less for a repetition, down to `floor`.
    Fewer {
        step: usize,
        place: usize,
        floor: usize,
    },
    /// One more, of the `left` that it may still take.
    More {
        step: usize,
        place: usize,
        left: usize,
    },
    Unmark {
        mark: usize,
        place: usize,
    },
}

static CHOICES: Single<Vec<Choice>> = Single::new(Vec::new());

impl Class {
    /// The length of the character at `place`, if it is of this class.
    #[inline(always)]
    fn at(&self, text: &str, place: usize) -> Option<usize> {
        match *text.as_bytes().get(place)? {
            byte @ ..0x80 => self.ascii[usize::from(byte)].then_some(1),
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

/// Where the character before `place` begins.
#[inline(always)]
fn before(text: &str, place: usize) -> Option<usize> {
    (0..place).rev().find(|&at| text.is_char_boundary(at))
}

impl Program {
    /// From a `Program` of `patterns.py`.
    pub fn new(program: &Object<'static>) -> PyResult<Program> {
        let classes = each(program, "classes", |class| {
            let (members, test): (String, Object) = class.extract()?;
            let mut ascii = [false; 128];
            members.bytes().for_each(|byte| ascii[usize::from(byte)] = true);
            Ok(Class { ascii, test, others: Single::new(Map::default()) })
        })?;
        let steps = each(program, "steps", |step| {
            let field = |place: usize| step.get_item(place)?.extract::<usize>();
            let flag = |place| field(place).map(|it| it != 0);
            Ok(match python::as_str(&step.get_item(0)?).unwrap_or_default() {
                "repeat" => Step::Repeat {
                    class: field(1)?,
                    least: field(2)?,
                    most: field(3)?,
                    is_lazy: flag(4)?,
                },
                "one" => Step::One(field(1)?),
                "either" => Step::Either(field(1)?, field(2)?),
                "jump" => Step::Jump(field(1)?),
                "mark" => Step::Mark(field(1)?),
                "start" => Step::Start { of_line: flag(1)? },
                "end" => Step::End { of_line: flag(1)?, before_last_newline: flag(2)? },
                "edge" => Step::Edge { class: field(1)?, is_wanted: flag(2)? },
                "look" => Step::Look { back: field(1)?, is_wanted: flag(2)?, after: field(3)? },
                _ => Step::Done,
            })
        })?;
        let need =
            |from: usize| match steps[from..].iter().find(|it| !matches!(it, Step::Mark(_)))? {
                Step::One(class) | Step::Repeat { class, least: 1.., .. } => Some(*class),
                _ => None,
            };
        let mut program = Program {
            needs: (0..steps.len()).map(need).collect(),
            steps,
            classes,
            first: [false; 256],
            groups: program.getattr("groups")?.extract()?,
            names: program.getattr("names")?.extract()?,
            can_be_empty: program.getattr("can_be_empty")?.extract()?,
        };
        program.find_first_bytes();
        Ok(program)
    }

    fn find_first_bytes(&mut self) {
        let (mut pending, mut seen) = (vec![0], vec![false; self.steps.len()]);
        // Any but ASCII, unless it is within a character.
        self.first[0xc0..].fill(true);
        while let Some(step) = pending.pop() {
            if std::mem::replace(&mut seen[step], true) {
                continue;
            }
            if let Step::One(class) | Step::Repeat { class, .. } = self.steps[step] {
                self.first
                    .iter_mut()
                    .zip(self.classes[class].ascii)
                    .for_each(|(can, is)| *can |= is);
            }
            match self.steps[step] {
                Step::One(_) | Step::Repeat { least: 1.., .. } => {}
                Step::Either(first, second) => pending.extend([first, second]),
                Step::Jump(to) | Step::Look { after: to, .. } => pending.push(to),
                Step::Done => self.first[..128].fill(true),
                _ => pending.push(step + 1),
            }
        }
    }

    /// The marks of a match: the start and the end of each group, and then the group that ended last.
    pub fn marks(&self) -> usize {
        2 * self.groups + 1
    }

    /// Whether there is a match from `start` on. One that is empty and at `start` counts if `may_stay`.
    pub fn search(&self, text: &str, start: usize, may_stay: bool, marks: &mut [usize]) -> bool {
        let bytes = text.as_bytes();
        let last = if let Step::Start { of_line: false } = self.steps[0] { 0 } else { bytes.len() };
        let mut places = (start..=last)
            .filter(|&at| bytes.get(at).is_none_or(|&it| self.first[usize::from(it)]));
        clear(marks);
        places.any(|at| self.matches_clear(text, at, |end| may_stay || end > start, marks))
    }

    pub fn matches(&self, text: &str, must_end: bool, marks: &mut [usize]) -> bool {
        clear(marks);
        self.matches_clear(text, 0, |end| !must_end || end == text.len(), marks)
    }

    /// A failure leaves `marks` as they were.
    #[inline(always)]
    fn matches_clear(
        &self,
        text: &str,
        at: usize,
        may_end: impl Fn(usize) -> bool,
        marks: &mut [usize],
    ) -> bool {
        let end = self.run(text, 0, at, &may_end, marks);
        end.inspect(|&end| (marks[0], marks[1]) = (at, end)).is_some()
    }

    /// Where the steps from `step` on end, if they match at `place`.
    fn run(
        &self,
        text: &str,
        mut step: usize,
        mut place: usize,
        may_end: &dyn Fn(usize) -> bool,
        marks: &mut [usize],
    ) -> Option<usize> {
        let (bytes, floor) = (text.as_bytes(), CHOICES.get().len());
        let push = |choice| CHOICES.get().push(choice);
        loop {
            step += 1;
            let goes_on = match self.steps[step - 1] {
                Step::One(class) => {
                    self.classes[class].at(text, place).inspect(|it| place += it).is_some()
                }
                Step::Repeat { class, least, most, is_lazy } => {
                    let (class, mut count, mut shortest) = (&self.classes[class], 0, place);
                    while count < if is_lazy { least } else { most }
                        && let Some(length) = class.at(text, place)
                    {
                        (place, count) = (place + length, count + 1);
                        shortest = if count <= least { place } else { shortest };
                    }
                    match count >= least {
                        true if is_lazy => push(Choice::More { step, place, left: most - least }),
                        true if place > shortest => {
                            push(Choice::Fewer { step, place, floor: shortest })
                        }
                        _ => {}
                    }
                    count >= least
                }
                Step::Either(first, second) => {
                    step = second;
                    if self.can_go_on(text, first, place) {
                        push(Choice::At { step, place });
                        step = first;
                    }
                    true
                }
                Step::Jump(to) => {
                    step = to;
                    true
                }
                Step::Mark(mark) => {
                    push(Choice::Unmark {
                        mark,
                        place: std::mem::replace(&mut marks[mark], place),
                    });
                    if mark % 2 == 1 {
                        let last = marks.len() - 1;
                        push(Choice::Unmark {
                            mark: last,
                            place: std::mem::replace(&mut marks[last], mark / 2),
                        });
                    }
                    true
                }
                Step::Start { of_line } => place == 0 || (of_line && bytes[place - 1] == b'\n'),
                Step::End { of_line, before_last_newline } => match bytes.get(place) {
                    Some(b'\n') => of_line || (before_last_newline && place + 1 == bytes.len()),
                    next => next.is_none(),
                },
                Step::Edge { class, is_wanted } => {
                    let is_in = |place| self.classes[class].at(text, place).is_some();
                    (before(text, place).is_some_and(is_in) != is_in(place)) == is_wanted
                }
                Step::Look { back, is_wanted, after } => {
                    let start = (0..back).try_fold(place, |at, _| before(text, at));
                    let is_there = start
                        .and_then(|start| self.run(text, step, start, &|_| true, marks))
                        .is_some();
                    step = after;
                    is_there == is_wanted
                }
                Step::Done if may_end(place) => {
                    CHOICES.get().truncate(floor);
                    return Some(place);
                }
                Step::Done => false,
            };
            if !goes_on {
                (step, place) = self.go_back(text, floor, marks)?;
            }
        }
    }

    #[inline(always)]
    fn can_go_on(&self, text: &str, step: usize, place: usize) -> bool {
        self.needs[step].is_none_or(|class| self.classes[class].at(text, place).is_some())
    }

    /// The step and the place of the latest choice above `floor` that is left.
    #[inline(always)]
    fn go_back(&self, text: &str, floor: usize, marks: &mut [usize]) -> Option<(usize, usize)> {
        while CHOICES.get().len() > floor {
            match CHOICES.get().pop()? {
                Choice::At { step, place } => return Some((step, place)),
                Choice::Unmark { mark, place } => marks[mark] = place,
                Choice::Fewer { step, mut place, floor } => {
                    while place > floor {
                        place = before(text, place)?;
                        if self.can_go_on(text, step, place) {
                            CHOICES.get().push(Choice::Fewer { step, place, floor });
                            return Some((step, place));
                        }
                    }
                }
                Choice::More { step, mut place, mut left } => {
                    let Step::Repeat { class, .. } = self.steps[step - 1] else { continue };
                    while left > 0
                        && let Some(length) = self.classes[class].at(text, place)
                    {
                        (place, left) = (place + length, left - 1);
                        if self.can_go_on(text, step, place) {
                            CHOICES.get().push(Choice::More { step, place, left });
                            return Some((step, place));
                        }
                    }
                }
            }
        }
        None
    }
}

#[inline(always)]
fn clear(marks: &mut [usize]) {
    // SAFETY: it is a reference. Volatile, lest the loop become a call to the host.
    marks.iter_mut().for_each(|mark| unsafe { (&raw mut *mark).write_volatile(UNMATCHED) });
}
