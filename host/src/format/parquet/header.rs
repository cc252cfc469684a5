//! The header of a page.

use crate::format::thrift::{FALSE, I32, Input, STRUCT};
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata};

// The format's `PageType`.
const DATA: u32 = 0;
const INDEX: u32 = 1;
const DICTIONARY: u32 = 2;
const DATA_V2: u32 = 3;

pub struct Header {
    pub stored_bytes: u64,
    pub unpacked_bytes: u64,
    pub checksum: Option<u32>,
    /// The bytes at the start of the page that are never compressed.
    pub level_bytes: u64,
    pub is_compressed: bool,
    /// The page, still without its bytes. Absent if it holds no values.
    pub page: Option<Page>,
}

impl Header {
    pub fn read(input: &mut Input) -> Option<Header> {
        let (mut sizes, mut checksum) = ([None; 3], None);
        // The header of each type of page is a struct of its own.
        let mut inner = [None; 4];
        input.fields(|input, id, of| {
            match (id, of) {
                (1..=3, I32) => sizes[id as usize - 1] = number(&mut { *input }),
                (4, I32) => checksum = Some({ *input }.integer()? as u32),
                (5..=8, STRUCT) => inner[id as usize - 5] = Some(*input),
                _ => {}
            }
            input.skip(of)
        })?;
        let [Some(page_type), Some(unpacked), Some(stored)] = sizes else { return None };
        let mut header = Header {
            stored_bytes: stored.into(),
            unpacked_bytes: unpacked.into(),
            checksum,
            level_bytes: 0,
            is_compressed: true,
            page: None,
        };
        if page_type != INDEX {
            let page = header.read_page(page_type, (*inner.get(page_type as usize)?)?)?;
            header.page = (page.is_dictionary_page() || page.num_values() > 0).then_some(page);
        }
        Some(header)
    }

    fn read_page(&mut self, page_type: u32, mut input: Input) -> Option<Page> {
        // By their IDs, which start at 1.
        let mut numbers = [None; 7];
        input.fields(|input, id, of| {
            match (id, of) {
                (1..=6, I32) => numbers[id as usize] = number(&mut { *input }),
                (7, FALSE) if page_type == DATA_V2 => self.is_compressed = false,
                _ => {}
            }
            input.skip(of)
        })?;
        let encoding = |id: usize| {
            Encoding::VARIANTS.iter().copied().find(|&known| Some(known as u32) == numbers[id])
        };
        let (buf, num_values) = (Bytes::new(), numbers[1]?);
        Some(match page_type {
            DICTIONARY => {
                Page::DictionaryPage { buf, num_values, encoding: encoding(2)?, is_sorted: false }
            }
            DATA => Page::DataPage {
                buf,
                num_values,
                encoding: encoding(2)?,
                def_level_encoding: encoding(3)?,
                rep_level_encoding: encoding(4)?,
                statistics: None,
            },
            _ => {
                self.level_bytes = u64::from(numbers[5]?) + u64::from(numbers[6]?);
                Page::DataPageV2 {
                    buf,
                    num_values,
                    num_nulls: numbers[2]?,
                    num_rows: numbers[3]?,
                    encoding: encoding(4)?,
                    def_levels_byte_len: numbers[5]?,
                    rep_levels_byte_len: numbers[6]?,
                    is_compressed: false,
                    statistics: None,
                }
            }
        })
    }

    pub fn metadata(&self) -> Option<PageMetadata> {
        let page = self.page.as_ref()?;
        let num_rows = match page {
            Page::DataPageV2 { num_rows, .. } => Some(*num_rows as usize),
            _ => None,
        };
        let num_levels = page.is_data_page().then_some(page.num_values() as usize);
        Some(PageMetadata { num_rows, num_levels, is_dict: page.is_dictionary_page() })
    }
}

fn number(input: &mut Input) -> Option<u32> {
    input.count::<i32>().map(|number| number as u32)
}
