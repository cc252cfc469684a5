//! Functions that give rows. Each makes lists, which are then unnested side by side.

use super::from::{TableCall, aliased};
use super::grouping::refers_to;
use super::overloads::{builtin, call, misfit};
use super::scope::{Deferred, Named, Reach, Relation};
use super::value::{Kind, Value, decimal, digits, unify};
use super::{Binder, casts, joins, json, names};
use crate::functions::{INTERVAL, instant};
use datafusion::arrow::datatypes::DataType;
use datafusion::catalog::TableFunctionArgs;
use datafusion::common::{Column, NullHandling, Result, TableReference, UnnestOptions, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::sql::sqlparser::ast;

pub const NAMES: &[&str] = &[
    "unnest",
    "generate_series",
    "generate_subscripts",
    "regexp_matches",
    "regexp_split_to_table",
    "string_to_table",
    "json_array_elements",
    "json_array_elements_text",
    "json_object_keys",
    "json_each",
    "json_each_text",
    "json_to_recordset",
    "json_to_record",
];

/// One column of a function's rows.
struct List {
    /// `None` if the column is named after the function.
    name: Option<&'static str>,
    list: Value,
    elements: Elements,
}

#[derive(Clone, Copy)]
enum Elements {
    Plain,
    Json,
    /// JSON, which is given as text.
    JsonText,
}

impl List {
    fn plain(list: Value) -> Self {
        List { name: None, list, elements: Elements::Plain }
    }

    /// An element, once the list has been unnested under this name.
    fn element(&self, name: &str) -> Result<Value> {
        let DataType::List(field) = &self.list.data_type else {
            return misfit("unnest", &[], std::slice::from_ref(&self.list));
        };
        let element = Value::stored(Expr::Column(Column::new_unqualified(name)), field);
        match self.elements {
            Elements::Plain => Ok(element),
            Elements::Json => Ok(element.of_kind(Kind::Json)),
            Elements::JsonText => call("_json_text", vec![element.of_kind(Kind::Json)]),
        }
    }
}

fn lists(name: &str, arguments: Vec<Value>) -> Result<Vec<List>> {
    let value = |list| List {
        name: Some("value"),
        list,
        elements: if name.ends_with("_text") { Elements::JsonText } else { Elements::Json },
    };
    let list = match (name, &arguments[..]) {
        ("unnest", [_, ..]) => return Ok(arguments.into_iter().map(List::plain).collect()),
        ("json_array_elements" | "json_array_elements_text", [_]) => {
            return Ok(vec![value(call("_json_elements", arguments)?)]);
        }
        ("json_each" | "json_each_text", [_]) => {
            let keys =
                List { name: Some("key"), ..List::plain(call("_json_keys", arguments.clone())?) };
            return Ok(vec![keys, value(call("_json_values", arguments)?)]);
        }
        ("json_to_recordset", [_]) => return lists("json_array_elements", arguments),
        ("json_to_record", [object]) => {
            return lists(
                "json_array_elements",
                vec![json::build_array(vec![json::parsed(object.clone())?])?],
            );
        }
        ("generate_series", [_, _] | [_, _, _]) => series(arguments)?,
        ("generate_subscripts", [list, dimension]) if dimension.literal_integer() == Some(1) => {
            numbers_for(vec![list.clone()])?
        }
        ("regexp_matches", _) => call("_regexp_matches", arguments)?,
        ("regexp_split_to_table", _) => call("regexp_split_to_array", arguments)?,
        ("string_to_table", _) => call("string_to_array", arguments)?,
        ("json_object_keys", _) => call("_json_keys", arguments)?,
        _ if NAMES.contains(&name) => return misfit(name, &[], &arguments),
        _ => {
            return plan_err!(
                "there is no function {name} that gives rows{}",
                names::advice(name, "functions", NAMES)
            );
        }
    };
    Ok(vec![List::plain(list)])
}

/// With a step, and in the types that the series has.
fn series_arguments(mut arguments: Vec<Value>) -> Result<Vec<Value>> {
    if arguments.iter().any(|argument| argument.data_type.is_temporal()) && arguments.len() == 3 {
        let step = arguments.remove(2).cast(&INTERVAL)?;
        let is_zoned =
            !arguments.iter().any(|bound| matches!(bound.data_type, DataType::Timestamp(_, None)));
        let to = if is_zoned { instant() } else { crate::functions::TIMESTAMP };
        return arguments.into_iter().map(|bound| bound.cast(&to)).chain([Ok(step)]).collect();
    }
    if !arguments.iter().all(|argument| argument.data_type.is_numeric() || argument.is_open()) {
        arguments.iter().try_for_each(Value::check_doubt)?;
        return plan_err!(
            "generate_series takes numbers, or two dates or timestamps and an interval"
        );
    }
    arguments.resize(3, Value::constant(1));
    let numbers = unify(
        arguments
            .into_iter()
            .map(|number| super::numbers::argument("generate_series", number))
            .collect::<Result<_>>()?,
        "generate_series",
    )?;
    let to = match &numbers[0].data_type {
        integer if integer.is_integer() => DataType::Int64,
        DataType::Decimal128(..) => {
            decimal(digits(&numbers[0].data_type).0, digits(&numbers[0].data_type).1)
        }
        _ => {
            return plan_err!(
                "generate_series does not take floats; cast them to integer, or to numeric with a scale"
            );
        }
    };
    numbers.into_iter().map(|number| number.cast(&to)).collect()
}

fn series(arguments: Vec<Value>) -> Result<Value> {
    let arguments = series_arguments(arguments)?;
    call(
        if matches!(arguments[0].data_type, DataType::Decimal128(..)) {
            "_series_of_decimals"
        } else {
            "_series"
        },
        arguments,
    )
}

/// The numbers from 1 to the length of the longest list.
fn numbers_for(lists: Vec<Value>) -> Result<Value> {
    let lengths =
        lists.into_iter().map(|list| builtin("array_length", vec![list])?.cast(&DataType::Int64));
    series(vec![Value::constant(1), builtin("greatest", lengths.collect::<Result<_>>()?)?])
}

/// PostgreSQL's series of `integer` is not one of `bigint`, whose sum would divide differently.
fn narrowed(name: &str, arguments: &[Value]) -> Option<DataType> {
    let is_small = name == "generate_series"
        && arguments.iter().all(|argument| argument.data_type == DataType::Int32);
    (is_small || name == "generate_subscripts").then_some(DataType::Int32)
}

/// The members of a JSON object that the alias lists, in the types that it gives them.
fn record(object: &Value, function: &TableCall) -> Result<Vec<Named>> {
    let untyped =
        || plan_err!("{} needs names and types, as in AS t(id int, name text)", function.name);
    let Some(alias) = function.alias.filter(|alias| !alias.columns.is_empty()) else {
        return untyped();
    };
    let mut columns = Vec::new();
    for column in &alias.columns {
        let (name, Some(data_type)) = (names::declared(&column.name), &column.data_type) else {
            return untyped();
        };
        let is_json = matches!(data_type, ast::DataType::JSON | ast::DataType::JSONB);
        let member = json::path(object.clone(), vec![Value::text(&name)], !is_json)?;
        columns.push(Named::new(name, casts::cast(member, data_type, false)?));
    }
    Ok(columns)
}

impl Binder<'_> {
    pub(super) fn set_in_select(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        let scope = self.scope();
        if !scope.clause.has_sets
            || arguments.iter().any(|argument| refers_to(&argument.expr, &scope.sets))
        {
            return plan_err!("{name} gives rows, so it cannot be here; move it to FROM");
        }
        let narrow = narrowed(name, &arguments);
        let ([list], false) = (&lists(name, arguments)?[..], name.starts_with("json_to_record"))
        else {
            return plan_err!("{name} gives several columns; move it to FROM");
        };
        let element =
            list.element(&self.defer(name, list.list.expr.clone(), |scope| &mut scope.sets))?;
        match narrow {
            Some(to) => element.cast(&to),
            None => Ok(element),
        }
    }

    /// The rows of the function for each row on its left. `keeps_empty` is for a left join.
    pub(super) fn table_function(
        &mut self,
        left: Option<Relation>,
        function: &TableCall,
        keeps_empty: bool,
    ) -> Result<Relation> {
        let is_alone = left.is_none();
        let left = left.map_or_else(|| self.from(&[]), Ok)?;
        let arguments = self
            .with_columns(&left.columns, "FROM", |binder| binder.arguments(&function.arguments))?;
        let (narrow, own_name) = (
            narrowed(&function.name, &arguments),
            function.alias.map(|alias| names::declared(&alias.name)),
        );
        let is_constant = function.name == "generate_series"
            && (2..=3).contains(&arguments.len())
            && arguments.iter().all(|bound| bound.literal_integer().is_some());
        let (plan, mut columns) =
            match is_constant && !function.with_ordinality && (is_alone || !keeps_empty) {
                true => self.streamed_series(left.plan, is_alone, series_arguments(arguments)?)?,
                false => self.unnested(left.plan, function, arguments, keeps_empty)?,
            };
        let is_record = function.name.starts_with("json_to_record");
        if is_record {
            columns.splice(..1, record(&columns[0].value, function)?);
        }
        let is_single = !is_record && columns.len() == 1 + usize::from(function.with_ordinality);
        for column in columns.iter_mut().filter(|column| column.name.is_empty()) {
            column.name = own_name.clone().filter(|_| is_single).unwrap_or(function.name.clone());
        }
        if let Some(to) = narrow {
            columns[0].value = columns[0].value.clone().cast(&to)?;
        }
        // As a table, a list of structs has a column for each member.
        if let (true, DataType::Struct(fields)) = (
            is_single && function.alias.is_none_or(|alias| alias.columns.is_empty()),
            columns[0].value.data_type.clone(),
        ) {
            let whole = columns[0].value.clone();
            let member = |name: &String| {
                Ok(Named::new(name, json::subscript(whole.clone(), Value::text(name))?))
            };
            let members =
                fields.iter().map(|field| member(field.name())).collect::<Result<Vec<_>>>()?;
            columns.splice(1..1, members);
            columns[0].reach = Reach::ByName;
        }
        let mut computed = Vec::new();
        for column in columns.iter_mut().filter(|column| column.value.expr.try_as_col().is_none()) {
            let name = self.fresh(&column.name);
            computed.push(column.value.expr.clone().alias(&name));
            column.value = column.value.named(&name);
        }
        let first = columns[0].clone();
        let mut own = aliased(
            Relation::new(self.extend(plan, computed)?, columns),
            Some(&function.name),
            function.alias,
        )?;
        // The table's name also stands for its only column.
        if let Some(name) = own.columns[0]
            .table
            .clone()
            .filter(|name| is_single && own.columns.iter().all(|column| column.name != *name))
        {
            own.columns.push(Named { reach: Reach::ByName, ..Named::new(name, first.value) });
        }
        Ok(Relation::new(own.plan, joins::both(left.columns, own.columns)?))
    }

    fn unnested(
        &mut self,
        left: LogicalPlan,
        function: &TableCall,
        arguments: Vec<Value>,
        keeps_empty: bool,
    ) -> Result<(LogicalPlan, Vec<Named>)> {
        let mut lists = lists(&function.name, arguments)?;
        if function.with_ordinality {
            let numbers = numbers_for(lists.iter().map(|list| list.list.clone()).collect())?;
            lists.push(List { name: Some("ordinality"), ..List::plain(numbers) });
        }
        let (mut sets, mut columns) = (Vec::new(), Vec::new());
        for list in lists {
            let name = self.fresh(&function.name);
            columns.push(Named::new(list.name.unwrap_or_default(), list.element(&name)?));
            sets.push(Deferred { name, expr: list.list.expr });
        }
        Ok((self.expand(left, sets, keeps_empty)?, columns))
    }

    /// A series of constant integers is made a batch at a time, so it may have any length.
    fn streamed_series(
        &mut self,
        left: LogicalPlan,
        is_alone: bool,
        arguments: Vec<Value>,
    ) -> Result<(LogicalPlan, Vec<Named>)> {
        if arguments[2].literal_integer() == Some(0) {
            return plan_err!("the step of generate_series cannot be zero");
        }
        let least =
            arguments[..2].iter().filter_map(Value::literal_integer).min().unwrap_or(i64::MIN);
        let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.expr).collect();
        let table = datafusion::functions_table::generate_series()
            .create_table_provider_with_args(TableFunctionArgs::new(&arguments, self.state))?;
        let scan = LogicalPlanBuilder::scan(
            TableReference::bare(self.fresh("generate_series")),
            provider_as_source(table),
            None,
        )?;
        let mut series = self.stored(scan.build()?)?;
        series.columns[0].name.clear();
        // This keeps the column in use: the scan is read back wrongly once it has none.
        series.plan =
            self.filter(series.plan, series.columns[0].value.expr.clone().gt_eq(lit(least)))?;
        Ok((
            if is_alone {
                series.plan
            } else {
                LogicalPlanBuilder::from(left).cross_join(series.plan)?.build()?
            },
            series.columns,
        ))
    }

    /// Makes a row for each element of the lists, taken side by side.
    pub(super) fn expand(
        &mut self,
        plan: LogicalPlan,
        lists: Vec<Deferred>,
        keeps_empty: bool,
    ) -> Result<LogicalPlan> {
        if lists.is_empty() {
            return Ok(plan);
        }
        let columns = lists.iter().map(|list| Column::new_unqualified(&list.name)).collect();
        let plan =
            self.extend(plan, lists.into_iter().map(|list| list.expr.alias(list.name)).collect())?;
        let nulls =
            if keeps_empty { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        LogicalPlanBuilder::from(plan)
            .unnest_columns_with_options(columns, UnnestOptions::new().with_null_handling(nulls))?
            .build()
    }
}
