use super::*;
use crate::support::prose;

#[test]
fn archives_read_as_the_plain_file() {
    let dir = Dir::new();
    let text = prose(1, 600_000, 1_000);
    // Members may end in the middle of a line.
    let (head, tail) = text.split_at(300_003);
    dir.write("in/a.gz", gzip(&text)).write("in/b.GZ", [gzip(head), gzip(tail)].concat());
    dir.write("in/c.zst", zstd(&text)).write("in/d.Zst", [zstd(head), zstd(tail)].concat());
    dir.write("in/no-suffix", gzip(&text));
    for splits in ["", "--split-size 50KiB"] {
        assert!(cat(&dir, &format!("in {splits}")).ok().text() == text.repeat(5));
    }
}

#[test]
fn tables_may_be_compressed() {
    let dir = Dir::new();
    dir.write("a.CSV.GZ", gzip("k,v\na,1\n")).write("b.jsonl.zst", zstd(r#"{"k":"b"}"#));
    dir.write("c", gzip("v;k\n3;c\n")).write("d", zstd(r#"{"k":"d"}"#));
    for splits in SPLITS {
        let rows = select(&dir, &format!("a.CSV.GZ b.jsonl.zst c d --param fields=k {splits}"));
        assert_eq!(rows, json!([{"k": "a"}, {"k": "b"}, {"k": "c"}, {"k": "d"}]));
    }
}

#[test]
fn a_damaged_archive_is_named_or_left_out_whole() {
    let dir = Dir::new();
    let text = prose(2, 1_000_000, 1_000);
    for (suffix, archive) in [("gz", gzip(&text)), ("zst", zstd(&text))] {
        let mut flipped = archive.clone();
        flipped[archive.len() * 3 / 4] ^= 0x55;
        dir.write(&format!("in/cut.{suffix}"), &archive[..archive.len() * 3 / 4]);
        dir.write(&format!("in/flipped.{suffix}"), flipped);
        dir.write(&format!("in/unended.{suffix}"), &archive[..archive.len() - 1]);
    }
    dir.write("in/plain.gz", "not an archive\n").write("first", "one\n").write("last", "two\n");
    let damaged: Vec<_> = dir.list("in").iter().map(|name| format!("in/{name}")).collect();
    for name in &damaged {
        refused(&dir, "sort", &format!("first {name}"), name, None).says("truncated or corrupt");
    }
    for splits in ["", "--split-size 1KiB"] {
        let ran = dir.run("wc", &format!("first in last --max-bad-files 7 {splits}")).ok();
        assert_eq!(ran.sorted_lines(), ["one\t1", "two\t1"]);
        let expected: Value = damaged.iter().map(|name| json!([name, null])).collect();
        assert_eq!(listed(&dir, "bad_files"), expected);
    }
    dir.run("wc", "first in last --max-bad-files 6").exits(4);
}

#[test]
fn an_unclosed_quote_that_comes_of_damage_leaves_the_archive_out() {
    let dir = Dir::new();
    let mut archive = gzip(format!("k\n\"a\nb\"c\n{}", "row\n".repeat(200_000)));
    *archive.last_mut().unwrap() ^= 1;
    dir.write("a.csv.gz", archive).write("b.csv", "k\nb\n");
    assert_eq!(select(&dir, "a.csv.gz b.csv --max-bad-files 1"), json!([{"k": "b"}]));
}

fn packed(mut encoder: impl std::io::Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn every_codec_reads_all_its_streams_and_names_damage() {
    type Codec = fn(&[u8]) -> Vec<u8>;
    let codecs: [(&str, Codec); 4] = [
        ("bz2", |it| packed(bzip2::read::BzEncoder::new(it, Default::default()))),
        ("xz", |it| packed(liblzma::read::XzEncoder::new(it, 1))),
        ("deflate", |it| packed(flate2::read::ZlibEncoder::new(it, Default::default()))),
        ("raw.deflate", |it| packed(flate2::read::DeflateEncoder::new(it, Default::default()))),
    ];
    let (dir, text) = (Dir::new(), prose(3, 20_000, 1_000));
    let (head, tail) = text.as_bytes().split_at(10_003);
    for (suffix, pack) in codecs {
        let (bytes, cut) = ([pack(head), pack(tail)].concat(), format!("cut.{suffix}"));
        dir.write(&format!("in/a.{suffix}"), &bytes).write(&cut, &bytes[..bytes.len() - 9]);
        refused(&dir, "wc", &cut, &cut, None).says("truncated or corrupt");
    }
    dir.write("in/padded.gz", [gzip(&text), vec![0; 5_000]].concat());
    for splits in ["", "--split-size 1KiB"] {
        assert!(cat(&dir, &format!("in {splits}")).ok().text() == text.repeat(5));
    }
}

#[test]
fn zstd_on_standard_input_may_start_with_a_skippable_frame() {
    let dir = Dir::new();
    dir.write("a", [b"\x50\x2a\x4d\x18\x04\0\0\0size".to_vec(), zstd("one\n")].concat());
    for splits in SPLITS {
        let stdin = std::fs::File::open(dir.path("a")).unwrap();
        let ran = crate::support::run(dir.job("wc", &format!("- {splits}")).stdin(stdin));
        assert_eq!(ran.ok().text(), "one\t1\n");
    }
}

#[test]
fn other_formats_are_refused_by_name() {
    let dir = Dir::new();
    dir.write("a.ods", b"PK\x03\x04\x14\0");
    refused(&dir, "select", "a.ods", "a.ods", None).says("spreadsheet");
    for (format, suffix, bytes) in [
        ("ORC", ".orc", &b"ORC\x11\0\0\n\x06\x12\x04\x08\x03P\0"[..]),
        ("Avro", ".avro", b"Obj\x01\x04\x16avro.schema"),
        ("Snappy", ".snappy", b"\0\0\0\x04\0\0\0\x06\x04\x0cone\n"),
    ] {
        for (name, splits) in [format!("a{suffix}"), "a".into()].iter().zip(SPLITS) {
            dir.write(name, bytes);
            refused(&dir, "wc", &format!("{name} {splits}"), name, None).says(format);
        }
    }
    dir.write("a", "ORC is a word\n");
    assert_eq!(cat(&dir, "a").ok().text(), "ORC is a word\n");
}

/// A tar archive of members, each with its type, path and bytes. A hard link's are its target.
fn tar(members: &[(u8, &[u8], &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(kind, path, mut bytes) in members {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..path.len()].copy_from_slice(path);
        header.set_entry_type(tar::EntryType::new(kind));
        if kind == b'1' {
            header.set_link_name_literal(std::mem::take(&mut bytes)).unwrap();
        }
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        tar.append(&header, bytes).unwrap();
    }
    tar.into_inner().unwrap()
}

#[test]
fn no_member_of_a_tar_archive_vanishes() {
    let dir = Dir::new();
    let members: [(u8, &[u8], &[u8]); 7] = [
        (b'0', b"\xE0", b"first\n"),
        (b'0', b"\xE1", b"second\n"),
        (b'1', b"\xE2", b"./\xE0"),
        (b'0', b"%E0", b"spelled\n"),
        (b'7', b"c", b"contiguous\n"),
        (b'0', b"../c", b"above\n"),
        (b'D', b"d/", b"Ya\0\0"),
    ];
    let ran = cat(dir.write("a.tar", tar(&members)), "a.tar").ok();
    assert_eq!(ran.sorted_lines(), ["above", "contiguous", "first", "first", "second", "spelled"]);

    dir.write("bad.tar", tar(&[(b'0', b"\xE0.csv", b"k\na\nb,c\n")]));
    refused(&dir, "select", "bad.tar", "bad.tar/%E0.csv", Some(3));
    dir.write("volume.tar", tar(&[(b'M', b"a", b"the rest\n")]));
    refused(&dir, "wc", "volume.tar", "volume.tar", None).says("type `M`");
    dir.write("link.tar", tar(&[(b'0', b"_a", b"one\n"), (b'1', b"b", b"_a")]));
    refused(&dir, "wc", "link.tar", "link.tar", None).says("hard link");
}

#[test]
fn a_sparse_member_gives_its_data_and_its_holes() {
    let sparse = |records: &str, path: &[u8], stored: &[u8]| {
        let record = |text: &str| format!("{} GNU.sparse.{text}\n", text.len() + 15);
        let records: String = records.split(' ').map(record).collect();
        tar(&[(b'x', b"header", records.as_bytes()), (b'0', path, stored)])
    };
    let with_map = |map: &str| format!("{map:\0<512}a\nb\n").into_bytes();
    let (dir, latest) = (Dir::new(), "major=1 minor=0 name=k=1/f realsize=9");
    for archive in [
        sparse("size=9 numblocks=2 offset=0 numbytes=2 offset=5 numbytes=2", b"k=1/f", b"a\nb\n"),
        sparse("size=9 numblocks=2 name=k=1/f map=0,2,5,2", b"k=2/f", b"a\nb\n"),
        sparse(latest, b"k=2/f", &with_map("3\n0\n2\n5\n2\n9\n0\n")),
    ] {
        assert_eq!(
            cat(dir.write("a.tar", archive), "a.tar --where k=1").ok().text(),
            "a\n\0\0\0b\n\0\0\n"
        );
    }
    for map in ["2\n5\n2\n0\n2\n", "1\n8\n4\n", "1\n0\n2\n", "1\n0\n6\n", "9\n0\n", "x\n"] {
        dir.write("a.tar", sparse(latest, b"f", &with_map(map)));
        refused(&dir, "wc", "a.tar", "a.tar", None).says("corrupt");
    }
    dir.write("a.tar", sparse("size=9000000000 map=0,0", b"f", b""));
    refused(&dir, "wc", "a.tar", "a.tar", None).says("limit");
}

#[test]
fn no_member_of_a_zip_archive_vanishes() {
    // The writer takes only distinct names in UTF-8, so they are changed afterwards.
    let zip = |names: [&[u8; 5]; 2]| {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for name in ["name0", "name1"] {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(b"line\n").unwrap();
        }
        let mut bytes = zip.finish().unwrap().into_inner();
        for at in Vec::from_iter(memchr::memmem::find_iter(&bytes, "name")) {
            let name = names[usize::from(bytes[at + 4] - b'0')];
            bytes[at..at + 5].copy_from_slice(name);
        }
        bytes
    };
    let dir = Dir::new();
    for names in [[b"abcd\xE0", b"abcd\xE1"], [b"ab/cd", b"ab\\cd"], [b"abcde", b"abc\x95\\"]] {
        assert_eq!(cat(dir.write("a.zip", zip(names)), "a.zip").ok().text(), "line\nline\n");
    }
    dir.write("a.zip", zip([b"twice"; 2]));
    refused(&dir, "wc", "a.zip", "a.zip", None).says("two members of one name");
}
