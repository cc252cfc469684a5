//! One field of a batch, as the text or the bytes of each cell.

use crate::data::ShortDecimals;
use crate::wit;
use std::cell::OnceCell;
use std::rc::Rc;

pub(super) struct Texts {
    /// Copied out of `data`, which keeps it valid, to spare each cell a load.
    start: *const u8,
    pub data: Rc<Vec<u8>>,
    /// One more than there are rows. They ascend, within `data`.
    pub bounds: Vec<u32>,
    /// Their cells are empty.
    nulls: Vec<u32>,
    /// Whether every cell is UTF-8.
    pub is_text: bool,
    decimals: OnceCell<ShortDecimals>,
}

impl Texts {
    pub fn of_field(wit::Field { values, nulls }: wit::Field) -> Texts {
        let wit::Column { data, ends: mut bounds } = values;
        bounds.insert(0, 0);
        Texts::new(data, bounds, nulls)
    }

    /// From an array of text or bytes that has no nulls and no dictionary.
    pub fn of_array(array: wit::Array) -> Texts {
        Texts::new(
            array.values,
            array.offsets.into_iter().map(i32::cast_unsigned).collect(),
            Vec::new(),
        )
    }

    fn new(data: Vec<u8>, bounds: Vec<u32>, nulls: Vec<u32>) -> Texts {
        debug_assert!(bounds.is_sorted() && bounds.last() <= Some(&(data.len() as u32)));
        let whole = |text: &str| bounds.iter().all(|&at| text.is_char_boundary(at as usize));
        let is_text = is_ascii(&data) || simdutf8::basic::from_utf8(&data).is_ok_and(whole);
        let (start, decimals) = (data.as_ptr(), OnceCell::new());
        Texts { start, data: Rc::new(data), bounds, nulls, is_text, decimals }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn get(&self, row: usize) -> &[u8] {
        &self.data[self.bounds[row] as usize..self.bounds[row + 1] as usize]
    }

    /// # Safety
    /// It must have this row.
    #[inline(always)]
    pub unsafe fn get_unchecked(&self, row: usize) -> &[u8] {
        // SAFETY: so there are two bounds, and the host gives only those that ascend within the data.
        unsafe {
            let [start, end] = *self.bounds.as_ptr().add(row).cast::<[u32; 2]>();
            std::slice::from_raw_parts(self.start.add(start as usize), (end - start) as usize)
        }
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.binary_search(&(row as u32)).is_ok()
    }

    #[inline(always)]
    pub fn decimals(&self) -> &ShortDecimals {
        // SAFETY: the host gives only bounds that ascend within the data.
        self.decimals.get_or_init(|| unsafe { ShortDecimals::read(&self.data, &self.bounds) })
    }
}

/// The standard one tests a word at a time.
fn is_ascii(bytes: &[u8]) -> bool {
    let (blocks, rest) = bytes.as_chunks::<256>();
    let ascii = |block: &[u8; 256]| block.iter().fold(0, |bits, byte| bits | byte).is_ascii();
    blocks.iter().all(ascii) && rest.is_ascii()
}
