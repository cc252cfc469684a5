//! Checks a workbook's zip archive before the `calamine` crate, which has no limits, is given it.

use super::{Room, damaged, too_large};
use crate::job::limits::{WORKBOOK_HELD_BYTES, WORKBOOK_PARTS, WORKBOOK_UNPACKED_BYTES, XML_DEPTH};
use crate::job::{Fault, Meter, Result};
use bytesize::ByteSize;
use quick_xml::events::Event;
use std::io::{self, BufRead, BufReader, Cursor, Read};

/// About what the crate allocates for a shared string, and for a style or other entry of a list.
const STRING_BYTES: u64 = 48;
const ENTRY_BYTES: u64 = 512;

/// A cell or a tag is held as XML, as text, and once more while that is unescaped.
const PIECE_COPIES: u64 = 3;

/// What the crate would hold. Any part may be named as any other, so all count.
#[derive(Default)]
struct Held {
    /// For the entries of its lists, beside their text.
    bytes: u64,
    /// All the text outside a sheet's cells.
    text: u64,
    /// The longest cell or tag.
    longest_piece: u64,
    /// Each style copies a font's name and a number format, and each sheet the path of its part.
    copiers: u64,
    longest_copied: u64,
}

/// Gives what the crate will leave of the `room`.
pub(super) fn check(bytes: &[u8], room: Room, meter: &Meter) -> Result<Room> {
    if bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(Fault::input("the workbook has a password, or is in the older .xls format")
            .help("save it as .xlsx without a password, or as CSV"));
    } else if !bytes.starts_with(b"PK") {
        return Err(Fault::input("the file is not an Excel workbook")
            .help("if it is text, name its format, as with --format csv"));
    }
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if zip.len() > WORKBOOK_PARTS {
        return Err(too_large(format!("has more than {WORKBOOK_PARTS} parts")));
    } else if zip.has_duplicate_names() {
        return Err(damaged("it has two parts of one name"));
    }
    let mut unpacked = 0_u64;
    for index in 0..zip.len() {
        unpacked = unpacked.saturating_add(zip.by_index_raw(index).map_err(damaged)?.size());
    }
    if unpacked > WORKBOOK_UNPACKED_BYTES {
        return Err(too_large(format!("unpacks to over {}", ByteSize(WORKBOOK_UNPACKED_BYTES))));
    }
    let mut held = Held::default();
    for index in 0..zip.len() {
        meter.beat()?;
        let part = zip.by_index(index).map_err(damaged)?;
        // One byte more reaches the checksum, and shows a size that lied.
        let size = part.size();
        let mut part = BufReader::new(part.take(size + 1));
        held.add(&mut part, room)?;
        io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
        if part.get_ref().limit() != 1 {
            return Err(damaged("a part has another size than it says"));
        }
    }
    room.less(held.all())
}

impl Held {
    fn lists(&self) -> u64 {
        self.bytes + 2 * self.copiers * self.longest_copied
    }

    fn all(&self) -> u64 {
        self.lists() + self.text + PIECE_COPIES * self.longest_piece
    }

    /// Reads as much of `part` as is XML.
    fn add(&mut self, part: impl BufRead, room: Room) -> Result<()> {
        let (mut xml, mut buffer) = (quick_xml::Reader::from_reader(part.take(0)), Vec::new());
        let config = xml.config_mut();
        (config.check_end_names, config.allow_unmatched_ends) = (false, true);
        (config.expand_empty_elements, config.allow_dangling_amp) = (true, true);
        let (mut depth, mut in_cells, mut piece) = (0_usize, false, 0);
        loop {
            buffer.clear();
            // One byte more than there is room for shows that a piece is too long.
            let most = room.0 / PIECE_COPIES + 1;
            xml.get_mut().set_limit(most);
            let event = xml.read_event_into(&mut buffer);
            let length = most - xml.get_ref().limit();
            if matches!(event, Ok(Event::Text(_) | Event::CData(_) | Event::GeneralRef(_))) {
                *if in_cells { &mut piece } else { &mut self.text } += length;
            }
            self.longest_piece = self.longest_piece.max(piece).max(length);
            room.less(self.all())?;
            match event {
                Ok(Event::Start(tag)) => {
                    depth += 1;
                    let (name, before) = (tag.local_name(), self.bytes);
                    self.count(name.as_ref(), tag.len() as u64);
                    in_cells = name.as_ref() == b"sheetData" || in_cells && self.bytes == before;
                    piece *= u64::from(name.as_ref() != b"c");
                }
                Ok(Event::End(_)) => depth = depth.saturating_sub(1),
                Err(quick_xml::Error::Io(error)) => return Err(damaged(error)),
                Ok(Event::Eof) | Err(_) => return Ok(()),
                Ok(_) => {}
            }
            if depth > XML_DEPTH {
                return Err(too_large(format!("nests its XML over {XML_DEPTH} deep")));
            } else if self.lists() > WORKBOOK_HELD_BYTES {
                let most = ByteSize(WORKBOOK_HELD_BYTES);
                return Err(too_large(format!("has strings and styles that take over {most}")));
            }
        }
    }

    fn count(&mut self, tag: &[u8], length: u64) {
        self.bytes += match tag {
            b"si" => STRING_BYTES,
            b"xf" | b"sheet" | b"font" | b"fill" | b"border" | b"numFmt" | b"definedName"
            | b"Relationship" => ENTRY_BYTES,
            _ => 0,
        };
        match tag {
            b"xf" | b"sheet" => self.copiers += 1,
            b"name" | b"rFont" | b"family" | b"scheme" | b"numFmt" | b"Relationship" => {
                self.longest_copied = self.longest_copied.max(length)
            }
            _ => {}
        }
    }
}
