//! The fuzz target for the blocks that a reducer fetches.

use super::block::{self, BlockBuilder, Header};
use super::{MapOutputs, SortMemory, gather};
use crate::job::{
    AttemptId, Failure, Fetch, Meter, Partition, Phase, Records, Result, Section, Shuffle, TaskId,
};
use serde_bytes::ByteBuf;

/// The first byte chooses how to sort. The rest is tried as a section, and as the contents of
/// blocks whose checksums are right, which the fuzzer could not forge.
pub fn blocks(bytes: &[u8]) {
    let Some((&flags, mut rest)) = bytes.split_first() else { return };
    sort(flags, rest);
    let (mut section, mut payloads) = (Vec::new(), Vec::new());
    while let Some((&[pairs, low, high], tail)) = rest.split_first_chunk() {
        let payload;
        (payload, rest) = tail.split_at(tail.len().min(u16::from_le_bytes([low, high]).into()));
        section.extend(Header::of(payload, pairs.into()).to_bytes());
        section.extend(payload);
        payloads.extend(payload);
    }
    section.extend(Header::END.to_bytes());
    let Some(sorted) = sort(flags, &section) else { return };

    let owned = block::pairs(&payloads).map(|(key, value)| (key.to_vec(), value.to_vec()));
    let mut expected: Vec<_> = owned.collect();
    expected.retain(|(key, _)| flags & RANGE == 0 || (FROM..TO).contains(&&key[..]));
    match flags & BY_VALUE {
        0 => expected.sort_by(|a, b| a.0.cmp(&b.0)),
        _ => expected.sort(),
    }
    assert_eq!(sorted, expected);
}

const BY_VALUE: u8 = 1;
const SPILL: u8 = 2;
const RANGE: u8 = 4;
const FROM: &[u8] = b"a";
const TO: &[u8] = b"key 5";

/// The pairs that a reducer gets from `section`, unless it is refused.
fn sort(flags: u8, section: &[u8]) -> Option<Vec<(Vec<u8>, Vec<u8>)>> {
    let (total_order, sort_values) = (flags & RANGE != 0, flags & BY_VALUE != 0);
    let shuffle = Shuffle { total_order, sort_values, reduces: true, reducers: None };
    let partition = match total_order {
        true => Partition::Range { from: ByteBuf::from(FROM), to: Some(ByteBuf::from(TO)) },
        false => Partition::Hashed(0),
    };
    let limit = if flags & SPILL == 0 { u64::MAX } else { 256 };
    let memory = SortMemory { limit, kept: u64::MAX, ceiling: u64::MAX };
    let outputs = MapOutputs::new(std::env::temp_dir(), 0);
    let fetch = &mut OneSection { bytes: section, is_given: false };
    let sorted = match gather(fetch, &shuffle, &partition, &outputs, memory, &Meter::default()) {
        Ok(sorted) => sorted,
        Err(Failure::Fetch { .. }) => return None,
        Err(failure) => panic!("the blame is not on the section: {failure:?}"),
    };
    let mut pairs = Vec::new();
    for batch in sorted.groups().unwrap() {
        let Records::Groups(groups) = batch.unwrap().records else { panic!("no groups") };
        let mut values = groups.values.view().iter();
        for (key, &count) in groups.keys.view().iter().zip(&groups.counts) {
            pairs.extend(values.by_ref().take(count as usize).map(|it| (key.into(), it.into())));
        }
    }
    Some(pairs)
}

struct OneSection<'a> {
    bytes: &'a [u8],
    is_given: bool,
}

impl Fetch for OneSection<'_> {
    fn next(&mut self) -> Result<Option<Section<'_>>> {
        let (task, attempt) = (TaskId::new(0, Phase::Map, 0), AttemptId(0));
        let is_first = !std::mem::replace(&mut self.is_given, true);
        Ok(is_first.then_some(Section { task, attempt, bytes: &mut self.bytes }))
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut block = BlockBuilder::default();
    for number in 0..40 {
        let key =
            format!("key {}", number % 7).repeat(if number == 9 { 60 } else { 1 + number % 2 });
        block.push((key.as_bytes().into(), [40 - number as u8][..].into()));
    }
    let (payload, pairs) = block.take();
    let block = [&[pairs as u8][..], &(payload.len() as u16).to_le_bytes(), payload].concat();
    (0..8).map(|flags| [&[flags][..], &block, &block, &block].concat()).collect()
}

#[test]
fn a_block_whose_checksum_is_right_and_whose_pairs_are_not_is_blamed_on_its_map() {
    let section = |payload: &[u8], pairs| {
        [&Header::of(payload, pairs).to_bytes(), payload, &Header::END.to_bytes()].concat()
    };
    assert_eq!(sort(0, &section(b"\x01\x01kv", 1)), Some(vec![(b"k".into(), b"v".into())]));
    let too_long = (&b"\x01\x09kv"[..], 1);
    let cut_length = (&b"\x00\xff\x01"[..], 1);
    for (payload, pairs) in [too_long, cut_length, (b"\x01\x01kv", 2), (b"\0\0\0\0\0\0", 1)] {
        assert_eq!(sort(0, &section(payload, pairs)), None, "{payload:?}");
    }
}

#[test]
fn a_header_that_claims_more_pairs_than_any_map_writes_is_refused_at_once() {
    let header = Header { len: 128 << 20, pairs: 48 << 20, checksum: 0 }.to_bytes();
    assert_eq!(Header::read(&mut &header[..]).err().unwrap().to_string(), "a block is corrupt");
}
