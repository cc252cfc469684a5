"""An app's plan as a chain of RDDs."""

import atexit
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pyspark import RDD, Broadcast, SparkContext, StorageLevel
from pyspark.sql import SparkSession

from . import shuffle
from .failure import USAGE, JobError, refusal
from .inputs import Splitter, Storage
from .options import MOST_REDUCERS, Options
from .tool import Tool, save, scratch

PLAN_VERSION = 1

# A step's output that later tasks read whole passes through the driver's memory.
SIDE_BYTES = 256 << 20


@dataclass(frozen=True)
class Stage:
    """The map of one source, or the reduce, of one step. Its methods run on executors."""

    tool: Tool
    args: list[str]
    sides: dict[int, "Broadcast[bytes]"]

    def run(self, task: str, args: list[str], stdin: Path | None = None) -> Iterator[bytes]:
        """The lines of one task."""
        with scratch() as folder:
            saved = {n: save(folder / str(n), [side.value]) for n, side in self.sides.items()}
            sides = [f"--side={step}={path}" for step, path in saved.items()]
            name = f"{' '.join(self.args)}, {task}"
            yield from self.tool.run(name, [*self.args, *sides, *args], stdin)

    def filter(self, index: int, lines: Iterable[bytes]) -> Iterator[bytes]:
        """The lines of the task that reads a partition of an earlier stage."""
        with scratch() as folder:
            stdin = save(folder / "input", lines)
            yield from self.run(f"partition {index}", [f"--index={index}"], stdin)


class Job:
    """One run of an app."""

    def __init__(self, spark: SparkSession, options: Options) -> None:
        self._spark = spark
        self._options = options
        self._storage = Storage(spark)
        if self._storage.exists(options.output):
            raise refusal(USAGE, f"{options.output}: the output exists", "remove it first")
        self._tool = Tool(spark.sparkContext, options, _staging(spark.sparkContext))
        self._steps = self._plan()
        read = _inputs_of(self._steps)
        self._files = {
            name: [file for path in paths for file in self._storage.find(path, self._tool)]
            for name, paths in options.inputs.items()
            if name in read
        }
        self._outputs: list[RDD[bytes]] = []

    def run(self) -> dict[str, int]:
        """Writes the output, and gives the counters."""
        try:
            for number, step in enumerate(self._steps):
                self._outputs.append(self._step(number, step))
            self._write(self._outputs[-1])
        except Exception as error:
            raise JobError.inside(error) or error from None
        return self._tool.counters()

    def _plan(self) -> list[Any]:
        plan = json.loads(b"".join(self._tool.run("the plan", ["plan"])))
        if plan["version"] != PLAN_VERSION:
            raise refusal(USAGE, "this driver is for another version of mr", "use its own driver")
        if now := plan.get("now"):
            self._tool.fix_clock(now)
        wanted, given = _inputs_of(plan["steps"]), set(self._options.inputs)
        # As a database may have tables that a query does not name.
        for name in sorted(wanted - given if plan.get("query") else wanted ^ given):
            what = f"the input `{name}`" if name else "an unnamed input"
            verb = "needs" if name in wanted else "does not read"
            raise refusal(USAGE, f"the app {verb} {what}", "`mr inspect` shows what it reads")
        return list(plan["steps"])

    def _step(self, number: int, step: Any) -> "RDD[bytes]":
        sides = {side: self._side(side) for side in step["sides"]}
        maps = []
        for place, source in enumerate(step["sources"]):
            stage = Stage(self._tool, ["map", f"--step={number}", f"--source={place}"], sides)
            maps += self._map(stage, source)
        lines = self._spark.sparkContext.union(maps)
        if step["shuffle"] is not None:
            stage = Stage(self._tool, ["reduce", f"--step={number}"], sides)
            lines = self._shuffle(lines, step["shuffle"]).mapPartitionsWithIndex(stage.filter)
        # Several later steps may read it.
        return lines if step is self._steps[-1] else lines.persist(StorageLevel.DISK_ONLY)

    def _map(self, stage: Stage, source: Any) -> list["RDD[bytes]"]:
        if source["reads"] == "step":
            return [self._outputs[source["step"]].mapPartitionsWithIndex(stage.filter)]
        if source["reads"] == "nothing":
            one_task: RDD[bytes] = self._spark.sparkContext.parallelize([], 1)
            return [one_task.mapPartitionsWithIndex(stage.filter)]
        by_lines = source["reads"] == "lines" and self._options.can_split
        splitter = Splitter(self._spark, self._storage, self._options.split_size)
        return splitter.map(self._files[source["input"]], by_lines, stage.run)

    def _shuffle(self, lines: "RDD[bytes]", how: Any) -> "RDD[bytes]":
        splits = min(lines.getNumPartitions(), MOST_REDUCERS)
        reducers = how["reducers"] or self._options.reducers or splits
        return (shuffle.by_range if how["total_order"] else shuffle.by_hash)(lines, reducers)

    def _side(self, step: int) -> "Broadcast[bytes]":
        lines = self._outputs[step]
        if lines.map(len).sum() > SIDE_BYTES:
            what = f"the output of step {step}, which later tasks read whole, is over 256 MiB"
            raise refusal(USAGE, what, "use `mr run`")
        return self._spark.sparkContext.broadcast(b"".join(lines.collect()))

    def _write(self, lines: "RDD[bytes]") -> None:
        # `saveAsTextFile` would replace bytes that are not UTF-8.
        rows = self._spark.createDataFrame(lines.map(lambda line: (line[:-1],)), "line binary")
        try:
            rows.select(rows.line.cast("string")).write.text(self._options.output)
        except Exception:
            # Spark leaves the folder behind, which would stop the next try.
            self._storage.remove_unfinished(self._options.output)
            raise


def _inputs_of(steps: list[Any]) -> set[str]:
    return {source["input"] for step in steps for source in step["sources"] if "input" in source}


@cache
def _staging(context: SparkContext) -> Path:
    """Ships this package, and gives a folder that executors may fetch from while Python runs."""
    folder = Path(tempfile.mkdtemp(prefix="mr-spark-"))
    atexit.register(shutil.rmtree, folder)
    package = Path(__file__).parent
    context.addPyFile(
        shutil.make_archive(str(folder / package.name), "zip", package.parent, package.name)
    )
    return folder
