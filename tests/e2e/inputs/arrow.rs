//! Arrow IPC files and streams.

use super::*;
use crate::sql::{ready_dir, rows};
use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, Date64Array, Decimal128Array, DictionaryArray, Int32Array, Int64Array,
};
use arrow_array::{
    IntervalYearMonthArray, NullArray, RecordBatch, StringArray, TimestampSecondArray,
};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use std::sync::Arc;

/// A file and a stream, each with that batch twice.
fn written(columns: Vec<(&str, ArrayRef)>) -> [Vec<u8>; 2] {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut file = FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    (0..2).for_each(|_| file.write(&batch).and(stream.write(&batch)).unwrap());
    [file.into_inner().unwrap(), stream.into_inner().unwrap()]
}

fn orders() -> [Vec<u8>; 2] {
    let amounts = Decimal128Array::from(vec![Some(150), None]).with_precision_and_scale(9, 2);
    written(vec![
        ("id", Arc::new(Int64Array::from(vec![1, (1 << 53) + 1]))),
        ("zip", Arc::new(DictionaryArray::<Int32Type>::from_iter(["10001", "9"]))),
        ("amount", Arc::new(amounts.unwrap())),
        ("day", Arc::new(Date64Array::from(vec![0, 86_400_000]))),
        ("at", Arc::new(TimestampSecondArray::from(vec![0, 61]))),
    ])
}

#[test]
fn a_file_and_a_stream_keep_their_types() {
    let (dir, [file, stream]) = (ready_dir(), orders());
    dir.write("t.arrow", &file).write("t.arrows", stream).write("upload", file);
    let query = "select max(id), max(zip), sum(amount), max(day) + 1, max(at) from input";
    for args in ["t.arrow", "t.arrows", "t.arrow --split-size 100", "upload --format arrow"] {
        let expected = "9007199254740993,9,3.00,1970-01-03,1970-01-01T00:01:01\n";
        assert_eq!(rows(&dir, query, args), expected, "{args}");
    }
    let args = "t.arrow --param fields=zip --where 'id > 1' --cache cache";
    assert_eq!(select(&dir, args), json!([{"zip": "9"}, {"zip": "9"}]));
    refused(&dir, "select", "upload", "upload", None).says("--format arrow");
    refused(&dir, "wc", "t.arrow", "t.arrow", None).says("reads lines");
}

#[test]
fn a_stream_under_another_name_is_not_taken_for_text() {
    let dir = Dir::new();
    dir.write("piped", &orders()[1]);
    refused(&dir, "select", "piped", "piped", None).says("--format arrow");
}

#[test]
fn a_restricted_data_set_shows_only_its_share_of_a_file() {
    let dir = Dir::new();
    let set =
        "[t]\npath = 't.feather'\nwhere = 'id = 1'\nfields = ['zip']\nmask = { zip = 'last(2)' }";
    dir.write("t.feather", &orders()[0]).write("catalog.toml", set);
    assert_eq!(select(&dir, "--catalog catalog.toml"), json!([{"zip": "01"}, {"zip": "01"}]));
}

#[test]
fn a_batch_is_copied_within_the_memory() {
    let (dir, texts) = (Dir::new(), StringArray::from(vec!["a".repeat(1 << 20); 17]));
    dir.write("t.arrow", &written(vec![("a", Arc::new(texts))])[0]);
    refused(&dir, "select", "t.arrow --memory 64MiB", "t.arrow", None).says("raise --memory");
    assert_eq!(select(&dir, "t.arrow --memory 1GiB --where 'a is null'"), json!([]));
}

#[test]
fn a_harmful_file_is_a_bad_file() {
    let (dir, [file, stream]) = (Dir::new(), orders());
    let long = Arc::new(StringArray::from(vec!["a".repeat(1 << 20)]));
    let copies = DictionaryArray::new(Int32Array::from(vec![0; 10_000]), long);
    let one = |array: ArrayRef| written(vec![("a", array)])[0].clone();
    // The length of its batch and of its array, and the count of its nulls.
    let mut nulls = one(Arc::new(NullArray::new(0x0001_2345)));
    while let Some(at) = nulls.windows(8).position(|it| it == 0x0001_2345_u64.to_le_bytes()) {
        nulls[at + 5] = 1;
    }
    dir.write("good.arrow", one(Arc::new(Int32Array::from(vec![1]))));
    for (bytes, cause) in [
        (file[..file.len() - 1].to_vec(), "truncated or corrupt"),
        (stream[..stream.len() - 20].to_vec(), "truncated or corrupt"),
        (stream.repeat(2), "truncated or corrupt"),
        (one(Arc::new(copies)), "unpacks to over"),
        (nulls, "unpacks to over"),
        (one(Arc::new(IntervalYearMonthArray::from(vec![1]))), "an interval"),
        (b"a\n1\n".to_vec(), "--format"),
    ] {
        dir.write("bad.arrow", bytes);
        refused(&dir, "select", "bad.arrow", "bad.arrow", None).says(cause);
        let rows = select(&dir, "bad.arrow good.arrow --max-bad-files 1");
        assert_eq!(rows, json!([{"a": 1}, {"a": 1}]));
    }
}

#[test]
#[ignore = "needs pyarrow and Polars"]
fn what_pyarrow_and_polars_write_gives_the_rows_of_their_parquet() {
    let dir = Dir::new();
    let program = r#"
import datetime, decimal, polars, pyarrow as pa, pyarrow.feather, pyarrow.parquet as pq
at = datetime.datetime(2026, 1, 31, 9, 30)
t = pa.table({
    "id": range(3000),
    "text": pa.array(["a long enough string", None, ""] * 1000).dictionary_encode(),
    "amount": [decimal.Decimal("1.50"), None, decimal.Decimal("-2.25")] * 1000,
    "times": pa.array([[at], None, []] * 1000, pa.list_(pa.timestamp("s", "UTC"))),
    "point": [{"x": 1.5, "on": at.date()}, None, {"x": None, "on": None}] * 1000,
    "nothing": pa.nulls(3000),
})
pq.write_table(t, "t.parquet")
for codec in ["uncompressed", "lz4", "zstd"]:
    pyarrow.feather.write_feather(t, f"{codec}.feather", compression=codec, chunksize=700)
    polars.from_arrow(t).write_ipc(f"{codec}.arrow", compression=codec)
    polars.from_arrow(t).write_ipc_stream(f"{codec}.arrows", compression=codec)
"#;
    python(&dir, program);
    let expected = select(&dir, "t.parquet");
    for codec in ["uncompressed", "lz4", "zstd"] {
        for suffix in ["feather", "arrow", "arrows"] {
            assert!(select(&dir, &format!("{codec}.{suffix}")) == expected, "{codec}.{suffix}");
        }
    }
}
