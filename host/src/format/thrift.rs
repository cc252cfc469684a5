//! Thrift's compact protocol, in which footers and page headers are written.
//!
//! The `parquet` crate keeps its own reader private, and allocates for whatever it reads. This one
//! allocates nothing, so that a claim can be checked first. `None` means that the bytes are bad.

use crate::job::limits::THRIFT_DEPTH;

// The types of values, as they are marked in the bytes. A field's boolean is held in its type.
pub const TRUE: u8 = 1;
pub const FALSE: u8 = 2;
pub const BYTE: u8 = 3;
pub const I16: u8 = 4;
pub const I32: u8 = 5;
pub const I64: u8 = 6;
pub const DOUBLE: u8 = 7;
pub const BINARY: u8 = 8;
pub const LIST: u8 = 9;
pub const SET: u8 = 10;
pub const MAP: u8 = 11;
pub const STRUCT: u8 = 12;
pub const UUID: u8 = 13;

/// The fields of a struct that [`Input::copy`] keeps: each one's ID and type, and its own fields.
pub struct Known(pub &'static [(i64, u8, Known)]);

/// The bytes that are left to read.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    pub fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// Seven bits in each byte, the lowest first.
    #[inline]
    pub fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// An integer of any width. Its sign is in the lowest bit.
    #[inline]
    pub fn integer(&mut self) -> Option<i64> {
        self.varint().map(|it| (it >> 1) as i64 ^ -((it & 1) as i64))
    }

    /// An integer that must not be negative, and must fit `T`.
    pub fn count<T: TryFrom<u64>>(&mut self) -> Option<T> {
        u64::try_from(self.integer()?).ok()?.try_into().ok()
    }

    pub fn binary(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?;
        self.take(length)
    }

    /// The start of a list: its length, and the type of its items.
    fn list(&mut self) -> Option<(u64, u8)> {
        let byte = self.byte()?;
        Some((if byte >> 4 == 15 { self.varint()? } else { (byte >> 4).into() }, byte & 15))
    }

    /// The start of a list whose items must be of type `of`: its length.
    pub fn list_of(&mut self, of: u8) -> Option<u64> {
        self.list().filter(|&(length, found)| found == of || length == 0).map(|(length, _)| length)
    }

    /// Calls `read` with the ID and the type of each field of a struct. It must read the value, or
    /// skip it.
    #[inline]
    pub fn fields(&mut self, mut read: impl FnMut(&mut Self, i64, u8) -> Option<()>) -> Option<()> {
        let mut id = 0i64;
        loop {
            let byte = self.byte()?;
            id = match (byte >> 4, byte & 15) {
                (_, 0) => return Some(()),
                (0, _) => self.integer()?,
                (step, _) => id.checked_add(step.into())?,
            };
            read(self, id, byte & 15)?;
        }
    }

    pub fn skip(&mut self, of: u8) -> Option<()> {
        self.skip_within(of, THRIFT_DEPTH)
    }

    fn skip_within(&mut self, of: u8, depth: usize) -> Option<()> {
        let depth = depth.checked_sub(1)?;
        // Here a boolean takes a byte. So every item does, and no length outlasts the input.
        let item = |it: &mut Self, of| it.skip_within(if of <= FALSE { BYTE } else { of }, depth);
        match of {
            TRUE | FALSE => Some(()),
            BYTE => self.byte().map(drop),
            I16 | I32 | I64 => self.varint().map(drop),
            DOUBLE => self.take(8).map(drop),
            UUID => self.take(16).map(drop),
            BINARY => self.binary().map(drop),
            STRUCT => self.fields(|it, _, of| it.skip_within(of, depth)),
            LIST | SET => {
                let (length, of) = self.list()?;
                (0..length).try_for_each(|_| item(self, of))
            }
            MAP => {
                let length = self.varint()?;
                let types = if length > 0 { self.byte()? } else { 0 };
                (0..length).try_for_each(|_| item(self, types >> 4).and(item(self, types & 15)))
            }
            _ => None,
        }
    }

    /// Copies a struct `to` the end of some bytes, less each field that is not `known`, or is not
    /// of its known type.
    pub fn copy(&mut self, known: &Known, to: &mut Vec<u8>) -> Option<()> {
        self.fields(|input, id, of| {
            let expected = if of == FALSE { TRUE } else { of };
            let found = known.0.iter().find(|field| (field.0, field.1) == (id, expected));
            let Some((.., inner)) = found else { return input.skip(of) };
            // The ID in full, which is one byte for those that are known.
            to.extend([of, 2 * id as u8]);
            if of == STRUCT {
                return input.copy(inner, to);
            }
            let value = input.0;
            input.skip(of)?;
            to.extend(&value[..value.len() - input.0.len()]);
            Some(())
        })?;
        to.push(0);
        Some(())
    }
}
