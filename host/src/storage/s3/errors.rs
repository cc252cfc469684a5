//! S3's errors in a user's words, each with advice that fits it.

use crate::job::{ErrorKind, Fault};
use object_store::Error;
use std::iter;

const KEYS: &str = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
const NO_KEYS: &str = "no credentials were found: set AWS_ACCESS_KEY_ID and \
    AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or for a public bucket AWS_SKIP_SIGNATURE=true";
const EXPIRED: &str = "the session token is invalid or has expired: get new credentials";
const DENIED: &str = "these credentials may not do that: check their policy and the bucket's";
const CLOCK: &str = "this machine's clock is wrong";
const REGION: &str = "set AWS_REGION to the bucket's region";
const BUCKET: &str = "check the bucket's name";
const ARCHIVED: &str = "the object is archived: restore it first";
const BUSY: &str = "the server is busy or failing: try again later, with --resume";
const CONDITION: &str = "if the server has no conditional writes, set AWS_CONDITIONAL_PUT=disabled, \
    and never let two jobs write to one prefix";
const CERTIFICATE: &str = "if the server has its own certificate authority, set AWS_CA_BUNDLE";
const UNREACHABLE: &str =
    "check the network and, for another server than Amazon's, AWS_ENDPOINT_URL";

pub fn unreadable(url: &str, error: &Error) -> Fault {
    if let Error::Precondition { .. } = error {
        return crate::storage::changed(url);
    }
    explain(ErrorKind::Input, "read from", url, error)
}

pub fn unwritable(url: &str, error: &Error) -> Fault {
    explain(ErrorKind::Engine, "write to", url, error)
}

/// A fault of the kind `refused` if the server said no, and of the engine if it failed to answer.
fn explain(refused: ErrorKind, doing: &str, url: &str, error: &Error) -> Fault {
    let (cause, answer) = (cause(error), innermost(error));
    // The type that holds the status is private, and a listing's error has no type of its own.
    let status = answer.strip_prefix("Server returned non-2xx status code: ");
    let status = status.and_then(|text| text.get(..3)?.parse::<u16>().ok());
    let asked_for_credentials = error.to_string().contains("/latest/api/token");
    let (kind, help) = match (element(&answer, "Code").unwrap_or_default(), status) {
        _ if asked_for_credentials => (ErrorKind::Engine, Some(NO_KEYS)),
        ("InvalidAccessKeyId" | "SignatureDoesNotMatch", _) => (refused, Some(KEYS)),
        ("ExpiredToken" | "InvalidToken" | "InvalidTokenId", _) => (refused, Some(EXPIRED)),
        ("RequestTimeTooSkewed", _) => (ErrorKind::Engine, Some(CLOCK)),
        ("AuthorizationHeaderMalformed", _) => (refused, Some(REGION)),
        ("NoSuchBucket", _) => (refused, Some(BUCKET)),
        ("InvalidObjectState", _) => (refused, Some(ARCHIVED)),
        (_, Some(501)) => (ErrorKind::Engine, Some(CONDITION)),
        ("SlowDown" | "InternalError", _) | (_, Some(408 | 429 | 500..)) => {
            (ErrorKind::Engine, Some(BUSY))
        }
        (_, Some(401)) => (refused, Some(KEYS)),
        (_, Some(403)) => (refused, Some(DENIED)),
        // The answer to a HEAD has no code.
        ("", Some(400)) | (_, Some(404)) => (refused, None),
        (_, Some(_)) => (ErrorKind::Engine, None),
        _ if cause.contains("certificate") => (ErrorKind::Engine, Some(CERTIFICATE)),
        _ if cause.contains("redirect") => (refused, Some(REGION)),
        _ => (ErrorKind::Engine, Some(UNREACHABLE)),
    };
    let mut fault = Fault::new(kind, format!("cannot {doing} S3: {cause}")).in_file(url);
    fault.help.extend(help.map(String::from));
    let sources = iter::successors(std::error::Error::source(error), |error| error.source());
    sources.filter_map(|source| source.downcast_ref()).fold(fault, Fault::because_of)
}

/// The innermost error, on one line. Of a server's XML, only the `Message` is meant for people.
pub fn cause(error: &dyn std::error::Error) -> String {
    let text = innermost(error);
    let status = text.split('<').next().unwrap_or_default();
    let message = element(&text, "Message").or(element(&text, "Code")).unwrap_or_default();
    let words = format!("{status}{message}").replace(char::is_control, " ");
    words.trim_end_matches([' ', ':']).into()
}

/// The outer errors repeat it, with times that differ at each try.
fn innermost(error: &dyn std::error::Error) -> String {
    let sources = iter::successors(error.source(), |error| error.source());
    sources.last().map_or_else(|| error.to_string(), ToString::to_string)
}

fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    xml.split_once(&format!("<{name}>"))?.1.split('<').next()
}
