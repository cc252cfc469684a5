"""Cuts a job's graph into steps."""

from collections import Counter
from dataclasses import replace

from ._errors import Error
from ._exprs import LOOSE_ROW, WHOLE, Call, Constant, Expr, Item, RowOf, TupleOf, Whole
from ._flow import Merged, Node, Read, Repeated, Shuffled, Stored, Through
from ._names import find
from ._plan import Expand, Input, Keep, Map, Pairs, Repeat, Rows, Side, Stage, Step, Work
from ._source_code import fields_read


def cut(last: Node, output: Pairs | Rows) -> list[Step]:
    """The steps that write `last`, each after those that it reads."""
    cutter = _Cutter(last)
    step = cutter.new_step(last)
    return [*cutter.steps, replace(step, output=output, loops=tuple(cutter.loops.values()))]


def _inputs(node: Node) -> list[Node]:
    if isinstance(node, Read):
        return []
    if isinstance(node, Merged):
        return list(node.parents)
    if isinstance(node, Repeated):
        return [node.state, node.next, *filter(None, [node.pending])]
    given = node.given if isinstance(node, Through) else ()
    return [node.parent, *(each.node for each in given)]


class _Cutter:
    def __init__(self, last: Node) -> None:
        self.steps: list[Step] = []
        self.made: dict[Node, Step] = {}
        self.loops: dict[Repeated, Repeat] = {}
        #: What each loop's round gives is stored, so the pending work need not make it again.
        self.round_results: set[Node] = set()
        self.readers = Counter([last])
        waiting = [last]
        while waiting:
            for node in _inputs(waiting.pop()):
                self.readers[node] += 1
                if self.readers[node] == 1:
                    waiting.append(node)

    def step(self, node: Node) -> Step:
        """The one step that writes the records of `node` for later ones."""
        if node not in self.made:
            self.made[node] = self.new_step(node)
            self.steps.append(self.made[node])
        return self.made[node]

    def new_step(self, node: Node) -> Step:
        if isinstance(node, Stored) and self.readers[node.parent] == 1:
            return self.new_step(node.parent)
        if reduce := self.as_reduce(node):
            shuffled, chain = reduce
            maps = self.maps(shuffled.parent, [])
            return Step(shuffled.name, tuple(maps), shuffled.shuffle, self.work(chain))
        if isinstance(node, Through) and self.is_shared(node):
            maps = self.maps(node.parent, [node])
        else:
            maps = self.maps(node.parent if isinstance(node, Stored) else node, [])
        calls = [stage.call for stage in maps[0].work.stages if isinstance(stage, Expand)]
        return Step(name_of(calls[0].function) if calls else "", tuple(maps))

    def as_reduce(self, node: Node) -> tuple[Shuffled, list[Through]] | None:
        """The shuffle whose reduce can give `node`, and the stages in between."""
        chain: list[Through] = []
        while isinstance(node, Through) and not node.starts_step:
            if self.readers[node.parent] > 1:
                return None
            chain.insert(0, node)
            node = node.parent
        return (node, chain) if isinstance(node, Shuffled) else None

    def is_shared(self, node: Node) -> bool:
        """Whether several read it, and a reduce would make it if no shuffle were replaced."""
        if self.readers[node] == 1:
            return False
        while isinstance(node, Through) and not node.replaces_shuffle:
            if self.readers[node.parent] > 1:
                return False
            node = node.parent
        return isinstance(node, Through)

    def maps(self, node: Node, later: list[Through]) -> list[Map]:
        """The maps that give the records of `node`, and take them on through `later`."""
        if node in self.round_results:
            return [Map(self.made[node], self.work(later))]
        if isinstance(node, Read):
            work = self.work(later)
            return [Map(_narrowed(node.input, work.stages), work)]
        if isinstance(node, Merged):
            return [each for parent in node.parents for each in self.maps(parent, later)]
        if isinstance(node, Repeated):
            self.loops.setdefault(node, self.loop(node))
            return [Map(self.step(node.next), self.work(later))]
        if isinstance(node, Through) and not (self.as_reduce(node) or self.is_shared(node)):
            return self.maps(node.parent, [node, *later])
        return [Map(self.step(node), self.work(later))]

    def loop(self, node: Repeated) -> Repeat:
        state, next = (self.steps.index(self.step(it)) for it in (node.state, node.next))
        self.round_results.add(node.next)
        pending = self.steps.index(self.step(node.pending)) if node.pending else None
        changing = [self.steps[state]]
        for step in self.steps[state + 1 : max(next, pending or 0) + 1]:
            if any(it in changing for it in [*(each.source for each in step.maps), *step.sides]):
                changing.append(step)
        steps = list(map(self.steps.index, changing[1:]))
        if not {next, pending} <= {*steps, None}:
            raise Error("what a round returns must be made from the stream that it is given")
        if any(set(steps) & set(it.steps) for key, it in self.loops.items() if key is not node):
            raise Error("one `repeat` cannot lie within another")
        return Repeat(steps, state, next, pending, node.rounds)

    def work(self, chain: list[Through]) -> Work:
        given = [each for node in chain for each in node.given]
        sides = [Side(self.step(it.node), it.build, it.function, it.name) for it in given]
        return Work(tuple(node.stage for node in chain), tuple(sides))


def name_of(function: object) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", ""))


def _narrowed(input: Input, stages: tuple[Stage, ...]) -> Input:
    """A table without the fields that `stages` never look at."""
    if input.known is None:
        return input
    used: set[str] = set()
    for stage in stages:
        if isinstance(stage, Expand):
            fields = _fields_used(stage.call)
        else:
            fields = _fields_used(stage.test if isinstance(stage, Keep) else stage.expr)
        if fields is None:
            break
        used |= fields
        if not isinstance(stage, Keep):
            known = dict.fromkeys(input.known)
            used = {find(known, name) for name in used}
            if not used <= known.keys():
                # It may first appear late. The host looks out for that only if all are read.
                break
            return replace(input, fields=tuple(it for it in input.fields if it.name in used))
    return input


def _fields_used(expr: Expr) -> set[str] | None:
    """`None` if it may use all of them."""
    match expr:
        case Whole():
            return None
        case Constant():
            return set()
        case Item(key, of):
            return {str(key)} if of == WHOLE else _fields_used(of)
        case Call(_, of):
            return fields_read(expr) if of in (WHOLE, LOOSE_ROW) else _fields_used(of)
        case TupleOf(items):
            parts = [_fields_used(item) for item in items]
        case RowOf(fields):
            parts = [_fields_used(field) for _, field in fields]
    return None if None in parts else {name for part in parts for name in part or ()}
