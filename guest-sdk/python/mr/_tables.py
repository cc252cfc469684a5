"""The verbs on typed rows, as operations of the query runtime.

Each takes what the verb of the same name on records does, which has checked it. Where the runtime
could not give just what Python would, it raises `NeedsPython`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from . import _scalars as scalars
from ._column_types import UNKNOWN, ColumnType, TableColumn, common_type
from ._exprs import Call, Constant, call_of
from ._flow import Field, Fields, Flow, Through, as_list
from ._join import How, side_by_side
from ._names import find
from ._places import current
from ._plan import Shuffle
from ._planner import Planner
from ._relation import Relation
from ._scalars import FALSE, Scalar
from ._translate import Translation, translate, translate_test

_WHOLE = ("int", "uint")
_ORDERED = (
    *_WHOLE,
    "float",
    "decimal",
    "text",
    "bytes",
    "boolean",
    "date",
    "timestamp",
    "unsigned",
)
# The years 1 to 9999, in days since 1970.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897
_KEEPS_DATES = frozenset({*scalars.COMPARISONS.values(), "in", "is_null"})


class NeedsPython(Exception):
    pass


def need(is_so: object) -> None:
    if not is_so:
        raise NeedsPython


class Values:
    """Works out values from each row, and notes on which rows Python would have raised."""

    def __init__(self, rows: Relation) -> None:
        self.rows, self.raises = rows, FALSE

    def of(self, field: Field | None, for_sum: bool = False) -> Any:
        """A scalar; or from a function, a tuple or a dict of them."""
        if isinstance(field, str):
            return self.rows.scalars[self.rows.place_of(field)]
        if isinstance(field, Constant):
            need(value := scalars.constant(field.value))
            return value
        if not callable(field):
            raise NeedsPython
        return self.translated(translate(call_of(field), self.rows.columns, for_sum=for_sum))

    def translated(self, made: Translation | None) -> Any:
        if made is None:
            raise NeedsPython
        if place := current():
            place.is_translated = True
        value = made.value.values() if isinstance(made.value, dict) else made.value
        parts = [value] if isinstance(value, Scalar) else value
        beyond = [test for it in (*parts, made.raises) for test in _beyond_the_calendar(it)]
        self.raises = scalars.either(self.raises, made.raises, *dict.fromkeys(beyond))
        return made.value

    def one(self, field: Field | None, for_sum: bool = False) -> Scalar:
        value: Scalar = self.of(field, for_sum)
        need(isinstance(value, Scalar))
        return value

    def several(self, fields: Fields) -> list[Scalar]:
        """A function may give a tuple, which compares as its items do."""
        values = [self.of(field) for field in as_list(fields)]
        need(not any(isinstance(value, dict) for value in values))
        return [it for value in values for it in (value if isinstance(value, tuple) else [value])]

    def checked(self) -> Relation:
        """The rows, once none has been found on which a function raises."""
        if self.raises == FALSE:
            return self.rows
        return self.rows.then("Filter", test=scalars.TRUE, raises=self.raises)

    def project(self, values: Mapping[str, Scalar]) -> Relation:
        columns = [self.column(name, value) for name, value in values.items()]
        return self.checked().then("Project", columns, values=list(values.values()))

    def column(self, name: str, value: Scalar) -> TableColumn:
        """Doubted text stays doubted, and so can only be passed through."""
        if (
            value.op == "column"
            and (own := self.rows.columns[int(value.detail)]).type == value.type
        ):
            return own if own.name == name else own._replace(name=name)
        sources = [self.rows.columns[place] for place in scalars.columns_of(value)]
        need(value.type.word != "null")
        need(value.type.word != "text" or not any(it.doubt for it in sources))
        return TableColumn(name, value.type)

    def key(self, value: Scalar) -> Scalar:
        """What is equal in just the rows in which `value` is, as Python's keys are."""
        need(value.type.word.startswith(_ORDERED) and value.type.word != "float32")
        return scalars.canonical(value)

    def ordered(self, value: Scalar) -> Scalar:
        need(not self.column("", value).doubt)
        return self.key(value)


def _beyond_the_calendar(value: Scalar) -> Iterator[Scalar]:
    """Tests for a date that Python cannot hold, where `value` does more than compare or copy it."""
    for part in value.of:
        yield from _beyond_the_calendar(part)
        if part.op == "column" and value.op not in _KEEPS_DATES and (ends := _calendar(part.type)):
            is_beyond = [
                scalars.compare(op, part, scalars.literal(end, part.type)) for op, end in ends
            ]
            yield scalars.both(scalars.negate(scalars.is_null(part)), scalars.either(*is_beyond))


def _calendar(of: ColumnType) -> list[tuple[str, int]]:
    if of.word == "timestamp" and of.arguments[0] != "9":
        ticks = 86_400 * 10 ** int(of.arguments[0])
        return [("<", _FIRST_DAY * ticks), (">=", _END_DAY * ticks)]
    return [("<", _FIRST_DAY), (">=", _END_DAY)] if of.word == "date" else []


def sort_key(value: Scalar, descending: bool = False) -> dict[str, Any]:
    """`None` is after any text, and before all else."""
    nulls_first = (value.type.word != "text") != descending
    return {"value": value, "descending": descending, "nulls_first": nulls_first}


def keep(rows: Relation, call: Call) -> Flow:
    values = Values(rows)
    test = values.translated(translate_test(call, rows.columns))
    return Flow.of(rows.then("Filter", test=test, raises=values.raises))


def expand(rows: Relation, call: Call) -> Flow:
    values = Values(rows)
    row = values.translated(translate(call, rows.columns))
    need(isinstance(row, dict) and row)
    return Flow.of(values.project(row))


def select(rows: Relation, fields: Mapping[str, Field]) -> Flow:
    values = Values(rows)
    return Flow.of(values.project({name: values.one(it) for name, it in fields.items()}))


def with_column(rows: Relation, name: str, field: Field) -> Flow:
    values = Values(rows)
    return Flow.of(values.project(rows.named | {name: values.one(field)}))


def rename(rows: Relation, new_names: Mapping[str, str | None]) -> Flow:
    """A field whose new name is `None` is dropped."""
    named = rows.named
    new_names = {find(named, old): new for old, new in new_names.items()}
    pairs = [(new_names.get(name, name), value) for name, value in named.items()]
    return Flow.of(Values(rows).project({name: it for name, it in pairs if name is not None}))


def explode(rows: Relation, name: str) -> Flow:
    place, columns = rows.place_of(name), list(rows.columns)
    need(columns[place].type.word == "list")
    columns[place] = TableColumn(columns[place].name, columns[place].type.parts[0])
    return Flow.of(rows.then("Explode", columns, column=place))


def merge(*each: Relation) -> Flow:
    need(len({tuple((it.name, it.doubt) for it in rows.columns) for rows in each}) == 1)
    columns = []
    for alike in zip(*(rows.columns for rows in each), strict=True):
        columns.append(
            TableColumn(alike[0].name, _common([it.type for it in alike]), alike[0].doubt)
        )
    inputs = tuple(_converted(rows, columns) for rows in each)
    return Flow.of(Relation("Union", {}, tuple(columns), inputs, any(it.is_apart for it in each)))


def _common(types: list[ColumnType]) -> ColumnType:
    """The type that holds the values of all, and gives Python the same objects."""
    common = common_type(types)
    are_exact = all(it.word.startswith((*_WHOLE, "decimal")) for it in types)
    need(len(set(types)) == 1 or (are_exact and common != UNKNOWN))
    return common


def _converted(rows: Relation, columns: Sequence[TableColumn]) -> Relation:
    values = [scalars.cast(it, to.type) for it, to in zip(rows.scalars, columns, strict=True)]
    return rows.then("Project", columns, values=values)


def join(
    left: Relation, right: Relation, names: list[tuple[str, str]], how: How, is_lookup: bool
) -> Flow:
    places = [(left.place_of(a), right.place_of(b)) for a, b in names]
    keys = [_join_keys(left, a, right, b) for a, b in places]
    columns = left.columns if how in ("semi", "anti") else left.columns + right.columns
    is_apart = left.is_apart or not is_lookup
    both = Relation("Join", {"how": how, "keys": keys}, columns, (left, right), is_apart)
    if how in ("semi", "anti"):
        return Flow.of(both)
    made = list(zip(columns, both.scalars, strict=True))
    lefts, rights = made[: len(left.columns)], made[len(left.columns) :]
    for a, b in places if how in ("right", "full") else ():
        (mine, own), (theirs, other) = lefts[a], rights[b]
        need(mine.doubt == theirs.doubt)
        to = _common([mine.type, theirs.type])
        either = scalars.coalesce(scalars.cast(own, to), scalars.cast(other, to))
        lefts[a] = TableColumn(mine.name, to, mine.doubt), either
    others = [it for place, it in enumerate(rights) if all(place != b for _, b in places)]
    row = side_by_side(None, *({it[0].name: it for it in side} for side in (lefts, others)))
    named = [it._replace(name=name) for name, (it, _) in row.items()]
    return Flow.of(both.then("Project", named, values=[value for _, value in row.values()]))


def _join_keys(left: Relation, a: int, right: Relation, b: int) -> list[Scalar]:
    """Both in one type. Numbers match by value, whatever their digits."""
    keys = [Values(left).key(left.scalars[a]), Values(right).key(right.scalars[b])]
    words = {it.type.word for it in keys}
    if keys[0].type == keys[1].type:
        return keys
    need(all(word.startswith((*_WHOLE, "decimal")) for word in words))
    scale = max((int(it.type.arguments[1]) for it in keys if it.type.arguments), default=None)
    to = ColumnType.parse("integer" if scale is None else f"decimal(38,{scale})")
    return [scalars.cast(it, to) for it in keys]


def sort(rows: Relation, by: list[Field], reverse: Any, shuffle: Shuffle) -> Flow:
    need(shuffle.reducers is None)
    values, by = Values(rows), by or [it.name for it in rows.columns]
    flags = reverse if isinstance(reverse, list | tuple) else [reverse]
    keys = [
        sort_key(values.ordered(value), bool(flags[place % len(flags)]))
        for place, field in enumerate(by)
        for value in values.several(field)
    ]
    return Flow.of(values.checked().then("Sort", keys=keys))


def limit(rows: Relation, n: int) -> Flow:
    return Flow.of(rows.then("Limit", rows=n))


def distinct(rows: Relation, by: Fields | None, shuffle: Shuffle) -> Flow:
    need(shuffle == Shuffle() and rows.columns)
    values = Values(rows)
    keys = [values.key(it) for it in (rows.scalars if by is None else values.several(by))]
    others = [it for it in rows.scalars if it not in keys]
    firsts = [{"function": "first_row", "value": it, "gives": it.type} for it in others]
    made = [*keys, *others]
    groups = grouped(values.checked(), keys, firsts)
    picked = [groups.scalars[made.index(it)] for it in rows.scalars]
    return Flow.of(groups.then("Project", rows.columns, values=picked))


def grouped(rows: Relation, keys: list[Scalar], aggregates: list[Any]) -> Relation:
    """Its columns are the keys and then the aggregates."""
    types = [it.type for it in keys] + [it["gives"] for it in aggregates]
    columns = [TableColumn(str(place), of) for place, of in enumerate(types)]
    order = [sort_key(scalars.column(place, it.type)) for place, it in enumerate(keys)]
    return rows.then("Aggregate", columns, keys=keys, aggregates=aggregates, order=order)


def top(
    rows: Relation, groups: list[Field], n: int, by: Fields | None, largest: bool, shuffle: Shuffle
) -> Flow:
    if by is None or shuffle != Shuffle():
        raise NeedsPython
    values = Values(rows)
    partition = [sort_key(values.key(it)) for it in values.several(groups)]
    ranks = [values.ordered(it) for it in values.several(by)]
    need(ranks)
    keys = [sort_key(ranks[0], largest)]
    for rank in ranks[1:]:
        keys += [sort_key(scalars.is_missing(rank)), sort_key(rank, largest)]
    keys += [sort_key(values.ordered(it)) for it in rows.scalars]
    has_rank = scalars.negate(scalars.is_missing(ranks[0]))
    ranked = values.checked().then("Filter", test=has_rank, raises=FALSE)
    return Flow.of(ranked.then("Top", groups=partition, keys=keys, rows=n))


def or_else(
    plan: Planner, records: Flow, verb: Callable[..., Flow], flows: Sequence[Flow], *arguments: Any
) -> Flow:
    """What `verb` makes of the rows of `flows`, if it can, and otherwise `records`.

    A function still reads `records` if that spares a step: it can then be blamed on a line.
    """
    inputs = [plan.rows(flow) for flow in flows]
    try:
        need(all(inputs))
        rows = verb(*inputs, *arguments)
    except NeedsPython:
        return records
    if not rows.relation or rows.relation.is_apart:
        return rows
    node, [source, *_] = records.node, rows.relation.inputs
    if (rows.relation.operation, source.operation) == ("Filter", "Table"):
        assert isinstance(node, Through)
        node = replace(node, prunes=rows.relation)
    return replace(rows, node=node)
