//! Runs a regular expression as `re` does: by trying each choice in its order, and going back.

use super::program::{Class, Program, Step};
use crate::bytes;
use crate::single::Single;
use std::arch::wasm32::v128_not;

/// In place of where a group begins or ends: it has not matched.
pub const UNMATCHED: usize = usize::MAX;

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

/// Where the character before `place` begins.
#[inline(always)]
fn before(text: &str, place: usize) -> Option<usize> {
    (0..place).rev().find(|&at| text.is_char_boundary(at))
}

/// Takes up to `most` characters of `class` from `place` on. Gives their end, and their number.
#[inline(always)]
fn take(class: &Class, text: &str, place: usize, most: usize) -> (usize, usize) {
    let rest = &text.as_bytes()[place..];
    let others = bytes::window(rest, 0, |lanes| v128_not(class.ascii.has_each(lanes)));
    let count = (others.trailing_zeros() as usize).min(rest.len()).min(most);
    match count < most && rest.get(count).is_some_and(|it| count == 32 || !it.is_ascii()) {
        true => take_more(class, text, place + count, count, most),
        false => (place + count, count),
    }
}

#[inline(never)]
fn take_more(
    class: &Class,
    text: &str,
    mut place: usize,
    mut count: usize,
    most: usize,
) -> (usize, usize) {
    loop {
        let rest = &text.as_bytes()[place..];
        let rest = &rest[..rest.len().min(most - count)];
        let mut others = bytes::places(rest, |lanes| v128_not(class.ascii.has_each(lanes)));
        let plain = others.next().unwrap_or(rest.len());
        (place, count) = (place + plain, count + plain);
        match class.at(text, place).filter(|_| count < most) {
            Some(length) => (place, count) = (place + length, count + 1),
            None => return (place, count),
        }
    }
}

impl Program {
    /// The marks of a match: the start and the end of each group, and then the group that ended last.
    pub fn marks(&self) -> usize {
        2 * self.groups + 1
    }

    /// Whether there is a match from `start` on. One that is empty and at `start` counts if `may_stay`.
    pub fn search(&self, text: &str, start: usize, may_stay: bool, marks: &mut [usize]) -> bool {
        let least_end = start + usize::from(!may_stay);
        if let Step::Start { of_line: false } = self.steps[0] {
            return start == 0 && self.matches(text, 0, least_end, marks);
        }
        let (rest, first) = (&text.as_bytes()[start..], &self.firsts[0]);
        // Otherwise each character beyond ASCII is tried.
        if let Some(&Step::Text { word, length }) =
            self.steps.iter().find(|it| !matches!(it, Step::Mark(_)))
        {
            let is_there =
                |at: &usize| rest.get(*at..at + length).is_some_and(|it| bytes::head(it) == word);
            let mut places = bytes::places(rest, bytes::is(word as u8)).filter(is_there);
            return places.any(|at| self.matches(text, start + at, least_end, marks));
        }
        for at in bytes::places(rest, |lanes| first.may_have_each(lanes)) {
            if self.matches(text, start + at, least_end, marks) {
                return true;
            }
        }
        self.can_be_empty && self.matches(text, text.len(), least_end, marks)
    }

    /// Whether there is one that begins `at` this place, and does not end before `least_end`.
    #[inline(always)]
    pub fn matches(&self, text: &str, at: usize, least_end: usize, marks: &mut [usize]) -> bool {
        // SAFETY: it is a reference. Volatile, lest the loop become a call to the host.
        let clear = |mark: &mut usize| unsafe { (&raw mut *mark).write_volatile(UNMATCHED) };
        marks[2..].iter_mut().for_each(clear);
        let end = self.run(text, 0, at, least_end, marks);
        end.inspect(|&end| (marks[0], marks[1]) = (at, end)).is_some()
    }

    /// Where the steps from `step` on end, if they match at `place`.
    fn run(
        &self,
        text: &str,
        mut step: usize,
        mut place: usize,
        least_end: usize,
        marks: &mut [usize],
    ) -> Option<usize> {
        let (bytes, floor) = (text.as_bytes(), CHOICES.get().len());
        let push = |choice| CHOICES.get().push(choice);
        loop {
            // A repetition mostly has marks around it and text after it, so one round takes them all.
            while let Step::Mark(mark) = self.steps[step] {
                let last = marks.len() - 1;
                if CHOICES.get().len() > floor {
                    push(Choice::Unmark { mark, place: marks[mark] });
                    push(Choice::Unmark { mark: last, place: marks[last] });
                }
                (marks[mark], step) = (place, step + 1);
                marks[last] = if mark % 2 == 1 { mark / 2 } else { marks[last] };
            }
            step += 1;
            let goes_on = match self.steps[step - 1] {
                Step::Repeat { class, least, most, is_lazy: false, may_give_back } => {
                    let (start, (end, count)) = (place, take(class, text, place, most));
                    place = end;
                    if count > least && (may_give_back || end - start > count) {
                        let floor = match end - start > count {
                            true => take_more(class, text, start, 0, least).0,
                            false => start + least,
                        };
                        push(Choice::Fewer { step, place, floor });
                    }
                    count >= least
                }
                Step::Text { word, length } => {
                    let part = bytes.get(place..place + length);
                    place += length;
                    part.is_some_and(|it| bytes::head(it) == word)
                }
                Step::Done if place >= least_end => {
                    CHOICES.get().truncate(floor);
                    return Some(place);
                }
                Step::One(class) => class.at(text, place).inspect(|it| place += it).is_some(),
                Step::Either(first, second) => {
                    step = second;
                    if self.can_go_on(text, first, place) {
                        if self.can_go_on(text, second, place) {
                            push(Choice::At { step, place });
                        }
                        step = first;
                    }
                    true
                }
                Step::Jump(to) => {
                    step = to;
                    true
                }
                Step::Repeat { class, least, most, .. } => {
                    let (end, count) = take(class, text, place, least);
                    place = end;
                    if count == least {
                        push(Choice::More { step, place, left: most - least });
                    }
                    count == least && self.can_go_on(text, step, place)
                }
                Step::Start { of_line } => place == 0 || (of_line && bytes[place - 1] == b'\n'),
                Step::End { of_line, before_last_newline } => match bytes.get(place) {
                    Some(b'\n') => of_line || (before_last_newline && place + 1 == bytes.len()),
                    next => next.is_none(),
                },
                Step::Edge { class, is_wanted } => {
                    let is_in = |place| class.at(text, place).is_some();
                    (before(text, place).is_some_and(is_in) != is_in(place)) == is_wanted
                }
                Step::Look { back, is_wanted, after } => {
                    let start = (0..back).try_fold(place, |at, _| before(text, at));
                    let end = start.and_then(|start| self.run(text, step, start, 0, marks));
                    step = after;
                    end.is_some() == is_wanted
                }
                Step::Done | Step::Mark(_) => false,
            };
            if !goes_on {
                (CHOICES.get().len() > floor).then_some(())?;
                (step, place) = self.go_back(text, floor, marks)?;
            }
        }
    }

    #[inline(always)]
    fn can_go_on(&self, text: &str, step: usize, place: usize) -> bool {
        text.as_bytes().get(place).is_none_or(|&it| !it.is_ascii() || self.firsts[step].has(it))
    }

    /// The step and the place of the latest choice above `floor` that is left.
    #[inline(never)]
    fn go_back(&self, text: &str, floor: usize, marks: &mut [usize]) -> Option<(usize, usize)> {
        while CHOICES.get().len() > floor {
            match CHOICES.get().pop()? {
                Choice::At { step, place } => return Some((step, place)),
                Choice::Unmark { mark, place } => marks[mark] = place,
                Choice::Fewer { step, place, floor } => {
                    let next = &self.firsts[step];
                    let given = &text.as_bytes()[floor..place];
                    if let Some(at) = bytes::find_last(given, |lanes| next.may_have_each(lanes)) {
                        CHOICES.get().push(Choice::Fewer { step, place: floor + at, floor });
                        return Some((step, floor + at));
                    }
                }
                Choice::More { step, mut place, mut left } => {
                    let Step::Repeat { class, .. } = self.steps[step - 1] else { continue };
                    while left > 0
                        && let Some(length) = class.at(text, place)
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
