"""Joins. One key's records from the right are held in memory, and those from the left stream.

A small table on the right goes whole to every task, so that the left side needs no shuffle.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeAlias

from ._codec import encode_key
from ._exprs import KEY, VALUE, WHOLE, Call, Constant, Expr, Item, RowOf, pair
from ._flow import Flow, Given, Merged, Node, Read, Through, as_list
from ._plan import Expand, Shuffle
from ._shapes import PairShape, RowShape, Shape, kind_of_item
from ._task import Error, task

# A field that both sides have, several, or each left field with its right one.
On: TypeAlias = str | Sequence[str] | Mapping[str, str]
Row: TypeAlias = dict[str, Any]
# From a key to the rows that it is joined with.
Matches: TypeAlias = Callable[[Any], list[Row]]

_SUFFIX = "_right"
# The host's limits on the fields that an app asks about.
_FIELDS, _NAME_BYTES = 20_000, 1_024


def join(left: Flow, right: Flow, on: On | None, how: str, shuffle: Shuffle) -> Flow:
    if how not in ("inner", "left"):
        raise Error(f'a join is "inner" or "left", not {how!r}; for a right join, swap the sides')
    if on is not None:
        return _join_rows(left, right, on, how == "left", shuffle)
    if isinstance(left.shape, RowShape) or isinstance(right.shape, RowShape):
        raise Error('say which fields to join the rows by, as in join(other, on="id")')
    missing = [None] if how == "left" else []
    reducer = _reducer(lambda key, a, b: (key, (a, b)), missing, several=False)
    groups = _groups(_tagged(right, KEY, VALUE, False), _tagged(left, KEY, VALUE, True), shuffle)
    return groups.through(reducer, PairShape(kind_of_item(left.shape, 0)))


def _join_rows(left: Flow, right: Flow, on: On, keeps_left: bool, shuffle: Shuffle) -> Flow:
    names = dict(on) if isinstance(on, Mapping) else {name: name for name in map(str, as_list(on))}
    right_keys = set(names.values())
    shape: Shape = None
    missing: list[Row] = []
    rest: Expr = Call(lambda row: {name: row[name] for name in row if name not in right_keys})
    if isinstance(right.shape, RowShape):
        kinds = {name: kind for name, kind in right.shape.columns.items() if name not in right_keys}
        missing = [dict.fromkeys(kinds)]
        if not right.shape.guessed:
            rest = RowOf(tuple((name, Item(name, WHOLE)) for name in kinds))
        if isinstance(left.shape, RowShape):
            guessed = left.shape.guessed or right.shape.guessed
            shape = RowShape(_side_by_side(None, dict(left.shape.columns), kinds), guessed)
    elif keeps_left:
        raise Error(
            "a left join must know the fields of its right side, to fill them with None: "
            'list them with .select("a", "b") on that side'
        )
    right_key, left_key = right.fields(list(names.values())), left.fields(list(names))
    missing, several = missing if keeps_left else [], len(names) > 1
    if shuffle == Shuffle() and _is_small(right.node):
        rights = right.apply(pair(Call(partial(_checked, several), right_key), rest))
        # A task puts `matches` among the keywords of this join's own `partial`.
        look_up = partial(_look_up)
        given = Given(rights.node, partial(_index, missing), look_up, "matches")
        stage = Expand(Call(look_up, pair(left_key, WHOLE), ()))
        return Flow(Through(left.node, stage, (given,), replaces_shuffle=True), shape)
    rights, lefts = _tagged(right, right_key, rest, False), _tagged(left, left_key, WHOLE, True)
    return _groups(rights, lefts, shuffle).through(_reducer(_side_by_side, missing, several), shape)


def _is_small(node: Node) -> bool:
    """Whether it has no more records than a table that every task can hold.

    What is stored does not count: it may be the state of a loop, which can grow.
    """
    while isinstance(node, Through) and not isinstance(node.stage, Expand):
        node = node.parent
    if not isinstance(node, Read) or node.input.form != "rows":
        return False
    names = [name for name, _ in node.input.fields]
    can_ask = len(names) <= _FIELDS and all(len(name.encode()) <= _NAME_BYTES for name in names)
    return can_ask and task.host.table_is_small(node.input.name, names)


def _checked(several: bool, key: Any) -> Any:
    """The key, or `None` if it matches nothing. One that a shuffle would refuse fails its row."""
    encode_key(key)
    return key if _can_match(key, several) else None


def _can_match(key: Any, several: bool) -> bool:
    """As in SQL, a null matches nothing."""
    return key is not None and not (several and None in key)


def _index(missing: list[Row], rights: Iterator[tuple[Any, Row]]) -> Matches:
    pairs = [(key, row) for key, row in rights if key is not None]
    encodes = any(_needs_encoding(key) for key, _ in pairs)
    rows: dict[Any, list[Row]] = {}
    for key, row in pairs:
        rows.setdefault(encode_key(key) if encodes else key, []).append(row)
    return lambda key: rows.get(encode_key(key) if encodes else key, missing)


def _needs_encoding(key: Any) -> bool:
    """Whether `==` may differ from a shuffle: for NaN, and for an hour that a zone repeats."""
    if isinstance(key, tuple):
        return any(map(_needs_encoding, key))
    return key != key or (isinstance(key, datetime) and key.tzinfo is not None)


def _look_up(key: Any, left: Row, matches: Matches) -> list[Row]:
    return [_side_by_side(key, left, right) for right in matches(key)]


def _side_by_side(_: Any, left: Row, right: Row) -> Row:
    row = left | right
    if len(row) < len(left) + len(right):
        row = dict(left)
        for name, value in right.items():
            while name in row:
                name += _SUFFIX
            row[name] = value
    return row


def _tagged(flow: Flow, key: Expr, value: Expr, is_left: bool) -> Flow:
    return flow.keyed(pair(key, pair(Constant(is_left), value)))


def _groups(rights: Flow, lefts: Flow, shuffle: Shuffle) -> Flow:
    """A key's values arrive in the order of the sources, so all those from the right come first."""
    return Flow(Merged((rights.node, lefts.node))).shuffled(shuffle, "join")


def _reducer(joined: Callable[[Any, Any, Any], Any], missing: list[Any], several: bool) -> Expand:
    """`missing` stands in where nothing matches."""

    def reduce(key: Any, values: Iterator[tuple[bool, Any]]) -> Iterator[Any]:
        can_match = _can_match(key, several)
        matches: list[Any] = []
        for is_left, value in values:
            if is_left:
                for match in matches or missing:
                    yield joined(key, value, match)
            elif can_match:
                matches.append(value)

    return Expand(Call(reduce, WHOLE, ()))
