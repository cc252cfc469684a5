//! `_urlsplit` of `urllib.parse`, for an address of visible ASCII with no brackets in its host.

use crate::python::{self, Object};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyTuple};

/// Gives the scheme, host, path, query and fragment. A part that is absent is `None`.
pub fn split<'py>(arguments: &[Object<'py>]) -> Option<Object<'py>> {
    let [url, default_scheme, allows_fragments] = arguments else { return None };
    let (py, url) = (url.py(), python::as_str(url)?);
    let is_plain = url.bytes().all(|byte| byte.is_ascii_graphic())
        && (default_scheme.is_none() || python::as_str(default_scheme) == Some(""))
        && allows_fragments.is(PyBool::new(py, true));
    if !is_plain {
        return None;
    }
    let (scheme, rest) = match url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)) {
        Some((scheme, rest)) => (python::string(py, &scheme.to_ascii_lowercase()), rest),
        None => (default_scheme.clone(), url),
    };
    let (rest, fragment) = cut(rest, '#');
    let (rest, query) = cut(rest, '?');
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => {
            let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            (Some(host), path)
        }
        None => (None, rest),
    };
    if host.is_some_and(|host| host.contains(['[', ']'])) {
        return None;
    }
    let [host, path, query, fragment] = [host, Some(path), query, fragment]
        .map(|part| part.map_or_else(|| python::none(py), |part| python::string(py, part)));
    PyTuple::new(py, [scheme, host, path, query, fragment]).ok().map(Bound::into_any)
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

fn cut(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
}
