use super::*;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::fmt::Debug;

fn encode<T: Data>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut bytes, true);
    bytes
}

fn rendered<T: Data>(value: T) -> String {
    let mut text = Vec::new();
    T::render(&encode(&value), &mut text);
    String::from_utf8(text).unwrap()
}

fn sorts_as_its_type<T: Data + PartialOrd + Debug>(mut make: impl FnMut(&mut Rng) -> T) {
    let rng = &mut Rng::with_seed(3);
    for _ in 0..5_000 {
        let (a, b) = (make(rng), make(rng));
        assert_eq!(decode::<T>(&encode(&a)), a);
        assert_eq!(Some(encode(&a).cmp(&encode(&b))), a.partial_cmp(&b), "{a:?} against {b:?}");
    }
}

fn signed(rng: &mut Rng) -> i64 {
    let edge = rng.choice([i64::MIN, i64::MAX, -257, -121, 0, 119, 247, 255]).unwrap();
    if rng.bool() { edge.wrapping_add(rng.i64(-1..=1)) } else { rng.i64(..) >> rng.u8(..64) }
}

fn string(rng: &mut Rng) -> String {
    (0..rng.u8(..4)).map(|_| rng.choice(['\0', '\u{1}', 'a', 'ÿ']).unwrap()).collect()
}

fn bytes(rng: &mut Rng) -> Vec<u8> {
    (0..rng.u8(..4)).map(|_| rng.choice([0, 1, 0xfe, 0xff]).unwrap()).collect()
}

#[test]
fn numbers_sort_as_their_type() {
    sorts_as_its_type(signed);
    sorts_as_its_type(|rng| signed(rng) as u64);
    sorts_as_its_type(|rng| signed(rng) as i8);
    sorts_as_its_type(|rng| signed(rng) as f64 / 7.0);
    sorts_as_its_type(|rng| rng.choice([f32::MIN, -0.0, 0.0, 1e-40, f32::INFINITY]).unwrap());
}

#[test]
fn compounds_sort_as_their_type() {
    sorts_as_its_type(|rng| (string(rng), signed(rng), string(rng)));
    sorts_as_its_type(|rng| (bytes(rng), bytes(rng)));
    sorts_as_its_type(|rng| (Reverse(bytes(rng)), Reverse((string(rng), signed(rng)))));
    sorts_as_its_type(|rng| (rng.bool().then(|| string(rng)), (), rng.bool()));
}

#[derive(Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
enum Shape {
    Dot,
    Line(i64),
    Label { text: String, marks: Vec<Option<i16>> },
}

#[test]
fn serde_types_sort_as_their_type() {
    sorts_as_its_type(|rng| {
        let marks = (0..rng.u8(..3)).map(|_| rng.bool().then(|| rng.i16(-2..2))).collect();
        let shapes =
            [Shape::Dot, Shape::Line(signed(rng)), Shape::Label { text: string(rng), marks }];
        (Serde(rng.choice(shapes).unwrap()), string(rng))
    });
}

#[test]
fn serde_types_with_a_form_for_people_read_back_too() {
    sorts_as_its_type(|rng| Serde(std::net::IpAddr::from([10, 0, rng.u8(..2), rng.u8(..)])));
}

#[test]
fn json_holds_what_serde_cannot() {
    let value = (Json(serde_json::json!({"a\0": [1, null]})), Json("x".to_owned()));
    assert_eq!(decode::<(Json<serde_json::Value>, Json<String>)>(&encode(&value)), value);
}

#[test]
fn compounds_are_written_as_json_and_the_rest_plainly() {
    assert_eq!(rendered(("a\"".to_owned(), -1, None::<u8>, 0.5)), r#"["a\"",-1,null,0.5]"#);
    assert_eq!(rendered(Reverse("a\"".to_owned())), "a\"");
    assert_eq!(rendered(Serde(Shape::Line(4))), r#"{"Line":4}"#);
    assert_eq!([rendered(-f64::NAN), rendered(1.0), rendered(0.1f32)], ["NaN", "1.0", "0.1"]);
}

fn read(text: &str, mark: Option<char>) -> String {
    Decimal::parse(text, mark).map_or_else(|error| error.message().into(), rendered)
}

#[test]
fn decimals_are_read_as_people_write_them() {
    let big = "-99999999999999999999999999999999999.999";
    let plain =
        [("007", "7"), (" +1.50 ", "1.50"), ("-.5", "-0.5"), ("5.", "5"), ("−3", "-3"), (big, big)];
    let fancy = [
        ("1.5e3", "1500"),
        ("2E-3", "0.002"),
        ("1,234.50", "1234.50"),
        ("1,234,567", "1234567"),
        ("1'000", "1000"),
    ];
    for (text, value) in plain.into_iter().chain(fancy) {
        assert_eq!(read(text, None), value);
    }
    for (text, value) in
        [("1,5", "1.5"), ("1.234,50", "1234.50"), ("1\u{a0}234", "1234"), ("1.234", "1234")]
    {
        assert_eq!(read(text, Some(',')), value);
    }
    assert_eq!(read("1,234", Some('.')), "1234");
}

#[test]
fn a_doubtful_decimal_is_refused_with_the_reason() {
    let not_numbers = [
        "", "-", ".", "n/a", "NaN", "1.2.3", "1e", "--1", "$5", "a,000", "1 2", "1,23,456", "0x10",
    ];
    for text in not_numbers {
        assert_eq!(read(text, None), format!("`{text}` is not a number"));
    }
    for text in ["1,5", "1.234,50", "0,123"] {
        assert!(read(text, None).ends_with("seems to have `,` as its decimal mark"), "{text}");
    }
    assert!(read("1.5", Some(',')).ends_with("seems to have `.` as its decimal mark"));
    assert!(read("1,234", None).ends_with("could mean two things"));
    for text in ["1e38", "1e-39", &"9".repeat(39)] {
        assert!(read(text, None).ends_with("has more than 38 digits"), "{text}");
    }
}

#[test]
fn decimals_add_exactly_or_not_at_all() {
    let number = |text| Decimal::parse(text, None).unwrap();
    assert_eq!(rendered(["0.1", "0.20", "-1"].map(number).into_iter().sum::<Decimal>()), "-0.70");
    assert_eq!(
        rendered(["9e18", "9e18"].map(number).into_iter().sum::<Decimal>()),
        "18000000000000000000"
    );
    assert_eq!(number("9e37").checked_add(number("1e37")), None);
    assert_eq!(number("1e30").checked_add(number("1e-30")), None);
}

fn decimal(rng: &mut Rng) -> Decimal {
    let units = rng.i128(..) >> rng.u8(2..128);
    Decimal::new(units, rng.u8(..=38)).unwrap()
}

#[test]
fn decimals_compare_and_sort_by_value() {
    let rng = &mut Rng::with_seed(5);
    for _ in 0..5_000 {
        let (a, b) = (decimal(rng), decimal(rng));
        assert_eq!(a.to_f64(), a.to_string().parse::<f64>().unwrap());
        assert_eq!(decode::<Serde<Decimal>>(&encode(&Serde(a))).0, a);
        assert_eq!(decode::<Decimal>(&encode(&a)), a);
        assert_eq!(encode(&a).cmp(&encode(&b)), a.compare(&b).then(a.scale().cmp(&b.scale())));
        if a.to_f64() != b.to_f64() {
            assert_eq!(Some(a.compare(&b)), a.to_f64().partial_cmp(&b.to_f64()));
            assert_eq!(encode(&Serde(a)).cmp(&encode(&Serde(b))), a.compare(&b));
        }
    }
}

#[test]
fn decimals_multiply_and_round() {
    let number = |text| Decimal::parse(text, None).unwrap();
    let total = number("19.99").checked_mul(3.into()).unwrap().checked_sub(number("0.005"));
    assert_eq!(total, Some(number("59.965")));
    for (text, scale, rounded) in [("59.965", 2, "59.97"), ("-0.5", 0, "-1"), ("1.4", 3, "1.400")] {
        assert_eq!(number(text).round(scale), Some(number(rounded)));
    }
    assert_eq!(number("1e20").checked_mul(number("1e18")), None);
    assert_eq!(number("1").round(200), None);
}

#[test]
fn a_number_stays_exact_until_a_float_or_its_many_decimals_come() {
    let sum = |texts: &[&str]| {
        let mut sum = Number::default();
        for text in texts {
            let exact = Decimal::parse(text, None).map(Number::from);
            sum += decode(&encode(&exact.unwrap_or_else(|_| text.parse::<f64>().unwrap().into())));
        }
        rendered(sum)
    };
    assert_eq!(sum(&["0.1", "0.20", "9007199254740993"]), "9007199254740993.30");
    assert_eq!(sum(&["5.551115123125783e-17", "2500000.0", "1"]), "2500001.0");
    assert_eq!([sum(&["1e-300", "1e-300"]), sum(&["1", "NaN", "1"])], ["2e-300", "NaN"]);
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Tagged {
    Reading { value: Option<f64>, label: String },
}

#[derive(Debug, Serialize, Deserialize)]
enum Floats {
    Some { plain: f64, narrow: Vec<f32>, by_key: std::collections::BTreeMap<i8, (f64, Tagged)> },
}

#[test]
fn json_keeps_every_float() {
    let rng = &mut Rng::with_seed(6);
    let odd = [0.9238915434129175, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 5e-324, 1e19];
    let random = (0..5_000).flat_map(|_| [rng.f64(), f64::from_bits(rng.u64(..))]);
    for float in odd.into_iter().chain(random) {
        let tagged = Tagged::Reading { value: Some(float), label: "NaN".into() };
        let by_key = [(-1, (float, tagged))].into();
        let value = Json(Floats::Some { plain: float, narrow: vec![float as f32], by_key });
        assert_eq!(format!("{:?}", decode::<Json<Floats>>(&encode(&value))), format!("{value:?}"));
    }
}

#[test]
fn floats_without_digits_are_written_as_strings() {
    let floats = vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    let written = r#"["NaN","inf","-inf"]"#;
    assert_eq!(rendered(Json(floats.clone())), written);
    assert_eq!(rendered(Serde(floats.clone())), written);
    assert_eq!(rendered((floats[0], Some(floats[1]), Json(floats[2]))), written);
    assert_eq!(
        format!("{:?}", crate::json::read::<Vec<f64>>(written).unwrap()),
        "[NaN, inf, -inf]"
    );
    assert_eq!(rendered(Json(r#""\u004eaN""#.to_owned())), r#""\"\\u004eaN\"""#);
}

#[test]
fn json_that_is_nested_too_deeply_is_an_error() {
    let deep = "[".repeat(1_000) + &"]".repeat(1_000);
    let error = crate::json::read::<serde_json::Value>(&deep).unwrap_err();
    assert!(error.to_string().contains("more than 128 levels"));
}

#[test]
fn times_sort_as_their_type_and_read_back() {
    let time = |rng: &mut Rng| {
        let nanos = rng.choice([0, 500_000_000, 1]).unwrap();
        Timestamp(chrono::DateTime::from_timestamp(signed(rng) >> 22, nanos).unwrap())
    };
    sorts_as_its_type(|rng| (time(rng).date(), time(rng)));
    sorts_as_its_type(|rng| Serde((LocalTimestamp(time(rng).naive_utc()), time(rng).date())));
    let rng = &mut Rng::with_seed(7);
    for time in (0..1_000).map(|_| time(rng)) {
        assert_eq!(rendered(time).parse(), Ok(time));
        assert_eq!(rendered(time.date()).parse(), Ok(time.date()));
    }
}

#[test]
fn times_are_read_as_databases_write_them() {
    for rest in
        ["T12:00:00Z", " 12:00:00", " 12:00", " 12:00:00 UTC", " 13:00:00+01", "T06:30:00.0-0530"]
    {
        let time = format!("2024-02-29{rest}").parse::<Timestamp>();
        assert_eq!(time.map(rendered).as_deref(), Ok("2024-02-29T12:00:00Z"));
    }
    for text in ["01-02-03", "2023-02-29", "2024-02-29T25:00", "2024-02-29T12:00+01:00x", "17", ""]
    {
        assert!(text.parse::<Timestamp>().is_err(), "{text}");
    }
    assert_eq!("2024-02-29 00:00:00".parse::<Date>().map(rendered).unwrap(), "2024-02-29");
    assert!("2024-02-29 00:00:01".parse::<Date>().is_err());
}
