"""Cuts a job's graph into steps."""

from collections.abc import Iterable
from dataclasses import replace

from ._errors import Error
from ._flow import Merged, Node, Queried, Read, Repeated, Shuffled, Stored, Through
from ._plan import Expand, Map, Query, Repeat, Side, Step, Work


class Cutter:
    def __init__(self, shared: set[Node], first: Iterable[Node]) -> None:
        """The steps of `first` come first, so that a revised plan begins as the last did."""
        self.steps: list[Step] = []
        self.made: dict[Node, Step] = {}
        self.loops: dict[Repeated, Repeat] = {}
        #: What each loop's round gives is stored, so the pending work need not make it again.
        self.round_results: set[Node] = set()
        self.shared = shared
        for node in first:
            self.step(node)

    def step(self, node: Node) -> Step:
        """The one step that writes the records of `node` for later ones."""
        if node not in self.made:
            self.made[node] = self.new_step(node)
            self.steps.append(self.made[node])
        return self.made[node]

    def new_step(self, node: Node) -> Step:
        if isinstance(node, Queried):
            stored = {it: self.step(it.source) for it in node.rows.parts() if it.source}
            return Step("", (), query=Query(node.rows, node.ending, stored))
        if isinstance(node, Stored) and node.parent not in self.shared:
            return replace(self.new_step(node.parent), observer=node.observer)
        if reduce := self.as_reduce(node):
            shuffled, chain = reduce
            maps = self.maps(shuffled.parent, [])
            work = self.work(chain)
            return Step(shuffled.name, tuple(maps), shuffled.shuffle, work, place=shuffled.place)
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
            if node.parent in self.shared:
                return None
            chain.append(node)
            node = node.parent
        return (node, chain[::-1]) if isinstance(node, Shuffled) else None

    def is_shared(self, node: Node) -> bool:
        """Whether several read it, and a reduce would make it if no shuffle were replaced."""
        if node not in self.shared:
            return False
        while isinstance(node, Through) and not node.replaces_shuffle:
            if node.parent in self.shared:
                return False
            node = node.parent
        return isinstance(node, Through)

    def maps(self, node: Node, later: list[Through]) -> list[Map]:
        """The maps that give the records of `node`, and take them on through `later`."""
        while isinstance(node, Through) and node not in self.round_results:
            if self.as_reduce(node) or self.is_shared(node):
                break
            later = [node, *later]
            node = node.parent
        if node in self.round_results:
            return [Map(self.made[node], self.work(later))]
        if isinstance(node, Read):
            prunes = later[0].prunes if later else None
            return [Map(node.input, self.work(later), prunes, node.place)]
        if isinstance(node, Merged):
            return [each for parent in node.parents for each in self.maps(parent, later)]
        if isinstance(node, Repeated):
            self.loops.setdefault(node, self.loop(node))
            return [Map(self.step(node.next), self.work(later))]
        return [Map(self.step(node), self.work(later))]

    def loop(self, node: Repeated) -> Repeat:
        state, next = (self.steps.index(self.step(it)) for it in (node.state, node.next))
        self.round_results.add(node.next)
        pending = self.steps.index(self.step(node.pending)) if node.pending else None
        changing = [self.steps[state]]
        for step in self.steps[state + 1 : max(next, pending or 0) + 1]:
            if any(it in changing for it in step.reads):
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
