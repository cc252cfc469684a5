//! The fuzz targets for input files.

use super::in_memory::{Case, MEMORY, rows_of};
use super::{MapInput, Reader};
use crate::format::{arrow, parquet, workbook};
use crate::job::{
    Batch, ColumnKind, ColumnSpec, ErrorKind, Found, Meter, Quote, ReadOptions, Records, Result,
    Scan, Source, TypedRows,
};
use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, RecordBatch, TimestampSecondArray};
use std::io::{Cursor, Write};
use std::sync::Arc;

/// A small file may rightly unpack to billions of rows, so only this many batches are read.
const PARQUET_BATCHES: usize = 8;

/// The first byte chooses the dialect.
pub fn csv(bytes: &[u8]) {
    let [dialect, share, text @ ..] = bytes else { return };
    let has = |bit: u8| dialect >> bit & 1 == 1;
    let fields = if has(0) { ["1", "2"] } else { ["a", "b"] };
    let mut case = Case::new("a.csv", text, rows_of(&fields), usize::MAX);
    case.options = ReadOptions {
        no_header: has(0),
        delimiter: has(1).then_some(b';'),
        quote: if has(2) { Quote(None) } else { Quote::default() },
        escape: has(3).then_some(b'\\'),
        comment: has(4).then_some(b'#'),
        nulls: has(5).then(|| "NA".into()).into_iter().collect(),
        skip_rows: has(6).into(),
        union_by_name: has(7),
        ..ReadOptions::default()
    };
    is_the_same_in_splits(&case, *share);
}

pub fn csv_seeds() -> Vec<Vec<u8>> {
    let texts = [
        "a,b\n1,2\n\"x\"\"\n,\",NA\r\n3,4,5\n6,\n",
        "\u{feff}# note\nb;a\n\"q\\\"\";é\n#\n1;2\n\x1a",
        "sep=|\ntitle\na|b|b\n1|2|3\n",
    ];
    let seed = |dialect: u8| texts.map(|text| [&[dialect, 3], text.as_bytes()].concat());
    [0, 1, 2, 4, 0b11010, 0b1110_0000].into_iter().flat_map(seed).collect()
}

/// The first byte chooses the kinds that the fields are read as.
pub fn jsonl(bytes: &[u8]) {
    let [kinds, share, text @ ..] = bytes else { return };
    let mut source = rows_of(&["a", "b", "c.d"]);
    let Source::Rows { fields, .. } = &mut source else { unreachable!() };
    for (bit, field) in fields.iter_mut().enumerate() {
        field.kind = if kinds >> bit & 1 == 1 { ColumnKind::Json } else { ColumnKind::Text };
    }
    is_the_same_in_splits(&Case::new("a.jsonl", text, source, usize::MAX), *share);
}

pub fn jsonl_seeds() -> Vec<Vec<u8>> {
    let texts = [
        "{\"a\":1.5e3,\"b\":\"\\u00e9\\n\"}\n\n{\"c\":{\"d\":[1,null]},\"x\":NaN}\r\n{\"a\":\n",
        "[\n {\"a\": true,\n  \"c.d\": {}},\n {\"b\": \"\\ud83d\\ude00\"}\n]",
        "{\"a\":1}{\"a\":2} {\n\"b\":-Infinity}\n",
    ];
    let seed = |kinds: u8| texts.map(|text| [&[kinds, 3], text.as_bytes()].concat());
    [0, 7].into_iter().flat_map(seed).collect()
}

/// The bytes are a sheet's XML, since a change to the workbook's own would fail its checksums.
pub fn xlsx(sheet: &[u8]) {
    let link = |kind: &str, to: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(
            r#"<Relationships><Relationship Id="a" Type="{kind}" Target="{to}"/></Relationships>"#
        )
    };
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, part) in [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/a.xml").as_bytes()),
        ("xl/workbook.xml", br#"<workbook><sheets><sheet name="a" r:id="a"/></sheets></workbook>"#),
        ("xl/sharedStrings.xml", b"<sst><si><t>a</t></si></sst>"),
        (
            "xl/styles.xml",
            br#"<styleSheet><cellXfs><xf/><xf numFmtId="22"/></cellXfs></styleSheet>"#,
        ),
        ("xl/worksheets/a.xml", sheet),
    ] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).expect("it is in memory");
        zip.write_all(part).expect("it is in memory");
    }
    let bytes = zip.finish().expect("it is in memory").into_inner();
    let (case, mut csv) = (Case::new("a.xlsx", &bytes, rows_of(&[]), usize::MAX), Vec::new());
    match workbook::to_csv(
        &*case.files,
        &case.file,
        &case.options,
        MEMORY,
        &Meter::default(),
        &mut csv,
    ) {
        Ok(_) if csv.is_empty() => {}
        Ok(_) => is_the_same_in_splits(&Case::new("a.xlsx", &csv, rows_of(&["a"]), usize::MAX), 3),
        Err(fault) => assert_eq!(fault.kind, ErrorKind::Input, "{fault}"),
    }
}

pub fn xlsx_seeds() -> Vec<Vec<u8>> {
    let rows = r#"<row><c t="s"><v>0</v></c><c r="C1" t="inlineStr"><is><t>b,"</t></is></c></row>
        <row r="3"><c s="1"><v>46054.5</v></c><c r="C3" t="b"><f>A1</f><v>1</v></c></row>
        <row><c t="e"><v>#N/A</v></c><c r="C4"><v>1.5e3</v></c></row>"#;
    vec![format!("<worksheet><sheetData>{rows}</sheetData></worksheet>").into()]
}

pub fn arrow(bytes: &[u8]) {
    let (case, mut copy) = (Case::new("a.arrow", bytes, rows_of(&[]), usize::MAX), Vec::new());
    match arrow::to_parquet(&*case.files, &case.file, MEMORY, &Meter::default(), &mut copy) {
        Ok(()) => parquet(&copy),
        Err(fault) => assert_eq!(fault.kind, ErrorKind::Input, "{fault}"),
    }
}

/// A file, and a stream.
pub fn arrow_seeds() -> Vec<Vec<u8>> {
    let words: ArrayRef = Arc::new(DictionaryArray::<Int8Type>::from_iter([Some("a"), None]));
    let times: ArrayRef = Arc::new(TimestampSecondArray::from(vec![0, 1 << 30]));
    let write = || {
        let batch = RecordBatch::try_from_iter([("a", words), ("b", times)])?;
        let mut file = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &batch.schema())?;
        let mut stream = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema())?;
        file.write(&batch).and(stream.write(&batch))?;
        [file.into_inner(), stream.into_inner()].into_iter().collect::<Result<_, _>>()
    };
    write().expect("it is in memory")
}

fn is_the_same_in_splits(case: &Case, share: u8) {
    let whole = case.read_whole();
    assert!(whole.error.iter().all(|fault| fault.kind == ErrorKind::Input), "{:?}", whole.error);
    let in_splits = case.read(1 + case.file.size / (2 + u64::from(share % 8))).0;
    assert_eq!(in_splits.error.is_some(), whole.error.is_some(), "{in_splits:?}, {whole:?}");
    if whole.error.is_none() {
        assert_eq!(in_splits, whole);
    }
}

pub fn parquet(bytes: &[u8]) {
    let case = Case::new("a.parquet", bytes, rows_of(&[]), usize::MAX);
    for takes_batches in [false, true] {
        if let Err(fault) = read_parquet(&case, Scan { takes_batches, condition: None }) {
            assert_eq!(fault.kind, ErrorKind::Input, "{fault}");
        }
    }
}

fn read_parquet(case: &Case, scan: Scan) -> Result<()> {
    let columns = parquet::columns(&case.files, &case.file, &[])?;
    let typed = |it: &ColumnSpec| ColumnSpec::typed(&it.name, it.column_type().in_batches());
    let fields = if scan.takes_batches { columns.iter().map(typed).collect() } else { columns };
    if fields.is_empty() {
        return Ok(());
    }
    let (source, split) = (Source::Rows { input: String::new(), fields, scan }, case.whole_split());
    let input = MapInput { source: &source, ..case.input(&split) };
    let mut reader = Reader::new(input, [].into());
    for _ in 0..PARQUET_BATCHES {
        match reader.next()? {
            Some(Found::Bad { fault, .. }) => return Err(fault),
            Some(Found::Batch(Batch { records: Records::Typed(typed), .. })) => {
                let crossed =
                    TypedRows::checked(typed.rows as u32, typed.types.clone(), typed.flatten());
                crossed.expect("an app can rely on the rules of a batch");
            }
            Some(_) => {}
            None => break,
        }
    }
    Ok(())
}
