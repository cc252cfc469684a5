//! Types made of others.

use super::{Data, Emit, emit, take, viewed_as_itself};
use crate::Kind;
use std::cmp::{Ordering, Reverse};

emit!([](), |_unit, _out, _| ());

impl Data for () {
    viewed_as_itself!();
    const KIND: Kind = Kind::Text;
    const VERBATIM: bool = true;

    #[inline(always)]
    fn decode(_: &mut &[u8], _: bool) {}

    fn write_json(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"null");
    }
}

#[inline(always)]
pub(crate) fn encode_option<T: Data>(option: Option<&T>, out: &mut Vec<u8>, last: bool) {
    out.push(option.is_some().into());
    option.into_iter().for_each(|value| value.encode(out, last));
}

emit!([T: Data] Option<T>, |option, out, last| encode_option(option.as_ref(), out, last));

impl<T: Data> Data for Option<T> {
    viewed_as_itself!();
    const KIND: Kind = Kind::Json;

    fn decode(input: &mut &[u8], last: bool) -> Self {
        (take(input, 1)[0] != 0).then(|| T::decode(input, last))
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write_json(out),
            None => ().write_json(out),
        }
    }

    fn render_cell(item: &[u8], out: &mut Vec<u8>) -> bool {
        item[0] != 0 && T::render_cell(&item[1..], out)
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Some(ours), Some(theirs)) => ours.compare(theirs),
            _ => self.is_some().cmp(&other.is_some()),
        }
    }

    fn is_missing(&self) -> bool {
        self.as_ref().is_none_or(T::is_missing)
    }
}

// No delimited encoding is a prefix of another, so inverting the bits inverts the order.
emit!([T: Data] Reverse<T>, |reverse, out, _| {
    let start = out.len();
    reverse.0.encode(out, false);
    out[start..].iter_mut().for_each(|byte| *byte = !*byte);
});

impl<T: Data> Data for Reverse<T> {
    viewed_as_itself!();
    const KIND: Kind = T::KIND;

    fn decode(input: &mut &[u8], _: bool) -> Self {
        let inverted: Vec<u8> = input.iter().map(|byte| !byte).collect();
        let mut rest = &inverted[..];
        let value = T::decode(&mut rest, false);
        take(input, inverted.len() - rest.len());
        Reverse(value)
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        self.0.write_json(out);
    }

    fn render(item: &[u8], out: &mut Vec<u8>) {
        T::render(&unreversed::<T>(item), out);
    }

    fn render_cell(item: &[u8], out: &mut Vec<u8>) -> bool {
        T::render_cell(&unreversed::<T>(item), out)
    }

    fn compare(&self, other: &Self) -> Ordering {
        other.0.compare(&self.0)
    }

    fn is_missing(&self) -> bool {
        self.0.is_missing()
    }
}

fn unreversed<T: Data>(item: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    super::decode::<Reverse<T>>(item).0.encode(&mut plain, true);
    plain
}

macro_rules! tuple {
    ($($T:ident $E:ident $at:tt),*; $Last:ident $LastE:ident $last_at:tt) => {
        impl<$($T, $E: Emit<$T>,)* $Last, $LastE: Emit<$Last>> Emit<($($T,)* $Last)> for ($($E,)* $LastE) {
            #[inline(always)]
            fn encode(&self, out: &mut Vec<u8>, last: bool) {
                $(self.$at.encode(out, false);)*
                self.$last_at.encode(out, last);
            }

            #[inline]
            fn into_owned(self) -> ($($T,)* $Last) {
                ($(self.$at.into_owned(),)* self.$last_at.into_owned())
            }
        }

        impl<$($T: Data + Clone,)* $Last: Data + Clone> Emit<($($T,)* $Last)> for &($($T,)* $Last) {
            #[inline]
            fn encode(&self, out: &mut Vec<u8>, last: bool) {
                Emit::<($($T,)* $Last)>::encode(*self, out, last);
            }

            #[inline]
            fn into_owned(self) -> ($($T,)* $Last) {
                self.clone()
            }
        }

        impl<$($T: Data,)* $Last: Data> Data for ($($T,)* $Last) {
            viewed_as_itself!();
            const KIND: Kind = Kind::Json;

            #[inline(always)]
            fn decode(input: &mut &[u8], last: bool) -> Self {
                ($($T::decode(input, false),)* $Last::decode(input, last))
            }

            fn write_json(&self, out: &mut Vec<u8>) {
                out.push(b'[');
                $(
                    self.$at.write_json(out);
                    out.push(b',');
                )*
                self.$last_at.write_json(out);
                out.push(b']');
            }

            fn compare(&self, other: &Self) -> Ordering {
                Ordering::Equal
                    $(.then_with(|| self.$at.compare(&other.$at)))*
                    .then_with(|| self.$last_at.compare(&other.$last_at))
            }
        }
    };
}

tuple!(A EA 0; B EB 1);
tuple!(A EA 0, B EB 1; C EC 2);
tuple!(A EA 0, B EB 1, C EC 2; D ED 3);
tuple!(A EA 0, B EB 1, C EC 2, D ED 3; E EE 4);
tuple!(A EA 0, B EB 1, C EC 2, D ED 3, E EE 4; F EF 5);
