//! How names are matched, suggested and made up.

use datafusion::sql::sqlparser::ast::{
    self, AccessExpr, Expr, Ident, ObjectName, SelectItem, SetExpr, TrimWhereField,
};
use std::collections::HashSet;

/// A name that the query gives to something. Without quotes it is in lower case.
pub fn declared(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_lowercase() }
}

pub fn matches(wanted: &Ident, name: &str) -> bool {
    let same_letters = || match wanted.value.is_ascii() {
        true => wanted.value.eq_ignore_ascii_case(name),
        false => wanted.value.to_lowercase() == name.to_lowercase(),
    };
    wanted.value == name || wanted.quote_style.is_none() && same_letters()
}

/// Those that match exactly, or else those that match in another letter case.
pub fn best<T>(
    wanted: &Ident,
    all: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Vec<T> {
    let mut found: Vec<_> = all.into_iter().filter(|item| matches(wanted, name(item))).collect();
    if found.iter().any(|item| name(item) == wanted.value) {
        found.retain(|item| name(item) == wanted.value);
    }
    found
}

/// A function's or a type's name, which may start with `pg_catalog`.
pub fn builtin(name: &ObjectName) -> String {
    let name = name.to_string().to_lowercase().replace('"', "");
    name.strip_prefix("pg_catalog.").unwrap_or(&name).to_owned()
}

/// As a query would have to write it.
pub fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

pub fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wanted: String = wanted.to_lowercase().chars().take(100).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let is_part =
            wanted.len().min(name.len()) > 2 && (name.contains(&wanted) || wanted.contains(&name));
        strsim::normalized_damerau_levenshtein(&wanted, &name) + if is_part { 0.25 } else { 0.0 }
    };
    let scored =
        names.into_iter().map(|name| (likeness(name), name)).filter(|(score, _)| *score >= 0.5);
    scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|(_, name)| name)
}

/// The end of a message about an unknown name: the nearest of `names`, or else the first few.
pub fn advice(wanted: &str, plural: &str, names: &[&str]) -> String {
    const LISTED: usize = 20;
    if let Some(name) = nearest(wanted, names.iter().copied()) {
        return format!("; did you mean {}?", quoted(name));
    }
    let listed: Vec<_> = names.iter().take(LISTED).map(|name| quoted(name)).collect();
    match names.len() {
        0 => String::new(),
        1..=LISTED => format!("; the {plural} are {}", listed.join(", ")),
        all => format!("; the {plural} are {} and {} more", listed.join(", "), all - LISTED),
    }
}

/// A name that comes again gets `_2`, `_3` and so on.
pub fn unique<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let (given, mut used): (HashSet<_>, _) = (names.clone().collect(), HashSet::new());
    let unique = |name: &str| {
        let (mut candidate, mut number) = (name.to_owned(), 1);
        while (number > 1 && given.contains(candidate.as_str())) || !used.insert(candidate.clone())
        {
            number += 1;
            candidate = format!("{name}_{number}");
        }
        candidate
    };
    names.map(unique).collect()
}

/// PostgreSQL's name for a select item without an alias. `spelled` gives a column's own spelling.
pub fn of_expression(expr: &Expr, spelled: &dyn Fn(&Ident) -> String) -> Option<String> {
    let name = match expr {
        Expr::Identifier(name) => return Some(spelled(name)),
        Expr::CompoundIdentifier(parts) => return parts.last().map(spelled),
        Expr::CompoundFieldAccess { root, access_chain } => match access_chain.last() {
            Some(AccessExpr::Dot(field)) => return of_expression(field, spelled),
            _ => return of_expression(root, spelled),
        },
        Expr::Function(function) => return Some(builtin(&function.name)),
        Expr::Nested(expr) | Expr::Collate { expr, .. } => return of_expression(expr, spelled),
        Expr::Cast { expr, data_type, .. } => {
            let mut inner = &**expr;
            while let Expr::Cast { expr, .. } | Expr::Nested(expr) = inner {
                inner = expr;
            }
            let is_weak =
                matches!(inner, Expr::TypedString(_) | Expr::Interval(_) | Expr::Case { .. });
            return of_expression(inner, spelled)
                .filter(|_| !is_weak)
                .or_else(|| Some(of_type(data_type)));
        }
        Expr::TypedString(typed) => return Some(of_type(&typed.data_type)),
        Expr::Subquery(query) => {
            let SetExpr::Select(select) = &*query.body else { return None };
            return match select.projection.first()? {
                SelectItem::UnnamedExpr(expr) => of_expression(expr, spelled),
                SelectItem::ExprWithAlias { alias, .. } => Some(declared(alias)),
                _ => None,
            };
        }
        Expr::Case { .. } => "case",
        Expr::Array(_) => "array",
        Expr::Tuple(_) => "row",
        Expr::Exists { negated: false, .. } => "exists",
        Expr::Interval(_) => "interval",
        Expr::AtTimeZone { .. } => "timezone",
        Expr::Extract { .. } => "extract",
        Expr::Ceil { .. } => "ceil",
        Expr::Floor { .. } => "floor",
        Expr::Position { .. } => "position",
        Expr::Overlay { .. } => "overlay",
        Expr::Substring { shorthand: true, .. } => "substr",
        Expr::Substring { .. } => "substring",
        Expr::Trim { trim_where, .. } => trim_function(trim_where),
        _ => return None,
    };
    Some(name.to_owned())
}

pub fn trim_function(side: &Option<TrimWhereField>) -> &'static str {
    match side {
        Some(TrimWhereField::Leading) => "ltrim",
        Some(TrimWhereField::Trailing) => "rtrim",
        _ => "btrim",
    }
}

fn of_type(data_type: &ast::DataType) -> String {
    let written = data_type.to_string().to_lowercase();
    let name = match written.split(['(', '[']).next().unwrap_or_default() {
        "smallint" => "int2",
        "int" | "integer" => "int4",
        "bigint" => "int8",
        "real" => "float4",
        "float" | "double" | "double precision" => "float8",
        "decimal" => "numeric",
        "boolean" => "bool",
        "timestamp with time zone" => "timestamptz",
        other => other,
    };
    name.to_owned()
}
