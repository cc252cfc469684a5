//! `ipaddress`, for the slowest parts of an `IPv4Address`. The rest is compiled from its Python.

use super::Owner;
use crate::instructions::attributes;
use crate::python::class;
use crate::single::Single;
use crate::values::Value;
use crate::values::constants::named;
use pyo3::prelude::*;
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

/// The private networks, and those within them that are not.
static PRIVATE: Single<[Vec<RangeInclusive<i64>>; 2]> = Single::new([Vec::new(), Vec::new()]);

pub fn install() {
    *PRIVATE.get() = ["_private_networks", "_private_networks_exceptions"]
        .map(|name| networks(name).expect("the library lists them"));
    Owner::class("ipaddress", "_BaseV4").within("_ip_int_from_string", "__func__").add(
        "__func__",
        |[class, text]| {
            class.is_object(class!("ipaddress", "IPv4Address")).then_some(())?;
            Some(Value::int(text.as_text()?.parse::<Ipv4Addr>().ok()?.to_bits().into()))
        },
    );
    Owner::class("ipaddress", "IPv4Address").within("is_private", "fget").add(
        "fget",
        |[address]| {
            let fields = attributes::fields_of(address, class!("ipaddress", "IPv4Address"))?;
            let number = fields.get_name(named!("_ip")).as_small()?;
            let [is_listed, is_excepted] =
                PRIVATE.get().each_ref().map(|all| all.iter().any(|it| it.contains(&number)));
            Some(Value::bool(is_listed && !is_excepted))
        },
    );
}

fn networks(name: &str) -> PyResult<Vec<RangeInclusive<i64>>> {
    let range = |network: Bound<PyAny>| {
        let number = |place: isize| network.get_item(place)?.getattr("_ip")?.extract();
        Ok(number(0)?..=number(-1)?)
    };
    Owner::class("ipaddress", "_IPv4Constants")
        .member(name)
        .try_iter()?
        .map(|it| range(it?))
        .collect()
}
