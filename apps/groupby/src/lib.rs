//! For each value of one field: the number of rows, or the sum of another field.

mod amount;
mod spelling;

use amount::Amounts;
use mr_guest::{Data, Error, Field, Job, Kind, NullableText, Out, Params, Result, Row, Step};
use mr_guest::{Values, input, text};
use spelling::Spelling;
use std::borrow::Cow;
use std::ops::AddAssign;

mr_guest::app!(
    job,
    "key": "The field to group by",
    "sum": "The field to add up; without it, rows are counted" = "",
    "decimal": "The decimal mark of the numbers to add up: `.` or `,`" = "",
);

fn job(params: &Params) -> Result<Job> {
    let (key, sum): (String, Option<String>) = (params.get("key")?, params.optional("sum")?);
    let mark = params.optional("decimal")?;
    if !matches!(mark, None | Some('.' | ',')) {
        return Err("the parameter `decimal` must be `.` or `,`".into());
    }
    let names: Vec<_> = [&key].into_iter().chain(&sum).map(String::as_str).collect();
    // Any field can be read as JSON, which says of each cell whether it is a number.
    let kinds = input::peek_kinds("", &names).unwrap_or(vec![Kind::Json; 2]);
    let key = Field::new(key, kinds[0]);
    let Some(sum) = sum else { return Ok(group(key, Vec::new(), |_| Ok(1u64)).write()) };

    let amounts = Amounts { field: Field::new(sum, kinds[1]), mark };
    let fields = amounts.fields();
    let column = match kinds[1] {
        Kind::Float => return Ok(group(key, fields, move |row| amounts.float(row)).write()),
        Kind::Integer | Kind::Unsigned => Kind::Decimal(38, 0),
        Kind::Decimal(_, scale) => Kind::Decimal(38, scale),
        // The scale is not known. Only Parquet rounds the sum to a double.
        _ => Kind::Float,
    };
    let sums = group(
        key,
        fields,
        #[inline(always)]
        move |row| amounts.number(row),
    );
    Ok(sums.write_as(Kind::Text, column))
}

/// Adds up `value` for each key. A row holds the key, and then the `others`.
fn group<V: Data + Default + AddAssign>(
    key: Field,
    others: Vec<Field>,
    value: impl Fn(&Row) -> Result<V> + 'static,
) -> Step<NullableText, V> {
    let is_json = key.kind == Kind::Json;
    let read = Field::new(key.name, if is_json { Kind::Json } else { Kind::Text });
    let rows = input::rows([read].into_iter().chain(others));
    if !matches!(key.kind, Kind::Float | Kind::Decimal(..) | Kind::Json) {
        return rows.keyed_by(0, value).aggregate(|total, value| *total += value);
    }

    // `1` and `1.0` are one key, which is written as it was in its first row.
    let pairs = rows.map(move |row, out: &mut Out<NullableText, (V, Spelling)>| -> Result {
        if is_json && let Some(key) = plain_string(row.text(0)) {
            return value(row).map(|value| out.emit(Some(key), (value, spelling::SAME)));
        }
        let (key, spelling) = key_of(row.get(0), is_json)?;
        value(row).map(|value| out.emit(key.as_deref(), (value, spelling)))
    });
    pairs.combine(|(total, _), (value, _)| *total += value).reduce(total)
}

fn key_of(cell: Option<&str>, is_json: bool) -> Result<(Option<Cow<'_, str>>, Spelling)> {
    let (key, spelling) = match cell {
        None => return Ok((None, spelling::SAME)),
        Some(string) if is_json && string.starts_with('"') => {
            (serde_json::from_str(string).map_err(Error::bad_record)?, spelling::SAME)
        }
        Some(cell) => spelling::split(cell, text::number_key(cell)),
    };
    Ok((Some(key), spelling))
}

/// The text of a JSON string that has no escape.
#[inline(always)]
fn plain_string(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"').filter(|text| !has_backslash(text.as_bytes()))
}

/// Eight bytes at a time, as keys are mostly too short for a search to pay.
#[inline(always)]
fn has_backslash(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    let in_word = |word: &[u8; 8]| {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'\\'));
        differences.wrapping_sub(ONES) & !differences & (ONES << 7) != 0
    };
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(first), Some(last)) if bytes.len() <= 16 => in_word(first) | in_word(last),
        _ => bytes.contains(&b'\\'),
    }
}

fn total<V: Data + Default + AddAssign>(
    NullableText(key): &NullableText,
    mut values: Values<(V, Spelling)>,
    out: &mut Out<NullableText, V>,
) {
    let (mut total, spelling) = values.next().expect("a key has a value");
    values.for_each(|(value, _)| total += value);
    out.emit(key.as_deref().map(|key| spelling::join(key, spelling)).as_deref(), total);
}
