//! Streams that turn a file's text into UTF-8 lines.

use super::codec::Stream;
use encoding_rs::{Decoder, DecoderResult, Encoding};
use std::io::{self, BufRead, BufReader, Read};

const BUFFER_BYTES: usize = 32 << 10;

/// No UTF-8 holds this byte.
const INVALID: u8 = 0xFF;

/// Text of another encoding, as UTF-8. What is invalid in that encoding stays invalid, so that its
/// record is a bad one: a replacement character would pass for data.
pub struct Decoded {
    from: BufReader<Stream>,
    /// Absent once the stream has ended.
    decoder: Option<Decoder>,
    ready: io::Cursor<Vec<u8>>,
}

impl Decoded {
    pub fn new(from: Stream, encoding: &'static Encoding) -> Decoded {
        let decoder = Some(encoding.new_decoder_without_bom_handling());
        Decoded {
            from: BufReader::with_capacity(BUFFER_BYTES, from),
            decoder,
            ready: Default::default(),
        }
    }
}

impl Read for Decoded {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let (bytes, ready) = (self.from.fill_buf()?, self.ready.get_mut());
            let is_last = bytes.is_empty();
            ready.resize(BUFFER_BYTES, 0);
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, ready, is_last);
            ready.truncate(written);
            match result {
                DecoderResult::Malformed(..) => ready.push(INVALID),
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                _ => {}
            }
            self.from.consume(read);
            self.ready.set_position(0);
        }
        self.ready.read(to)
    }
}

/// Text whose lines end in CR, with LF in place of each CR or CRLF.
pub struct WithLineFeeds {
    from: Stream,
    follows_return: bool,
}

impl WithLineFeeds {
    pub fn new(from: Stream) -> WithLineFeeds {
        WithLineFeeds { from, follows_return: false }
    }
}

impl Read for WithLineFeeds {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.from.read(to)?, 0);
            for at in 0..count {
                let byte = to[at];
                if !(std::mem::replace(&mut self.follows_return, byte == b'\r') && byte == b'\n') {
                    to[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}
