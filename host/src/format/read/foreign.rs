//! Files that are not read, and would give nonsense if they were taken for text.

use super::suffix::has_suffix;
use crate::job::{Fault, Result};

const AS_TABLE: &str = "have its writer save Parquet, CSV or JSON Lines instead";
const AS_ARROW: &str = "it gives rows if it is not compressed as a whole, and its name ends in \
                        .arrow or with --format arrow";
const AS_TEXT: &str = "unpack it; gzip, zstd, bzip2, xz and deflate are read as they are";
const AS_SHEET: &str = "save a spreadsheet as .xlsx or CSV";
const BY_NAME: &str = "an archive is read if its name ends in .zip, .tar or .tgz, and it is not \
                       within another; a workbook, if its name ends in .xlsx or with --format \
                       xlsx; save any other spreadsheet as .xlsx or CSV";

/// Refuses by name a file that starts with `head`, if it is of such a kind.
pub fn refuse(name: &str, head: &[u8]) -> Result<()> {
    match by_bytes(head).or_else(|| by_name(name).filter(|_| is_binary(head))) {
        Some((kind, help)) => Err(Fault::input(format!("the file is {kind}, not text")).help(help)),
        None => Ok(()),
    }
}

fn by_bytes(head: &[u8]) -> Option<(&'static str, &'static str)> {
    let starts = |magic: &[u8]| head.starts_with(magic);
    let is_tar = |at: &[u8]| at.starts_with(b"ustar\0") || at.starts_with(b"ustar  \0");
    Some(match () {
        _ if starts(b"PK\x03\x04") => ("a zip archive or a spreadsheet", BY_NAME),
        _ if head.get(257..).is_some_and(is_tar) => ("a tar archive", BY_NAME),
        _ if starts(b"\xd0\xcf\x11\xe0\xa1\xb1") => ("an Office document", AS_SHEET),
        _ if starts(b"\x04\x22\x4d\x18") => ("an LZ4 archive", AS_TEXT),
        _ if starts(b"\x89LZO\0") => ("an LZO archive", AS_TEXT),
        _ if starts(b"7z\xbc\xaf\x27\x1c") => ("a 7z archive", AS_TEXT),
        _ if starts(b"Rar!\x1a\x07") => ("a RAR archive", AS_TEXT),
        _ if starts(b"\xff\x06\0\0sNaPpY") => ("compressed with Snappy", AS_TEXT),
        _ if is_hadoop_snappy(head) => ("compressed with Hadoop's Snappy codec (.snappy)", AS_TEXT),
        _ if starts(b"Obj\x01") => ("Avro", AS_TABLE),
        _ if starts(b"ORC") && is_binary(head) => ("ORC", AS_TABLE),
        _ if starts(b"SEQ\x06") => ("a Hadoop SequenceFile", AS_TABLE),
        _ if starts(b"ARROW1\0") => ("Arrow IPC (Feather)", AS_ARROW),
        _ if is_arrow_stream(head) => ("an Arrow IPC stream", AS_ARROW),
        _ if starts(b"SQLite format 3\0") => ("an SQLite database", AS_TABLE),
        _ => return None,
    })
}

/// These codecs of Hadoop's have no magic number.
fn by_name(name: &str) -> Option<(&'static str, &'static str)> {
    let kinds = [
        ("snappy", "compressed with Snappy (.snappy)"),
        ("lz4", "compressed with LZ4"),
        ("lzo_deflate", "compressed with LZO"),
    ];
    let named = kinds.into_iter().find(|(suffix, _)| has_suffix(name, &[suffix]));
    named.map(|(_, kind)| (kind, AS_TEXT))
}

/// Text has no control characters but blanks and a terminal's escapes. Parquet is told apart later.
fn is_binary(head: &[u8]) -> bool {
    !head.starts_with(b"PAR1") && head.iter().take(256).any(|byte| matches!(byte, 0..=6 | 14..=25))
}

/// The mark of a message, the length of its schema, and the offset at which that starts.
fn is_arrow_stream(head: &[u8]) -> bool {
    matches!(head, [0xff, 0xff, 0xff, 0xff, _, _, _, 0, _, 0, 0, 0, ..])
}

/// A block's length and its first chunk's stored length, each in four bytes, and then the chunk,
/// which starts with its own length as a varint.
fn is_hadoop_snappy(head: &[u8]) -> bool {
    let [0, a, b, c, 0, d, e, f, chunk @ ..] = head else { return false };
    let [block, stored] = [[0, *a, *b, *c], [0, *d, *e, *f]].map(u32::from_be_bytes);
    let Some(last) = chunk.iter().take(4).position(|byte| byte & 0x80 == 0) else { return false };
    let length = chunk[..=last].iter().rfold(0, |value, byte| value << 7 | u32::from(byte & 0x7f));
    // A block is one chunk unless it is large. Snappy shrinks by 22 times at most.
    let is_chunk = length == block || (16 << 10..block).contains(&length);
    length > 0 && is_chunk && (length / 32..=32 + length + length / 6).contains(&stored)
}
