"""Joins. One key's records from the right are held in memory, and those from the left stream.

A small table on the right goes whole to every task, so that the left side needs no shuffle.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from ._codec import encode_key
from ._column_types import UNKNOWN, common_type
from ._errors import Error
from ._exprs import KEY, VALUE, WHOLE, Call, Constant, Expr, Item, RowOf, one_or_tuple, pair
from ._flow import Flow, Given, Merged, Node, Read, Through, as_list, listed
from ._key_types import are_unknown, comparable, novelty_test, refuse_unlike
from ._plan import Expand, Shuffle
from ._shapes import PairShape, RowShape, Shape, type_of_item
from ._task import task

Names: TypeAlias = str | Sequence[str]
# A field that both sides have, several, or each left field with its right one.
On: TypeAlias = Names | Mapping[str, str]
How: TypeAlias = Literal["inner", "left", "right", "full", "semi", "anti"]
Row: TypeAlias = dict[str, Any]

_SUFFIX = "_right"
# The joins that keep a side's records without a match, and those that only filter the left side.
_KEEP_LEFT, _KEEP_RIGHT, _FILTERS = ("left", "full"), ("right", "full"), ("semi", "anti")
# The host's limits on the fields that an app asks about.
_FIELDS, _NAME_BYTES = 20_000, 1_024


class _Joiner(NamedTuple):
    """Makes a join's records from those of its sides."""

    how: How
    #: A record from a key, what the left side has for it, and what the right side has.
    both: Callable[[Any, Any, Any], Any]
    #: A record from a key and the left side alone, for a semi or an anti join.
    left_only: Callable[[Any, Any], Any]
    #: What stands in for a missing right side, and from the key for a missing left side.
    no_right: Any
    no_left: Callable[[Any], Any]

    def of_left(self, key: Any, left: Any, matches: Sequence[Any]) -> list[Any]:
        if self.how in _FILTERS:
            return [self.left_only(key, left)] if bool(matches) == (self.how == "semi") else []
        if len(matches) == 1:
            return [self.both(key, left, matches[0])]
        if not matches and self.how in _KEEP_LEFT:
            return [self.both(key, left, self.no_right)]
        return [self.both(key, left, right) for right in matches]

    def of_lone_right(self, key: Any, rights: Sequence[Any]) -> list[Any]:
        kept = rights if self.how in _KEEP_RIGHT else ()
        return [self.both(key, self.no_left(key), right) for right in kept]


def key_names(
    on: On | None, left_on: Names | None, right_on: Names | None
) -> list[tuple[str, str]] | None:
    """Each left field with the right one that it must equal. Pairs have none."""
    if left_on is None and right_on is None:
        if on is None:
            return None
        lefts, rights = (list(on), list(on.values())) if isinstance(on, Mapping) else (on, on)
    elif on is None and left_on is not None and right_on is not None:
        lefts, rights = left_on, right_on
    else:
        raise Error("a join takes either `on`, or both `left_on` and `right_on`")
    if any(map(callable, as_list(lefts) + as_list(rights))):
        raise Error("a join takes the names of fields: make one first, as in with_columns(key=f)")
    mine, theirs = (list(map(str, as_list(names))) for names in (lefts, rights))
    if not mine or len(mine) != len(theirs):
        raise Error(f"a join needs as many fields on each side, not {mine} and {theirs}")
    return list(zip(mine, theirs, strict=True))


def join(
    left: Flow, right: Flow, names: list[tuple[str, str]] | None, how: How, shuffle: Shuffle
) -> Flow:
    if how not in get_args(How):
        raise Error(f"`how` is one of {listed(get_args(How))}, not {how!r:.80}")
    if names is not None:
        return _join_rows(left, right, names, how, shuffle)
    if isinstance(left.shape, RowShape) or isinstance(right.shape, RowShape):
        raise Error('say which fields to join the rows by, as in join(other, on="id")')
    key_type, other_type = type_of_item(left.shape, 0), type_of_item(right.shape, 0)
    unchecked = "the keys" if are_unknown(key_type, other_type) else None
    left_key, right_key = comparable("the keys", (KEY, key_type), (KEY, other_type))
    joiner = _Joiner(how, lambda k, a, b: (k, (a, b)), lambda k, a: (k, a), None, lambda _: None)
    sides = (right, right_key, VALUE), (left, left_key, VALUE)
    shape = (
        left.shape if how in _FILTERS else PairShape(UNKNOWN if how in _KEEP_RIGHT else key_type)
    )
    return _groups(sides, shuffle, unchecked).through(_reducer(joiner, False, unchecked), shape)


def _join_rows(
    left: Flow, right: Flow, names: list[tuple[str, str]], how: How, shuffle: Shuffle
) -> Flow:
    names = [(left.own_name(a), right.own_name(b)) for a, b in names]
    left_names, right_names = zip(*names, strict=True)
    fields = [(f"{a!r} and {b!r}", left.field(a), right.field(b)) for a, b in names]
    keys = [comparable(both, a, b) for both, a, b in fields]
    left_key, right_key = (one_or_tuple(list(side)) for side in zip(*keys, strict=True))
    several = len(names) > 1
    unknown = [both for both, a, b in fields if are_unknown(a[1], b[1])]
    unchecked = ", or by ".join(unknown) or None

    blank_left = _blank(left, "left", how) if how in _KEEP_RIGHT else {}
    blank_right = _blank(right, "right", how) if how in _KEEP_LEFT else {}

    def no_left(key: Any) -> Row:
        return blank_left | dict(zip(left_names, key if several else [key], strict=True))

    no_right = _without(right_names, blank_right)
    joiner = _Joiner(how, _beside(left, right, right_names), lambda _, row: row, no_right, no_left)
    rest = Constant(None) if how in _FILTERS else _other_fields(right, right_names)
    shape = _joined_shape(left.shape, right.shape, names, how)
    if looks_up(right, how, shuffle):
        rights = right.apply(pair(Call(partial(_checked, several), right_key), rest))
        # A task puts `index` among the keywords of this join's own `partial`.
        look_up = partial(_look_up, joiner, novelty_test() if unchecked else None)
        given = Given(rights.node, partial(_Index, unchecked), look_up, "index")
        stage = Expand(Call(look_up, pair(left_key, WHOLE), ()))
        return Flow(Through(left.node, stage, (given,), replaces_shuffle=True), shape)
    sides = (right, right_key, rest), (left, left_key, WHOLE)
    return _groups(sides, shuffle, unchecked).through(_reducer(joiner, several, unchecked), shape)


def _beside(left: Flow, right: Flow, keys: Sequence[str]) -> Callable[[Any, Row, Row], Row]:
    """A name that both sides have is the left side's, even in a row of it that lacks the field."""
    mine, theirs = left.shape, right.shape
    if not isinstance(mine, RowShape) or not mine.guessed or not isinstance(theirs, RowShape):
        return side_by_side
    others = _without(keys, theirs.columns)
    both = [it for it in mine.columns if it in others or it.removesuffix(_SUFFIX) in others]
    if not both:
        return side_by_side
    return lambda key, row, other: side_by_side(key, row | {it: row.get(it) for it in both}, other)


def filled_sides(how: How) -> list[int]:
    """Those whose fields are `None` in a row without a match. The left is 0."""
    return [side for side, hows in enumerate([_KEEP_RIGHT, _KEEP_LEFT]) if how in hows]


def _blank(flow: Flow, side: str, how: How) -> Row:
    if not isinstance(flow.shape, RowShape):
        raise Error(
            f"a {how} join must know the fields of its {side} side, to fill them with None: "
            'list them with .select("a", "b") on that side'
        )
    return dict.fromkeys(flow.shape.columns)


def _without(names: Sequence[str], row: Mapping[str, Any]) -> Row:
    return {name: value for name, value in row.items() if name not in names}


def _other_fields(flow: Flow, keys: Sequence[str]) -> Expr:
    if isinstance(flow.shape, RowShape) and not flow.shape.guessed:
        return RowOf(tuple((it, Item(it, WHOLE)) for it in _without(keys, flow.shape.columns)))
    return Call(partial(_without, keys))


def _joined_shape(left: Shape, right: Shape, names: list[tuple[str, str]], how: How) -> Shape:
    if how in _FILTERS:
        return left
    if not isinstance(left, RowShape) or not isinstance(right, RowShape):
        return None
    types = dict(left.columns)
    if how in _KEEP_RIGHT:
        # A key's field may then hold the value of either side.
        types |= {
            a: common_type([types.get(a, UNKNOWN), right.columns.get(b, UNKNOWN)]) for a, b in names
        }
    others = _without([b for _, b in names], right.columns)
    both = side_by_side(None, types, others)
    return RowShape(both, left.guessed or right.guessed, left.is_open or right.is_open)


def looks_up(right: Flow, how: How, shuffle: Shuffle) -> bool:
    """In a right or full join, no one task would know whether a row has a match in another."""
    return how not in _KEEP_RIGHT and shuffle == Shuffle() and _is_small(right.node)


def _is_small(node: Node) -> bool:
    """Whether it has no more records than a table that every task can hold.

    What is stored does not count: it may be the state of a loop, which can grow.
    """
    while isinstance(node, Through) and not isinstance(node.stage, Expand):
        node = node.parent
    if not isinstance(node, Read) or node.input.form != "rows":
        return False
    names = [field.column for field in node.input.fields]
    can_ask = len(names) <= _FIELDS and all(len(name.encode()) <= _NAME_BYTES for name in names)
    return can_ask and task.host.table_is_small(node.input.name, names)


def _checked(several: bool, key: Any) -> Any:
    """The key, or `None` if it matches nothing. One that a shuffle would refuse fails its row."""
    encode_key(key)
    return key if _can_match(key, several) else None


def _can_match(key: Any, several: bool) -> bool:
    """As in SQL, a null matches nothing."""
    return key is not None and not (several and None in key)


class _Index:
    """The rows of the right side, by their keys."""

    def __init__(self, unchecked: str | None, rights: Iterator[tuple[Any, Row]]) -> None:
        pairs = [pair for pair in rights if pair[0] is not None]
        keys = [key for key, _ in pairs]
        self.encodes = not {str, int}.issuperset(map(type, keys)) and any(
            map(_needs_encoding, keys)
        )
        #: One of each type, of the left side's keys.
        self.examples: list[Any] = []
        if unchecked:
            task.last_checks.append(partial(refuse_unlike, unchecked, self.examples, keys))
        rows: dict[Any, list[Row]] = {}
        for key, row in pairs:
            rows.setdefault(encode_key(key) if self.encodes else key, []).append(row)
        # A tuple's items take one miss of the cache less to reach.
        self.rows = dict(zip(rows, map(tuple, rows.values()), strict=True))


def _needs_encoding(key: Any) -> bool:
    """Whether `==` may differ from a shuffle: for NaN, and for an hour that a zone repeats."""
    if isinstance(key, tuple):
        return any(map(_needs_encoding, key))
    return key != key or (isinstance(key, datetime) and key.tzinfo is not None)


def _look_up(
    joiner: _Joiner, is_new: Callable[[Any], bool] | None, key: Any, left: Row, index: _Index
) -> list[Row]:
    matches = index.rows.get(encode_key(key) if index.encodes else key, ())
    if is_new and is_new(key):
        index.examples.append(key)
    return joiner.of_left(key, left, matches)


def side_by_side(_: Any, left: Row, right: Row) -> Row:
    row = {**left, **right}
    if len(row) < len(left) + len(right):
        row = dict(left)
        for name, value in right.items():
            while name in row:
                name += _SUFFIX
            row[name] = value
    return row


def _groups(
    sides: Sequence[tuple[Flow, Expr, Expr]], shuffle: Shuffle, unchecked: str | None
) -> Flow:
    """A key's values arrive in the order of the sources, so all those from the right come first.

    `unchecked` names the keys if no side shows their types. Unlike keys would never meet, so each
    task also sends an example of each type to one reducer, under the key `None`.
    """
    nodes = []
    for is_left, (flow, key, value) in zip((False, True), sides, strict=True):
        pairs = flow.keyed(pair(key, pair(Constant(is_left), value)))
        nodes.append(
            (pairs.through(Expand(Call(_with_examples(is_left)))) if unchecked else pairs).node
        )
    return Flow(Merged(tuple(nodes))).shuffled(shuffle, "join")


def _with_examples(is_left: bool) -> Callable[[Any], Any]:
    is_new = novelty_test()
    return lambda it: [it, (None, (None, (is_left, it[0])))] if is_new(it[0]) else it


def _reducer(joiner: _Joiner, several: bool, unchecked: str | None) -> Expand:
    def without_examples(values: Iterator[tuple[bool | None, Any]]) -> Iterator[Any]:
        examples: tuple[list[Any], list[Any]] = [], []
        for is_left, value in values:
            if is_left is None:
                examples[value[0]].append(value[1])
            else:
                yield is_left, value
        refuse_unlike(str(unchecked), examples[True], examples[False])

    def reduce(key: Any, values: Iterator[tuple[bool, Any]]) -> Iterator[Any]:
        can_match, any_left = _can_match(key, several), False
        matches: list[Any] = []
        for is_left, value in without_examples(values) if key is None else values:
            if is_left:
                any_left = True
                yield from joiner.of_left(key, value, matches)
            elif not can_match:
                yield from joiner.of_lone_right(key, [value])
            elif not matches or joiner.how not in _FILTERS:
                matches.append(value)
        if not any_left:
            yield from joiner.of_lone_right(key, matches)

    return Expand(Call(reduce, WHOLE, ()))
