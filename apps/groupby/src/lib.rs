//! For each value of one field: the number of rows, or the sum of another field.

use mr_guest::{Job, Params, Result, input};

mr_guest::app!(
    job,
    "key": "The field to group by",
    "sum": "The field to add up; without it, rows are counted" = "",
    "decimal": "The decimal mark of the numbers to add up: `.` or `,`" = "",
);

fn job(params: &Params) -> Result<Job> {
    let key: String = params.get("key")?;
    let groups = input::group_by(key).decimal_mark_from(params, "decimal")?;
    Ok(match params.optional::<String>("sum")? {
        Some(field) => groups.sum(field).write(),
        None => groups.count().write(),
    })
}
