"""Aggregates of typed rows, as operations of the query runtime. See `_tables`."""

import math
from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from typing import Any

from . import _scalars as scalars
from ._aggregate import Aggregate, How, Quantile, from_list, mean, result_type
from ._column_types import FLOAT, INTEGER, ColumnType, TableColumn
from ._columns import select
from ._exprs import WHOLE, Call, Expr, Item, RowOf, TupleOf
from ._flow import Field, Flow
from ._folds import EXACT
from ._plan import Shuffle
from ._planner import Planner
from ._relation import Relation
from ._scalars import Scalar
from ._shapes import PlainShape, RowShape
from ._tables import Values, grouped, need
from ._values import digits, family

# A float tells apart all decimals of this many digits, and the points halfway between them.
_FLOAT_DIGITS = 14


class _Groups:
    """Collects what the runtime is to work out for each group, after the keys."""

    def __init__(self, rows: Relation, keys: Mapping[str, Field]) -> None:
        self.values = Values(rows)
        found = {name: self.values.one(key) for name, key in keys.items()}
        self.keys = list(map(self.values.key, found.values()))
        self.aggregates: list[dict[str, Any]] = []
        #: The columns of the runtime's result, and how Python takes each field from those.
        self.columns = [self.values.column(name, key) for name, key in found.items()]
        self.results = [scalars.column(place, key.type) for place, key in enumerate(self.keys)]
        self.fields: dict[str, Expr] = {name: Item(name, WHOLE) for name in keys}
        self.types = {it.name: it.type.as_written() for it in self.columns}

    def work_out(self, function: Any, value: Scalar, gives: ColumnType) -> Scalar:
        if (call := {"function": function, "value": value, "gives": gives}) not in self.aggregates:
            self.aggregates.append(call)
        return scalars.column(len(self.keys) + self.aggregates.index(call), gives)

    def keep(self, name: str, result: Scalar, doubt: str | None = None) -> Expr:
        self.results.append(result)
        self.columns.append(TableColumn(name, result.type, doubt))
        return Item(name, WHOLE)

    def add(self, name: str, field: Field | None, how: How) -> None:
        value = self.values.one(field, how in ("sum", "mean")) if field is not None else None
        if value is None:
            need(how == "count")
            value = scalars.TRUE
        doubt = self.values.column(name, value).doubt
        need(not doubt or how in ("count", "count_distinct", "first", "last"))
        if how == "mean" and value.type.word == "decimal":
            parts = self.keep(f"{name}\0sum", self.sum(value)), self.keep(name, self.count(value))
            self.fields[name] = Call(mean, TupleOf(parts), ())
        elif (
            how == "median"
            and family(value.type) == "decimal"
            and sum(digits(value.type)) <= _FLOAT_DIGITS
        ):
            middle = self.keep(name, self.work_out(how, scalars.to_float(value), FLOAT))
            self.fields[name] = Call(partial(_exact_median, digits(value.type)[1]), middle)
        elif result := self.result(value, how):
            self.fields[name] = self.keep(name, result, doubt if how in ("first", "last") else None)
        else:
            need(value.type.word != "object" and not doubt)
            listed = self.work_out("list", value, ColumnType("list", parts=(value.type,)))
            self.fields[name] = Call(partial(_of_list, how), self.keep(name, listed))
        self.types[name] = result_type(how, value.type.as_written())

    def result(self, value: Scalar, how: How) -> Scalar | None:
        """`None` if Python is to work it out from a list of the values."""
        is_real = value.type.word.startswith(("int", "uint")) or value.type == FLOAT
        if how == "count":
            return self.count(value)
        if how == "count_distinct":
            return self.work_out(how, self.values.key(value), INTEGER)
        if how == "sum":
            return self.sum(value)
        if how == "mean":
            count, null = self.count(value), scalars.cast(_constant(None), INTEGER)
            divisor = scalars.choose(scalars.compare("==", count, _constant(0)), null, count)
            return scalars.divide(self.sum(value), divisor)
        if how in ("first", "last"):
            return self.work_out(how, value, value.type)
        if how in ("min", "max"):
            self.values.key(value)
            return self.work_out(how, _without_nan(value), value.type)
        is_decimal = family(value.type) == "decimal"
        number = scalars.to_float(value) if is_decimal else scalars.cast(value, FLOAT)
        if how == "std" and (is_real or is_decimal):
            return self.work_out(how, number, FLOAT)
        if isinstance(how, Quantile) and (is_real or is_decimal):
            return self.work_out({"quantile": how.fraction}, _without_nan(number), FLOAT)
        if how == "median" and is_real:
            middle = self.work_out(how, number := _without_nan(number), FLOAT)
            return self.with_infinities(middle, number) if value.type == FLOAT else middle
        return None

    def with_infinities(self, median: Scalar, value: Scalar) -> Scalar:
        """The runtime gives NaN between two values of which one is infinite."""
        null, ends = scalars.cast(_constant(None), FLOAT), []
        for end in map(_constant, (math.inf, -math.inf)):
            count = self.count(scalars.choose(scalars.compare("==", value, end), value, null))
            is_half = scalars.compare(">=", Scalar("add", INTEGER, count, count), self.count(value))
            ends.append(scalars.choose(is_half, end, _constant(0.0)))
        return scalars.choose(scalars.is_nan(median), Scalar("add", FLOAT, *ends), median)

    def count(self, value: Scalar) -> Scalar:
        return self.work_out("count", value, INTEGER)

    def sum(self, value: Scalar) -> Scalar:
        word = value.type.word
        need(word.startswith(("int", "uint", "decimal", "boolean")) or word == "float")
        need(word != "decimal" or int(value.type.arguments[0]) <= 38)
        gives = result_type("sum", value.type)
        total = self.work_out(
            "sum", value if word == "decimal" else scalars.cast(value, gives), gives
        )
        return scalars.coalesce(total, scalars.cast(_constant(0), gives))

    def flow(self) -> Flow:
        groups = grouped(self.values.checked(), self.keys, self.aggregates)
        flow = Flow.of(groups.then("Project", self.columns, values=self.results))
        if all(isinstance(field, Item) for field in self.fields.values()):
            return flow
        return flow.apply(RowOf(tuple(self.fields.items())), RowShape(self.types))


def _constant(value: object) -> Scalar:
    made = scalars.constant(value)
    assert made is not None
    return made


def _without_nan(value: Scalar) -> Scalar:
    if value.type != FLOAT:
        return value
    return scalars.choose(scalars.is_missing(value), scalars.cast(_constant(None), FLOAT), value)


def _exact_median(places: int, middle: float | None) -> Decimal | None:
    if middle is None:
        return None
    return EXACT.divide(EXACT.scaleb(round(2 * middle * 10**places), -places), 2)


def _of_list(how: How, values: list[Any] | None) -> Any:
    return from_list(how, values or [])


def by_group(
    rows: Relation, keys: Mapping[str, Field], aggregates: Mapping[str, Aggregate], shuffle: Shuffle
) -> Flow:
    need(shuffle == Shuffle())
    groups = _Groups(rows, keys)
    for name, aggregate in aggregates.items():
        groups.add(name, *((None, aggregate) if isinstance(aggregate, str) else aggregate))
    return groups.flow()


def several_of_all(rows: Relation, aggregates: Mapping[str, Aggregate]) -> Flow:
    need(aggregates)
    return by_group(rows, {}, aggregates, Shuffle())


def of_all(rows: Relation, aggregate: Aggregate) -> Flow:
    flow = several_of_all(rows, {"value": aggregate})
    assert isinstance(flow.shape, RowShape)
    return flow.apply(Item("value", WHOLE), PlainShape(flow.shape.columns["value"]))


def after_python(
    plan: Planner, flow: Flow, keys: Mapping[str, Field], aggregates: Mapping[str, Aggregate]
) -> tuple[Flow, dict[str, Field], dict[str, Aggregate]] | None:
    """Just the values in use as a table, with the same keys and aggregates in terms of that.

    For an aggregate that needs all of a group's values, the runtime is worth one more pass.
    """
    hows = [it[1] for it in aggregates.values() if not isinstance(it, str)]
    if not any(
        it in ("count_distinct", "median", "std") or isinstance(it, Quantile) for it in hows
    ):
        return None
    if not (plan.facts.has_runtime and plan.facts.can_revise and plan.has_table):
        return None
    fields, own = dict(keys), dict(aggregates)
    for name, it in aggregates.items():
        if not isinstance(it, str) and it[0] is not None:
            fields[name], own[name] = it[0], (name, it[1])
        elif not isinstance(it, str) and it[1] != "count":
            return None
    return plan.as_table(select(flow, fields)), {name: name for name in keys}, own
