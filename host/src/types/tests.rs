use super::number::Short;
use super::*;
use crate::job::{ColumnType, DateOrder, DecimalMark, Field, Padded, Spelling};

fn column<'a>(cells: impl IntoIterator<Item = &'a str>) -> Field {
    let mut field = Field::default();
    cells.into_iter().for_each(|cell| field.push(Some(cell.as_bytes())));
    field
}

fn evidence(cells: &[&str], stored: Stored) -> Evidence {
    let mut evidence = Evidence::default();
    evidence.add_all(column(cells.iter().copied()).view(), stored);
    evidence
}

fn decide(evidence: &Evidence) -> Decision {
    Table::default().with([evidence]).decide("x", evidence)
}

/// The type, with a `?` if it is in doubt.
fn summary(cells: &str, stored: Stored) -> String {
    let Decision { guess, doubt, .. } =
        decide(&evidence(&Vec::from_iter(cells.split('|')), stored));
    format!("{}{}", guess.column_type, if doubt.is_some() { "?" } else { "" })
}

const TEXT: &[(&str, &str)] = &[
    ("1|-20|0| 7 ", "integer"),
    ("1|NA|#N/A|null|\\N", "integer"),
    ("NA|NULL", "text"),
    ("NO|NA|SE", "text"),
    ("1|2.5|-.5|1e-3|NaN|-inf|+1.5", "float"),
    ("0.30000000000000004|1.000000000000000000e+00", "float"),
    ("1.459|2.100", "float"),
    ("nan", "text"),
    ("90210|02134", "text"),
    ("100|200|X9", "text"),
    ("+491234|+4412", "text"),
    ("7E999|1", "text?"),
    ("9007199254740993|0.5", "decimal(38,1)"),
    ("0.1234567890123456789012", "decimal(38,22)"),
    ("99999999999999.99|1", "decimal(38,2)"),
    ("12345678901234567890|12345678901234567891", "text"),
    ("12345678901234567890|7", "text?"),
    ("950.00|12,400.00", "float"),
    ("1,200,300|5|12,34,567", "integer"),
    ("9,50|1.299,99|1.200|1\u{a0}200,5|\u{2212}3", "float"),
    ("1,200|950", "integer"),
    ("1,459|1,501", "text?"),
    ("1\u{a0}200|2'400", "integer"),
    ("555 123 456|1.200.300", "text?"),
    ("9,50|2.5", "text?"),
    ("$5|$12.50", "text?"),
    ("5|(3.75)|#DIV/0!", "text?"),
    ("true|FALSE|NA", "boolean"),
    ("t|f", "text?"),
    ("Yes|No", "text?"),
    ("2024-02-29|2024/3/1|Sep 3, 2025|03-Sep-2025|3rd September 2025", "date"),
    ("2023-02-29", "text"),
    ("9/30/2025|1/2/2026", "date"),
    ("01.02.2026", "date"),
    ("01/02/2026", "text?"),
    ("13/02/2026|02/13/2026", "text?"),
    ("9/30/25", "text?"),
    ("1.2.10|2025.1.2|1234-5-6|10.0.0.1", "text"),
    ("2024-01-31 12:00|2024-01-31T12:00:00.25|2024-02-01", "timestamp(6)"),
    ("9/30/2025 1:05 PM", "timestamp(6)"),
    (
        "2024-01-31T12:00:00Z|2024-01-31 12:00:00+02|Wed, 03 Sep 2025 10:00:00 GMT",
        "timestamp(6,utc)",
    ),
    ("2024-01-31T12:00:00.000000001Z", "timestamp(9,utc)"),
    ("9999-01-31T12:00:00.000000001", "text"),
    ("2024-01-31T12:00:00Z|2024-01-31T12:00:00", "text?"),
];

const JSON: &[(&str, &str)] = &[
    (r#"1|"NA"|"""#, "integer"),
    (r#"1|1.200|"NaN""#, "float"),
    ("18446744073709551615|1", "unsigned"),
    ("18446744073709551615|-1", "decimal(38,0)"),
    ("1e999", "json"),
    (r#""90210"|"10001""#, "text"),
    (r#""9"|"100""#, "text?"),
    (r#""true"|"false""#, "text?"),
    (r#""a\n"|"\ud83d""#, "text"),
    (r#"1|"2""#, "json"),
    (r#"true|"true""#, "json"),
    ("1|true", "json"),
    ("true|false", "boolean"),
    (r#""2025-09-30"|"9/30/2025""#, "date"),
    ("[1,null]|[]|[2.5]", "list<float>"),
    ("[]", "list<null>"),
    (r#"[1,"a"]"#, "list<json>"),
    (r#"["9/30/2025"]|["NA"]"#, "list<text>"),
    (r#"{"a":1}|{"b":{"at":"2025-09-30"},"a":null}"#, "struct<a:integer,b:struct<at:date>>"),
    (r#"{"a":1,"a":2}"#, "json"),
    (r#"{"a":1}|[1]"#, "json"),
    ("{}", "json"),
];

#[test]
fn a_column_has_the_type_of_all_its_cells() {
    for (cases, stored) in [(TEXT, Stored::Text), (JSON, Stored::Json)] {
        for &(cells, expected) in cases {
            assert_eq!(summary(cells, stored), expected, "{cells}");
        }
    }
    let strays = |numbers| summary(&format!("{}oops", "12|".repeat(numbers)), Stored::Text);
    assert_eq!([strays(99), strays(100)], ["text", "text?"]);
    let wide = Vec::from_iter((0..300).map(|key| format!(r#"{{"k{key}":{key}}}"#))).join("|");
    assert_eq!(summary(&wide, Stored::Json), "map<text,integer>");
}

/// A task that finds no misfit vouches for the guess, and a second plan is the last.
#[test]
fn a_guess_fits_just_the_cells_that_would_not_change_it() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (cases, stored) in [(TEXT, Stored::Text), (JSON, Stored::Json)] {
        for _ in 0..30_000 {
            let groups = [rng.usize(..cases.len()), rng.usize(..cases.len())];
            let pool: Vec<_> = groups.iter().flat_map(|&it| cases[it].0.split('|')).collect();
            let cells: Vec<_> =
                (0..rng.usize(1..5)).map(|_| pool[rng.usize(..pool.len())]).collect();
            let (first, rest) = cells.split_at(rng.usize(..=cells.len()));
            let fits = |decision: &Decision| {
                let Some(mut caster) = Caster::guessed(&decision.guess, stored) else {
                    return true;
                };
                let all = column(cells.iter().copied());
                let misfits = caster.plain(all.view()).misfits;
                if let Some(cast) = caster.array(all.view()) {
                    assert_eq!(cast.misfits, misfits, "{cells:?}");
                }
                let is_wrong = |&row: &usize| caster.fault("x", cells[row].as_bytes()).wrong_guess;
                !misfits.iter().any(is_wrong)
            };
            let (guess, mut joined) = (decide(&evidence(first, stored)), evidence(first, stored));
            joined.join(evidence(rest, stored));
            let whole = decide(&evidence(&cells, stored));
            assert_eq!(decide(&joined), whole, "{cells:?}");
            assert!(fits(&whole), "{cells:?} as {whole:?}");
            // A lone surrogate is a bad record, and an order or a mark that is known may admit more.
            let is_exempt = guess.guess.spelling != Spelling::default()
                || cells.iter().any(|it| it.contains("ud83d"))
                || guess.guess.column_type.to_string().contains("json");
            if fits(&guess) && !is_exempt {
                assert_eq!(guess.guess.column_type, whole.guess.column_type, "{first:?}, {rest:?}");
            }
        }
    }
}

#[test]
fn the_short_way_to_a_number_agrees_with_the_long_one() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut found = 0;
    for _ in 0..200_000 {
        let byte = |_| rng.choice(b"01234567890123456789012345678900.-/:e \xba").copied().unwrap();
        let bytes: Vec<_> = (0..24).map(byte).collect();
        let cell = Padded::within(&bytes[..rng.usize(18..=24)], 0..rng.usize(..18));
        let Some(short) = Short::parse(cell) else { continue };
        let number = Number::parse(&cell).filter(|it| !it.is_code()).unwrap();
        assert_eq!(number.scaled(38, short.scale as u8), Some(short.signed().into()));
        assert_eq!(number.as_float().map(f64::to_bits), short.as_float().map(f64::to_bits));
        found += 1;
    }
    assert!(found > 30_000);
}

#[test]
fn each_kind_has_one_form_and_loses_nothing() {
    let (plain, german) = (
        Spelling::default(),
        Spelling { decimal: Some(DecimalMark::Comma), date_order: Some(DateOrder::Dmy) },
    );
    let cases = [
        ("integer", plain, " 007 ", Some("7")),
        ("integer", plain, "7.0", Some("7")),
        ("integer", plain, "7.5", None),
        ("integer", plain, "9223372036854775808", None),
        ("integer", german, "-1.200", Some("-1200")),
        ("unsigned", plain, "9223372036854775808", Some("9223372036854775808")),
        ("unsigned", plain, "-1", None),
        ("float", plain, "1", Some("1.0")),
        ("float", plain, "nan", Some("NaN")),
        ("float", plain, "1,5", None),
        ("float", german, "1,5", Some("1.5")),
        ("float", german, "1.5", None),
        ("Decimal(4, 2)", plain, "1.5", Some("1.50")),
        ("decimal(4,2)", plain, "1.505", None),
        ("decimal(5,2)", plain, "-.5", Some("-0.50")),
        ("decimal(5,2)", plain, "-0", Some("0.00")),
        ("decimal(5,2)", plain, "12345e-2", Some("123.45")),
        ("decimal(5,2)", plain, "1000", None),
        ("decimal(5,2)", plain, "1e99999999999", None),
        ("boolean", plain, "Yes", Some("true")),
        ("date", plain, "2026-1-2", Some("2026-01-02")),
        ("date", plain, "-infinity", Some("-infinity")),
        ("date", plain, "2026-01-02 10:00", None),
        ("date", plain, "01/02/2026", None),
        ("date", german, "01/02/2026", Some("2026-02-01")),
        ("date", german, "3-Sep-69", Some("1969-09-03")),
        ("timestamp", plain, "2026-01-02 10:00:00.5", Some("2026-01-02T10:00:00.500")),
        ("timestamp", plain, "Jan 2, 2026 12:05 am", Some("2026-01-02T00:05:00")),
        ("timestamp", plain, "2026-01-02T", None),
        ("timestamp(3,utc)", plain, "2026-01-02T10:00:00+02:00", Some("2026-01-02T08:00:00Z")),
        ("timestamp(utc)", plain, "2026-01-02T07:00:00 -0500", Some("2026-01-02T12:00:00Z")),
        ("timestamp(utc)", plain, "2026-01-02 12:00:00.000 UTC", Some("2026-01-02T12:00:00Z")),
        ("timestamp(3)", plain, "2026-01-02 10:00:00.0001", None),
        ("json", plain, "{", None),
    ];
    for (kind, spelling, cell, expected) in cases {
        let mut out = Vec::new();
        let converted = convert(cell.as_bytes(), parse_kind(kind).unwrap(), spelling, &mut out);
        assert_eq!(converted.map(|()| &out[..]), expected.map(str::as_bytes), "{cell} as {kind}");
    }
}

#[test]
fn an_array_has_a_null_for_each_null_and_misfit() {
    let of = ColumnType::Kind(parse_kind("decimal(5,2)").unwrap());
    let mut caster = Caster::declared(of, Spelling::default(), Stored::Text);
    let cast = caster.array(column(["-1.5", "", " 2 ", "NA", "1000", "0.125"]).view()).unwrap();
    let expected =
        arrow_array::Decimal128Array::from(vec![Some(-150), None, Some(200), None, None, None]);
    assert_eq!(&*cast.values, &expected.with_precision_and_scale(5, 2).unwrap());
    assert_eq!((cast.misfits, caster.notice()), (vec![4, 5], Some(NULL_NOTICE)));
}
