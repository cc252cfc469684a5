//! Whether a name is shown, hidden, masked, or the parent of such a field.
//!
//! A name is a path, cut at its dots, so a key that is literally `user.phone` is treated as the
//! `phone` within `user`. Hiding and masking match more names than any reader takes for the same,
//! and showing matches only the very name.

use crate::format::read::names::{Names, loose};
use crate::job::{Masker, Policy};

/// What is left of the catalog's paths below some field.
#[derive(Clone, Debug, Default)]
pub struct Screen<'a> {
    hidden: Vec<&'a str>,
    masked: Vec<(&'a str, &'a Masker)>,
    /// Absent if all that is not hidden is shown.
    shown: Option<Vec<&'a str>>,
}

#[derive(Clone, Debug)]
pub enum View<'a> {
    Hidden,
    Whole,
    Masked(&'a Masker),
    Part(Screen<'a>),
}

impl<'a> Screen<'a> {
    pub fn of(policy: &'a Policy) -> Self {
        let paths = |list: &'a Vec<String>| list.iter().map(String::as_str).collect();
        let masked = policy.masks.iter().map(|(path, masker)| (path.as_str(), masker)).collect();
        Screen { hidden: paths(&policy.hide), masked, shown: policy.fields.as_ref().map(paths) }
    }

    pub fn hiding(path: &'a str) -> Self {
        Screen { hidden: vec![path], ..Screen::default() }
    }

    pub fn has_masks(&self) -> bool {
        !self.masked.is_empty()
    }

    /// Whether only the fields that it lists are shown.
    pub fn is_closed(&self) -> bool {
        self.shown.is_some()
    }

    /// How the field `name` below this one is seen.
    pub fn view(&self, name: &str) -> View<'a> {
        let (first, rest) = split(name);
        match (self.step(first), rest) {
            (View::Part(screen), Some(rest)) => screen.view(rest),
            // The parts of a masked value would tell more than the whole.
            (View::Masked(_), Some(_)) => View::Hidden,
            (view, _) => view,
        }
    }

    fn step(&self, name: &str) -> View<'a> {
        let mut hidden = Vec::new();
        for (first, rest) in self.hidden.iter().map(|path| split(path)) {
            match rest {
                _ if !hides(first, name) => {}
                Some(rest) => hidden.push(rest),
                None => return View::Hidden,
            }
        }
        // A path that ends here shows all that is below.
        let shown = self.shown.as_ref().and_then(|paths| {
            let own = paths
                .iter()
                .map(|path| split(path))
                .filter(|it| it.0 == name || list_name(it.0) == name);
            own.map(|(_, rest)| rest).collect::<Option<Vec<_>>>()
        });
        let (mut masked, mut own) = (Vec::new(), Vec::new());
        for &(path, masker) in &self.masked {
            match split(path) {
                (first, _) if !hides(first, name) => {}
                (_, Some(rest)) => masked.push((rest, masker)),
                (first, None) => own.push((first, masker)),
            }
        }
        // The mask of `card_2` wins over that of `card`.
        match (shown, own.into_iter().max_by_key(|(first, _)| first.len())) {
            (Some(paths), _) if paths.is_empty() => View::Hidden,
            (None, Some((_, masker))) if hidden.is_empty() && masked.is_empty() => {
                View::Masked(masker)
            }
            // The value's text may be JSON, of which the mask would show what is hidden.
            (_, Some(_)) => View::Hidden,
            (None, None) if hidden.is_empty() && masked.is_empty() => View::Whole,
            (shown, None) => View::Part(Screen { hidden, masked, shown }),
        }
    }
}

/// The name under which the files are asked for the app's field `name`, and how that is seen. An app
/// may spell a listed field loosely, but a file must not match that spelling with another field.
pub fn resolve<'a: 'b, 'b>(policy: &'a Policy, name: &'b str) -> (&'b str, View<'a>) {
    let listed = policy.fields.as_ref().filter(|_| !policy.is_json).and_then(|fields| {
        let is_exact = fields.iter().any(|field| field == name);
        (!is_exact).then(|| Some(fields[Names::new(fields).find(name).ok()??].as_str()))?
    });
    let name = listed.unwrap_or(name);
    (name, Screen::of(policy).view(name))
}

pub fn is_wholly_shown(policy: &Policy, name: &str) -> bool {
    matches!(resolve(policy, name).1, View::Whole)
}

/// `mr describe` writes `items[]` for the items of a list, through which any path leads.
fn list_name(name: &str) -> &str {
    name.trim_end_matches("[]")
}

fn split(path: &str) -> (&str, Option<&str>) {
    path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)))
}

/// `email` hides `Email` and `e-mail`, and `email_2`, which is how a second `email` is named.
fn hides(hidden: &str, name: &str) -> bool {
    let letters = |text: &str| text.replace(' ', "").replace('ς', "σ");
    let (hidden, name) = (letters(&loose(list_name(hidden))), loose(list_name(name)));
    let mut stem = name.as_str();
    while letters(stem) != hidden {
        let (before, last) = stem.rsplit_once(' ').unwrap_or(("", stem));
        if last.is_empty() || !last.bytes().all(|byte| byte.is_ascii_digit()) {
            return false;
        }
        stem = before;
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(policy: &Policy, names: &str) -> String {
        let letter = |name| match resolve(policy, name).1 {
            View::Hidden => 'h',
            View::Whole => 'w',
            View::Masked(_) => 'm',
            View::Part(_) => 'p',
        };
        names.split('|').map(letter).collect()
    }

    #[test]
    fn hiding_covers_every_spelling_and_all_that_is_below() {
        let hide = ["email", "user.phone", "1"].map(String::from).into();
        let policy = Policy { hide, ..Policy::default() };
        assert_eq!(seen(&policy, " E-Mail|email_2|email_2_2|email.host|USER.Phone_3|1"), "hhhhhh");
        assert_eq!(seen(&policy, "user|User_2|user.name|emails|email_sent|phone|12"), "ppwwwww");
    }

    #[test]
    fn a_mask_covers_every_spelling_and_hides_all_that_is_below() {
        let masks = ["email", "items[].card", "user"].map(|it| (it.into(), Masker::Last(4))).into();
        let policy = Policy { masks, hide: vec!["user.pin".into()], ..Policy::default() };
        assert_eq!(seen(&policy, "E-Mail|email_2|email.host|items|items.Card|user|id"), "mmhpmhw");
    }

    #[test]
    fn a_list_of_fields_shows_those_alone() {
        let fields = Some(["id", "user.name"].map(String::from).into());
        let mut policy = Policy { fields, ..Policy::default() };
        assert_eq!(seen(&policy, "id|id_2|user|user.name|user.name.first|user.phone"), "whpwwh");
        assert_eq!(resolve(&policy, "_id").0, "id");
        policy.is_json = true;
        assert_eq!(seen(&policy, "_id"), "h");
    }
}
