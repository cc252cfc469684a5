//! A data set's masks, from their text to what a task applies.

use crate::job::limits::MASK_KEY_BYTES;
use crate::job::{DataSet, Fault, Mask, Masker, Result};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;

/// Changing it would change every hash that users have stored.
const KEY_CONTEXT: &str = "mr mask key";

pub fn parse_mask(text: &str) -> Result<Mask> {
    let count = || text.strip_prefix("last(")?.strip_suffix(')')?.trim().parse().ok();
    match (text, count()) {
        ("hash", _) => Ok(Mask::Hash),
        ("year", _) => Ok(Mask::Year),
        (_, Some(count)) => Ok(Mask::Last(count)),
        _ => Err(Fault::usage(format!("there is no mask `{text:.100}`"))
            .help("the masks are \"hash\", \"year\", and \"last(4)\" with any count")),
    }
}

/// Reads the key, if a mask needs it.
pub fn maskers(set: &DataSet) -> Result<BTreeMap<String, Masker>> {
    let needs_key = set.masks.values().any(|mask| *mask == Mask::Hash);
    let key = needs_key.then(|| read_key(set)).transpose()?;
    let masker = |mask: &Mask| match *mask {
        Mask::Hash => Masker::Hash(key.expect("it was just read")),
        Mask::Last(count) => Masker::Last(count),
        Mask::Year => Masker::Year(set.read.spelling.date_order),
    };
    Ok(set.masks.iter().map(|(field, mask)| (field.clone(), masker(mask))).collect())
}

fn read_key(set: &DataSet) -> Result<[u8; 32]> {
    let refuse = |why: &str| Fault::usage(format!("cannot read its `mask-key`: {why}"));
    let (path, mut bytes) =
        (set.mask_key.as_ref().ok_or_else(|| refuse("it has none"))?, Vec::new());
    let read = File::open(path).and_then(|it| it.take(MASK_KEY_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| refuse(&error.to_string()))? as u64 > MASK_KEY_BYTES {
        return Err(refuse(&format!("it is larger than {} KiB", MASK_KEY_BYTES >> 10)));
    } else if bytes.trim_ascii().is_empty() {
        return Err(refuse("it is empty").help("make one with `head -c 32 /dev/urandom`"));
    }
    Ok(blake3::derive_key(KEY_CONTEXT, &bytes))
}
