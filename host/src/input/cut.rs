//! Cutting files into splits, by their names and sizes and the flags alone.

use super::scan::ScanFilter;
use crate::format::read::{encoding, format_by_name, format_of, is_compressed};
use crate::job::limits::{
    CACHED_FILE_ALONE, CACHED_SPLIT, DEFAULT_SPLITS, FILES_PER_SPLIT, LARGEST_DEFAULT_SPLIT,
    LARGEST_OF_SOME_SPLITS, MANY_SPLITS, SMALLEST_DEFAULT_SPLIT, SMALLEST_OF_MANY_SPLITS,
    SOME_SPLITS, SPLITS_PER_INPUT,
};
use crate::job::{InputFile, InputFormat, Piece, ReadOptions, Source, Spec, Split};
use std::borrow::Cow;
use twox_hash::XxHash3_64;

/// About how much text a byte of a compressed file holds, or of Parquet.
const ARCHIVE_RATIO: u64 = 4;

/// How many splits a step gets without `--split-size`.
#[derive(Clone, Copy, PartialEq)]
pub enum SplitCount {
    Few,
    Many,
    /// For tasks that are slow to start, but may be slow in their work too.
    Some,
}

/// The splits of one source, in input order: at least one, which may have no pieces. For
/// [`Source::Step`], `input` is that step's parts. Does no I/O.
pub fn cut(
    source: &Source,
    input: &[InputFile],
    options: &ReadOptions,
    spec: &Spec,
    count: SplitCount,
) -> Vec<Split> {
    let input = &*needed(source, input, options);
    let total = input.iter().map(weight).sum();
    if spec.cache.is_some() {
        return cut_stably(source, input, options, spec, total);
    }
    let size = split_size(total, spec, count);
    let mut splits: Vec<Split> = Vec::new();
    // What the last split can still take.
    let mut room = 0;
    for file in input.iter().filter(|file| file.size > 0) {
        if let Some(last) = options.last_record.filter(|last| last.file == file.index) {
            let piece = Piece { file: file.clone(), start: 0, end: last.piece_end };
            splits.push(Split { pieces: vec![piece], guesses: false });
            break;
        }
        let shares = match spec.split_size {
            _ if !can_cut(source, file, options, spec) => 1,
            Some(_) => file.size.div_ceil(size),
            // A file a little over the default stays whole.
            None => (file.size + size / 2) / size,
        };
        if shares > 1 {
            splits.extend(cut_file(file, shares, may_be_csv(source, file, options)));
            room = 0;
            continue;
        }
        let piece = Piece::whole(file.clone());
        match splits.last_mut() {
            Some(last) if weight(file) <= room && last.pieces.len() < FILES_PER_SPLIT => {
                last.pieces.push(piece);
            }
            _ => {
                splits.push(Split { pieces: vec![piece], guesses: false });
                room = size;
            }
        }
        room = room.saturating_sub(weight(file));
    }
    if splits.is_empty() {
        splits.push(Split::default());
    }
    splits
}

/// The files whose folders the app's condition does not rule out.
fn needed<'a>(
    source: &Source,
    input: &'a [InputFile],
    options: &ReadOptions,
) -> Cow<'a, [InputFile]> {
    match ScanFilter::of(source, options) {
        Some(filter) => input.iter().filter(|it| !filter.rules_out(it)).cloned().collect(),
        None => input.into(),
    }
}

/// All that `source` needs of `input`, as one split.
pub fn uncut(source: &Source, input: &[InputFile], options: &ReadOptions) -> Split {
    let (input, last) = (needed(source, input, options), options.last_record);
    let is_read = |file: &&InputFile| file.size > 0 && last.is_none_or(|it| file.index <= it.file);
    let piece = |file: &InputFile| {
        let end = last.filter(|it| it.file == file.index).map_or(file.size, |it| it.piece_end);
        Piece { file: file.clone(), start: 0, end }
    };
    Split { pieces: input.iter().filter(is_read).map(piece).collect(), guesses: false }
}

/// For `--cache`: splits that stay the same when other files come, go or change, and when their own
/// file grows.
fn cut_stably(
    source: &Source,
    input: &[InputFile],
    options: &ReadOptions,
    spec: &Spec,
    total: u64,
) -> Vec<Split> {
    let least = total.div_ceil(SPLITS_PER_INPUT).next_power_of_two();
    let size = spec.split_size.unwrap_or(CACHED_SPLIT).max(least);
    let alone = CACHED_FILE_ALONE.max(least).min(size);
    // What the last split can still take.
    let (mut splits, mut room) = (Vec::<Split>::new(), 0);
    for file in input.iter().filter(|file| file.size > 0) {
        let last = options.last_record.filter(|last| last.file == file.index);
        if last.is_some() || weight(file) >= alone {
            let end = last.map_or(file.size, |last| last.piece_end);
            let step =
                if last.is_none() && can_cut(source, file, options, spec) { size } else { end };
            splits.extend((0..end).step_by(step as usize).map(|start| Split {
                pieces: vec![Piece { file: file.clone(), start, end: end.min(start + step) }],
                guesses: start > 0 && may_be_csv(source, file, options),
            }));
            room = 0;
            continue;
        }
        match splits.last_mut() {
            Some(last) if weight(file) <= room && last.pieces.len() < FILES_PER_SPLIT => {
                last.pieces.push(Piece::whole(file.clone()));
            }
            _ => {
                splits.push(Split::whole(file.clone()));
                room = size;
            }
        }
        // The file's own name and size decide whether its split ends with it.
        let chance = weight(file).next_power_of_two().max(4 * alone / FILES_PER_SPLIT as u64);
        let ends_split = XxHash3_64::oneshot(file.name.as_bytes()) % alone < chance;
        room = if ends_split { 0 } else { room - weight(file) };
    }
    if splits.is_empty() {
        splits.push(Split::default());
    }
    splits
}

fn split_size(total: u64, spec: &Spec, count: SplitCount) -> u64 {
    let few = (total / DEFAULT_SPLITS).clamp(SMALLEST_DEFAULT_SPLIT, LARGEST_DEFAULT_SPLIT);
    let default = match count {
        SplitCount::Few => few,
        SplitCount::Many => few.min((total / MANY_SPLITS).max(SMALLEST_OF_MANY_SPLITS)),
        SplitCount::Some => {
            let some = (total / SOME_SPLITS).clamp(SMALLEST_OF_MANY_SPLITS, LARGEST_OF_SOME_SPLITS);
            few.min(some.max(total / MANY_SPLITS))
        }
    };
    spec.split_size.unwrap_or(default).max(total.div_ceil(SPLITS_PER_INPUT)).max(1)
}

/// Whether a smaller `--split-size` would make several splits of this one.
pub fn can_divide(source: &Source, split: &Split, options: &ReadOptions, spec: &Spec) -> bool {
    split.pieces.len() > 1 || split.pieces.iter().any(|it| can_cut(source, &it.file, options, spec))
}

/// About how much a split holds once it is unpacked.
pub fn content_size(split: &Split) -> u64 {
    let is_dense = |name| {
        is_compressed(name)
            || matches!(format_by_name(name), Some(InputFormat::Parquet | InputFormat::Arrow))
    };
    let ratio = |piece| if is_dense(piece) { ARCHIVE_RATIO } else { 1 };
    split.pieces.iter().map(|it| (it.end - it.start) * ratio(&it.file.name)).sum()
}

fn weight(file: &InputFile) -> u64 {
    if is_compressed(&file.name) { file.size * ARCHIVE_RATIO } else { file.size }
}

fn cut_file(file: &InputFile, shares: u64, csv: bool) -> impl Iterator<Item = Split> {
    let edge = move |share| (u128::from(file.size) * u128::from(share) / u128::from(shares)) as u64;
    (0..shares).map(move |share| Split {
        pieces: vec![Piece { file: file.clone(), start: edge(share), end: edge(share + 1) }],
        guesses: csv && share > 0,
    })
}

/// Only one task can leave a file out whole, so `--max-bad-files` keeps files in one piece.
fn can_cut(source: &Source, file: &InputFile, options: &ReadOptions, spec: &Spec) -> bool {
    matches!(source, Source::Lines(_) | Source::Rows { .. })
        && spec.max_bad_files == 0
        // A wrong guess would show the app the inside of a cell, which may be hidden.
        && !(options.policy.is_some() && may_be_csv(source, file, options))
        && !is_compressed(&file.name)
        && options.format != Some(InputFormat::Json)
        && matches!(encoding(options), Ok(None))
}

fn may_be_csv(source: &Source, file: &InputFile, options: &ReadOptions) -> bool {
    let format = format_of(&file.name, options);
    matches!(source, Source::Rows { .. })
        && matches!(format, None | Some(InputFormat::Csv | InputFormat::Xlsx))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::Location;

    fn default_splits(name: &str, sizes: impl IntoIterator<Item = u64>) -> Vec<Split> {
        splits(name, sizes, SplitCount::Few)
    }

    fn splits(name: &str, sizes: impl IntoIterator<Item = u64>, count: SplitCount) -> Vec<Split> {
        let location = Location::Disk(name.into());
        let file = InputFile::new(name.into(), location, 0, Default::default());
        let files: Vec<_> =
            sizes.into_iter().map(|size| InputFile { size, ..file.clone() }).collect();
        let splits =
            cut(&Source::Lines("".into()), &files, &Default::default(), &Spec::default(), count);
        let total: u64 = files.iter().map(|file| file.size).sum();
        assert_eq!(splits.iter().map(Split::size).sum::<u64>(), total);
        splits
    }

    #[test]
    fn the_default_split_grows_with_the_input() {
        assert_eq!(default_splits("a", [0]).len(), 1);
        assert_eq!(default_splits("a", [100_000]).len(), 1);
        assert_eq!(default_splits("a", [3_000_000]).len(), 3);
        assert_eq!(default_splits("a", (0..8).map(|extra| 125_000_000 + extra)).len(), 8);
        assert_eq!(default_splits("a", [100 << 30]).len(), 800);
    }

    #[test]
    fn many_splits_differ_from_few_only_between_128_mib_and_8_gib() {
        let many = |size: u64| splits("a", [size], SplitCount::Many).len();
        assert_eq!([3 << 20, 128 << 20, 256 << 20].map(many), [3, 8, 16]);
        assert_eq!([1 << 30, 8 << 30, 100 << 30].map(many), [64, 64, 800]);
    }

    #[test]
    fn small_files_share_a_split_and_archives_stay_whole() {
        assert_eq!(default_splits("a", vec![1_000; 100_000]).len(), 25);
        assert_eq!(default_splits("a.GZ", [1 << 30]).len(), 1);
    }
}
