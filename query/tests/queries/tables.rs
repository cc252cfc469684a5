//! What only a table or a parameter can show: stored types, spellings and doubts.

use crate::engine;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use datafusion::arrow::json::ReaderBuilder;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{LogicalPlan, TableSource, builder::table_source};
use datafusion::prelude::SessionConfig;
use mr_query::{session, sql};
use std::collections::HashMap;
use std::sync::Arc;

const ROWS: &str = r#"
{"Id": 1, "tiny": 127, "huge": 18446744073709551615, "price": 0.06, "day": "2024-01-02", "at": "2024-01-02T03:04:05.123456789",
 "user": {"Name": "ann", "tags": ["a", "b"]}, "items": [{"n": 1}, {"n": 2}], "counts": {"x": 5}, "doc": "{\"k\": [1, 2]}", "code": "1.200"}
{"Id": 2, "tiny": -128, "huge": 1, "price": 0.05, "code": "1.200"}
"#;

/// `text` is as it crosses the wall, or as queries see it.
fn schema(text: DataType) -> Schema {
    let field = |name: &str, data_type| Field::new(name, data_type, true);
    let list = |element| DataType::new_list(element, true);
    let members = |fields: Vec<Field>| DataType::Struct(fields.into());
    let metadata = |key: &str, value: &str| HashMap::from([(key.to_owned(), value.to_owned())]);
    let key = Field::new("key", DataType::Utf8, false);
    Schema::new(vec![
        field("Id", DataType::Int64),
        field("tiny", DataType::Int8),
        field("huge", DataType::UInt64),
        field("price", DataType::Decimal128(15, 2)),
        field("day", DataType::Date32),
        field("at", DataType::Timestamp(TimeUnit::Nanosecond, None)),
        field(
            "user",
            members(vec![field("Name", DataType::Utf8), field("tags", list(DataType::Utf8))]),
        ),
        field("items", list(members(vec![field("n", DataType::Int64)]))),
        Field::new_map("counts", "entries", key, field("value", DataType::Int64), false, true),
        field("doc", text.clone()).with_metadata(metadata("ARROW:extension:name", "arrow.json")),
        field("code", text).with_metadata(metadata(sql::DOUBT, "code may be numbers")),
    ])
}

fn table() -> RecordBatch {
    ReaderBuilder::new(Arc::new(schema(DataType::Utf8)))
        .build(ROWS.as_bytes())
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
}

fn run(query: &str) -> Vec<String> {
    let mut job = engine::job(true);
    job.tables.insert("Orders".into(), table());
    let params = [("n", "2"), ("day", "2024-01-02"), ("text", "x' or '1' = '1"), ("span", "1 day")];
    job.params = params.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    engine::run(&job, query).unwrap_or_else(|error| panic!("{error}"))
}

struct Orders;

impl sql::Catalog for Orders {
    fn table_names(&self) -> Vec<String> {
        vec!["orders".into()]
    }

    fn table(&self, _: &str, _: &[String]) -> Result<Arc<dyn TableSource>> {
        Ok(table_source(&schema(DataType::Utf8View)))
    }

    fn parameter(&self, _: &str) -> Option<mr_query::sql::Parameter> {
        Some(mr_query::sql::Parameter::Text("2".into()))
    }
}

fn state() -> SessionState {
    let mut state = session::planning(SessionConfig::new()).build();
    state.execution_props_mut().query_execution_start_time = "2024-03-15T10:30:00Z".parse().ok();
    state
}

fn plan(query: &str) -> Result<LogicalPlan, String> {
    sql::logical_plan(query, &Orders, &state(), &mut Default::default())
        .map_err(|error| sql::explain(query, &error))
}

#[test]
fn results_keep_the_tables_spelling_and_have_distinct_names() {
    let query = "select ID, orders.id, count(*), count(*), 1, max(price)::text, 2 as Total from ORDERS group by 1";
    assert_eq!(run(query)[0], "Id,Id_2,count,count_2,?column?,max,total");
}

#[test]
fn a_parameter_is_a_value_of_the_type_that_its_place_needs() {
    let query = "select id * $n, $text, (day + $span::interval)::date, $n || $n from orders where day = $day limit $n";
    assert_eq!(run(query)[1..], ["2,x' or '1' = '1,2024-01-03,22"]);
    assert_eq!(sql::parameters("select $b, '$c', $a, $b -- $d"), ["a", "b"]);
}

#[test]
fn narrow_and_unsigned_integers_do_not_wrap() {
    let query = "select tiny + tiny, -tiny, huge + 1, huge / 2, -huge, huge > -1, tiny < 1000 from orders order by id";
    let first = "254,-127,18446744073709551616,9223372036854775807,-18446744073709551615,true,true";
    assert_eq!(run(query)[1..], [first, "-256,128,2,0,-1,true,true"]);
    assert_eq!(run("select sum(huge), sum(tiny) from orders")[1], "18446744073709551616,-1");
}

#[test]
fn nanoseconds_are_kept() {
    let query =
        "select (at + interval '1 day')::text, at - day from orders where at < '9999-12-31'";
    assert_eq!(run(query)[1..], ["2024-01-03 03:04:05.123456789,03:04:05.123456789"]);
}

#[test]
fn json_operators_apply_to_structs_lists_and_maps() {
    let query = "select user ->> 'Name', user -> 'tags' ->> 1, user ->> 'none', items -> -1 ->> 'n', user #>> '{tags,0}', \
        counts ->> 'x', counts ? 'x', user @> '{\"tags\": [\"b\"]}', items @> '[{\"n\": 2}]', json_array_length(items), \
        json_typeof(user), doc -> 'k' ->> 1 from orders order by id";
    assert_eq!(run(query)[1..], ["ann,b,,2,a,5,true,true,true,2,object,2", ",,,,,,,,,,,"]);
}

#[test]
fn members_and_elements_keep_their_types() {
    let query = "select o.user.name, (user).tags[1], items[2].n + 1, counts['x'] * 2 from orders o order by id";
    assert_eq!(run(query)[1..], ["ann,a,3,10", ",,,"]);
    let query = "select id, n, i.n, e ->> 'n' from orders, unnest(items) i, json_array_elements(items) e order by 2, 4";
    assert_eq!(run(query)[1..], ["1,1,1,1", "1,1,1,2", "1,2,2,1", "1,2,2,2"]);
}

#[test]
fn only_json_is_marked_as_json() {
    let query = "select doc, doc -> 'k', '1'::json, to_json(id), coalesce(doc, '{}'), doc ->> 'k', doc::text from orders";
    let mut job = engine::job(true);
    job.tables.insert("orders".into(), table());
    let schema = job.run(&format!("{query} order by id")).unwrap().0;
    let marks: Vec<_> =
        schema.fields().iter().map(|field| field.extension_type_name().is_some()).collect();
    assert_eq!(marks, [true, true, true, true, true, false, false]);
}

#[test]
fn a_column_that_is_compared_with_a_constant_stays_bare() {
    for (condition, planned) in [
        ("price >= 0.06 - 0.01", "orders.price >= Decimal128(0.05,15,2)"),
        ("price < 0.055", "orders.price < Decimal128(0.06,15,2)"),
        ("24 > price", "orders.price < Decimal128(24.00,15,2)"),
        ("tiny = $n", "orders.tiny = Int8(2)"),
        ("id > 2.5", "orders.Id >= Int64(3)"),
        ("id in (1, 2)", "orders.Id IN ([Int64(1), Int64(2)])"),
        ("day >= current_date - interval '1 month'", "orders.day >= Date32(\"2024-02-15\")"),
        ("day < now()", "orders.day <= Date32(\"2024-03-15\")"),
    ] {
        let plan = plan(&format!("select 1 from orders where {condition}")).unwrap().to_string();
        assert!(plan.contains(&format!("Filter: {planned}\n")), "{plan}");
    }
}

#[test]
fn text_in_doubt_can_be_copied_and_grouped_but_not_ordered_or_summed() {
    for query in [
        "select code from orders order by 1",
        "select sum(code) from orders",
        "select max(c) from (select coalesce(code, '') as c from orders) t",
        "select code + 1 from orders",
        "select 1 from orders where code",
        "select 1 from orders where code between '1' and '2'",
        "select rank() over (order by code) from orders",
    ] {
        assert!(plan(query).unwrap_err().contains("code may be numbers"), "{query}");
    }
    assert!(
        plan("select code, sum(code::numeric) from orders where code = '1' group by code").is_ok()
    );
}

#[test]
fn an_error_shows_its_line() {
    let expected = "line 2, column 9: there is no column pric; did you mean price?\n    where pric > 1\n          ^";
    assert_eq!(plan("select id from orders\n  where pric > 1").unwrap_err(), expected);
}
