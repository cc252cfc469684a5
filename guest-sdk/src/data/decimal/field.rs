//! A decimal as a field of a struct: a JSON number with all its digits.

use super::Decimal;
use serde::de::{self, Deserializer, Visitor};
use serde::ser::{self, Serializer};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::fmt;

impl Decimal {
    /// The name by which a row's reader knows the type.
    pub(crate) const SERDE_NAME: &str = "mr_guest::Decimal";
}

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if !to.is_human_readable() {
            // In `Serde`, this sorts by value.
            return (self.floor_and_fraction(), self.scale()).serialize(to);
        }
        RawValue::from_string(self.to_string()).map_err(ser::Error::custom)?.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Decimal, D::Error> {
        if from.is_human_readable() {
            return from.deserialize_newtype_struct(Decimal::SERDE_NAME, Digits);
        }
        let ((floor, fraction), scale) = Deserialize::deserialize(from)?;
        Decimal::from_floor_and_fraction(floor, fraction, scale)
            .ok_or_else(|| de::Error::custom("a decimal has more than 38 digits"))
    }
}

struct Digits;

impl<'de> Visitor<'de> for Digits {
    type Value = Decimal;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a decimal number")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Decimal, E> {
        Decimal::parse(text, None).map_err(|error| E::custom(error.message()))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Decimal, D::Error> {
        // Those attributes make serde read a number as a float first.
        let lost =
            |_| de::Error::custom("a `Decimal` cannot be under `flatten`, `tag` or `untagged`");
        self.visit_str(Box::<RawValue>::deserialize(from).map_err(lost)?.get().trim_matches('"'))
    }
}
