//! Files with holes in a pax archive, as `tar --sparse` and bsdtar write them. The `tar` crate
//! expands only those of GNU's older format.
//!
//! Only the stretches that hold data are stored. Their map is in the member's extended header in
//! versions 0.0 and 0.1, and before the data in version 1.0.

use crate::job::limits::TAR_HEADER_BYTES;
use std::io::{self, Read};
use std::ops::Range;

pub struct SparseMember {
    /// Its real path, if the header has a made-up one.
    pub path: Option<Vec<u8>>,
    /// With its holes.
    pub size: u64,
    /// The stretches that are stored, the last first.
    stretches: Vec<Range<u64>>,
}

impl SparseMember {
    /// `None` for any other member. Leaves `entry` at the start of its data.
    pub fn of(entry: &mut tar::Entry<impl Read>) -> io::Result<Option<SparseMember>> {
        let (mut path, mut size, mut version, mut map) = (None, None, 0, Vec::new());
        let mut is_sparse = false;
        for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
            let Some(key) = record.key_bytes().strip_prefix(b"GNU.sparse.") else { continue };
            is_sparse = true;
            match (key, record.value_bytes()) {
                (b"name", value) => path = Some(value.to_vec()),
                (b"size" | b"realsize", value) => size = Some(number(value)?),
                (b"major", value) => version = number(value)?,
                (b"offset" | b"numbytes" | b"map", value) => map.extend(numbers(value, b',')?),
                _ => {}
            }
        }
        match version {
            _ if !is_sparse => return Ok(None),
            0 => {}
            1 => map = read_map(entry)?,
            _ => return Err(io::Error::other("a sparse member has an unknown version")),
        }
        let (size, mut end, mut stretches) = (size.ok_or_else(bad_map)?, 0, Vec::new());
        for stretch in map.chunks(2) {
            let &[start, length] = stretch else { return Err(bad_map()) };
            let fits = |next: &u64| start >= end && *next <= size;
            end = start.checked_add(length).filter(fits).ok_or_else(bad_map)?;
            stretches.push(start..end);
        }
        stretches.reverse();
        Ok(Some(SparseMember { path, size, stretches }))
    }

    /// The whole file, given the `stored` stretches.
    pub fn content(self, stored: impl Read) -> impl Read {
        Expanded { member: self, stored, position: 0 }
    }
}

/// A count of stretches and two numbers for each, on a line each, padded to whole blocks.
fn read_map(entry: &mut impl Read) -> io::Result<Vec<u64>> {
    let (mut text, mut lines) = (Vec::new(), 0);
    while (text.len() as u64) < TAR_HEADER_BYTES {
        let mut block = [0; super::TAR_BLOCK as usize];
        entry.read_exact(&mut block)?;
        text.extend(block);
        lines += memchr::memchr_iter(b'\n', &block).count() as u64;
        let mut all = text.split(|&byte| byte == b'\n');
        let count = number(all.next().unwrap_or_default())?.saturating_mul(2);
        if lines > count {
            return all.take(count as usize).map(number).collect();
        }
    }
    Err(io::Error::other("the map of a sparse member is too long"))
}

fn numbers(text: &[u8], separator: u8) -> io::Result<Vec<u64>> {
    text.split(|&byte| byte == separator).map(number).collect()
}

fn number(digits: &[u8]) -> io::Result<u64> {
    str::from_utf8(digits).ok().and_then(|it| it.parse().ok()).ok_or_else(bad_map)
}

fn bad_map() -> io::Error {
    io::Error::other("the map of a sparse member is malformed")
}

struct Expanded<R> {
    member: SparseMember,
    stored: R,
    position: u64,
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let SparseMember { stretches, size, .. } = &mut self.member;
        while stretches.pop_if(|stretch| stretch.end <= self.position).is_some() {}
        let next = stretches.last().cloned().unwrap_or(*size..*size);
        let count = match () {
            () if self.position < next.start => {
                io::repeat(0).take(next.start - self.position).read(buffer)?
            }
            // Past the last stretch, any byte that is left shows as a size that lied.
            () if next.is_empty() => self.stored.read(buffer)?,
            () => self.stored.by_ref().take(next.end - self.position).read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}
