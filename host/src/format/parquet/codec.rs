//! Unpacking a page to the size that its header gives, and no further. The `parquet` crate looks at
//! the size only afterwards, by when a megabyte of gzip has become a gigabyte.

use super::error::malformed;
use crate::format::thrift::Input;
use parquet::errors::Result;
use std::io::Read;

// The format's `CompressionCodec`.
pub const UNCOMPRESSED: i64 = 0;
const SNAPPY: i64 = 1;
const GZIP: i64 = 2;
const LZO: i64 = 3;
const BROTLI: i64 = 4;
const LZ4: i64 = 5;
const ZSTD: i64 = 6;
const LZ4_RAW: i64 = 7;

/// Fills `out`, exactly.
pub fn unpack(codec: i64, packed: &[u8], out: &mut [u8]) -> Result<()> {
    let size = match codec {
        _ if out.is_empty() => Some(0),
        SNAPPY => snap::raw::Decoder::new().decompress(packed, out).ok(),
        GZIP => read_all(flate2::bufread::MultiGzDecoder::new(packed), out),
        BROTLI => read_all(brotli::Decompressor::new(packed, 32 << 10), out),
        ZSTD => zstd::bulk::decompress_to_buffer(packed, out).ok(),
        LZ4_RAW => lz4_flex::decompress_into(packed, out).ok(),
        // Writers have meant three things by this one.
        LZ4 => hadoop_lz4(Input(packed), out)
            .or_else(|| read_all(lz4_flex::frame::FrameDecoder::new(packed), out))
            .or_else(|| lz4_flex::decompress_into(packed, out).ok()),
        LZO => return Err(malformed("it is compressed with LZO, which is not supported")),
        _ => return Err(malformed("it is compressed in an unknown way")),
    };
    let is_exact = size == Some(out.len());
    is_exact.then_some(()).ok_or_else(|| malformed("a page does not unpack to its stated size"))
}

fn read_all(mut from: impl Read, out: &mut [u8]) -> Option<usize> {
    from.read_exact(out).ok()?;
    Some(out.len() + from.read(&mut [0]).ok()?)
}

/// Blocks, each after its unpacked and its packed size.
fn hadoop_lz4(mut input: Input, out: &mut [u8]) -> Option<usize> {
    let number = |input: &mut Input| Some(u32::from_be_bytes(input.take(4)?.try_into().ok()?));
    let mut filled = 0;
    while !input.0.is_empty() {
        let (unpacked, packed) = (number(&mut input)?, number(&mut input)?);
        let size = lz4_flex::decompress_into(input.take(packed.into())?, &mut out[filled..]).ok();
        filled += size.filter(|&size| size == unpacked as usize)?;
    }
    Some(filled)
}
