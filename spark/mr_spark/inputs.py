"""Bringing the bytes of input files, unchanged, from Spark's storage to map tasks."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from pyspark import RDD
from pyspark.sql import Row, SparkSession, functions

from .failure import INPUT, JobError, refusal
from .tool import Tool, save, scratch

# A file that is not cut travels as one value, through the memory of the JVM and of Python.
WHOLE_FILE_BYTES = 1 << 30

# Small files share a task, and their names its command line.
FILES_PER_TASK = 500

# Files that Spark or mr would unpack, and the first bytes of gzip, zstd, xz and UTF-16.
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".deflate", ".lz4")
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst")
UNCUT_SUFFIXES = (*COMPRESSED_SUFFIXES, ".snappy", *ARCHIVE_SUFFIXES)
UNCUT_STARTS = (b"\x1f\x8b", b"\x28\xb5", b"\xfd7", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

# The folders in which tables say which of their files count.
TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "_spark_metadata": "Spark streaming"}

# Runs `mr pipe map` on an executor, given a name for the task and the arguments for its input.
Mapper = Callable[[str, list[str]], Iterator[bytes]]


@dataclass(frozen=True)
class File:
    """An input file; `name` is its path as reached from the argument."""

    name: str
    uri: str
    size: int


class Storage:
    """The file systems that Spark is set up for. PySpark reaches them only through the JVM."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        context: Any = spark.sparkContext
        self._path = context._jvm.org.apache.hadoop.fs.Path
        self._settings = context._jsc.hadoopConfiguration()

    def _open(self, path: str) -> tuple[Any, Any]:
        parsed = self._path(path)
        return parsed.getFileSystem(self._settings), parsed

    def exists(self, path: str) -> bool:
        """Whether there is a file or folder of just this name."""
        system, parsed = self._open(path)
        return bool(system.exists(parsed))

    def remove_unfinished(self, path: str) -> None:
        """Removes an output folder, unless something has been committed to it."""
        system, parsed = self._open(path)
        if system.exists(parsed):
            names = {each.getPath().getName() for each in system.listStatus(parsed)}
            if names <= {"_temporary"}:
                system.delete(parsed, True)

    def start(self, file: File) -> bytes:
        """The first two bytes."""
        system, parsed = self._open(file.uri)
        stream = system.open(parsed)
        try:
            return bytes(stream.readNBytes(2))
        finally:
            stream.close()

    def find(self, argument: str, tool: Tool) -> list[File]:
        """The files that a path or pattern stands for, in the order of `mr run`."""
        system, parsed = self._open(argument)
        found = []
        if system.exists(parsed) or system.globStatus(parsed):
            # mr knows neither Hadoop's URIs nor its `{a,b}` patterns.
            is_local = system.getScheme() == "file" and not re.search(r"^file:|\{", argument)
            names = tool.files(argument) if is_local else self._listed_by_spark(argument)
            for name in names:
                status = system.getFileStatus(self._path(name))
                found.append(File(name, status.getPath().toString(), status.getLen()))
        if not found:
            raise refusal(INPUT, f"{argument}: no such file", "check the path or pattern")
        if PurePosixPath(found[0].uri).name.startswith(("_", ".")):
            raise refusal(INPUT, f"{argument}: Spark skips a file with such a name", "rename it")
        return found

    def _listed_by_spark(self, argument: str) -> list[str]:
        reader = self._spark.read.format("binaryFile").option("recursiveFileLookup", True)
        paths = list(map(unquote, reader.load(argument).inputFiles()))
        folders = {folder for path in paths for folder in _folders_above(path)}
        for folder in sorted({argument.rstrip("/"), *folders}):
            if table := self._table_at(folder, holds_data=f"{folder}/data" in folders):
                what = f"{folder}: this {table} table cannot be read here, as it keeps old rows"
                raise refusal(INPUT, what, "export it to Parquet first")
        return sorted(paths, key=lambda path: path.split("/"))

    def _table_at(self, folder: str, holds_data: bool) -> str | None:
        """The format of the table whose log is in `folder`, if there is one."""
        for log, table in TABLE_LOGS.items():
            if self.exists(f"{folder}/{log}"):
                return table
        if holds_data:
            system, pattern = self._open(f"{_literal(folder)}/metadata/*.metadata.json*")
            if system.globStatus(pattern):
                return "Iceberg"
        return None


class Splitter:
    """Cuts an input into map tasks: several small files, one whole file, or some of its lines."""

    def __init__(self, spark: SparkSession, storage: Storage, split_size: int) -> None:
        self._spark = spark
        self._storage = storage
        self._split_size = split_size
        # With both equal, the shares do not depend on the number of cores.
        spark.conf.set("spark.sql.files.maxPartitionBytes", split_size)
        spark.conf.set("spark.sql.files.openCostInBytes", split_size)

    def map(self, files: list[File], by_lines: bool, mapper: Mapper) -> list["RDD[bytes]"]:
        """What `mapper` makes of each split: a partition for each, in input order."""
        mapped = []
        index = 0
        for group in self._groups(files):
            if by_lines and self._can_cut(group[0]):
                task = partial(_map_lines, mapper, index, group[0].name)
                mapped.append(self._lines(group[0]).mapPartitions(task))
            else:
                task = partial(_map_files, mapper, index, group)
                mapped.append(self._whole(group).mapPartitions(task))
            index += len(group)
        return mapped

    def _groups(self, files: list[File]) -> Iterator[list[File]]:
        group: list[File] = []
        size = 0
        for file in files:
            if group and (size + file.size > self._split_size or len(group) == FILES_PER_TASK):
                yield group
                group, size = [], 0
            group.append(file)
            size += file.size
        yield group

    def _can_cut(self, file: File) -> bool:
        return (
            file.size > self._split_size
            and not file.uri.lower().endswith(UNCUT_SUFFIXES)
            and self._storage.start(file) not in UNCUT_STARTS
        )

    def _lines(self, file: File) -> "RDD[Row]":
        # `textFile` would replace bytes that are not UTF-8, and end a line at a lone CR.
        lines = self._spark.read.text(_literal(file.uri), lineSep="\n")
        return lines.select(lines.value.cast("binary"), functions.input_file_block_start()).rdd

    def _whole(self, group: list[File]) -> "RDD[Row]":
        for file in group:
            if file.size > WHOLE_FILE_BYTES:
                what = f"{file.name}: on Spark, only plain lines may be over 1 GiB in one file"
                raise refusal(INPUT, what, "cut it into smaller files, or use `mr run`")
        uris = list(dict.fromkeys(_literal(file.uri) for file in group))
        files = self._spark.read.format("binaryFile").load(uris).select("path", "content")
        # Spark gives empty files no partition, but each task needs one.
        return files.rdd.union(self._spark.sparkContext.parallelize([], 1)).coalesce(1)


def _folders_above(uri: str) -> list[str]:
    """Each folder that a file lies in, without its final slash, but for the root."""
    root = re.match(r"([^/]*:)?(//[^/]*)?/", uri)
    start = root.end() if root else 0
    return [uri[:end] for end in range(start, len(uri)) if uri[end] == "/"]


def _literal(uri: str) -> str:
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", uri)


def _map_files(
    mapper: Mapper, index: int, group: list[File], rows: Iterable[Row]
) -> Iterator[bytes]:
    with scratch() as folder:
        # Each copy keeps its file's last name, which tells mr the format.
        copies: dict[str, Path] = {}
        for place, file in enumerate(group):
            copies[file.uri] = save(folder / str(place) / PurePosixPath(file.uri).name, [])
        for uri, content in rows:
            copies[uri].write_bytes(content)
        for file in group:
            if copies[file.uri].stat().st_size != file.size:
                raise _changed(file)
        names = [f"--name={file.name}" for file in group]
        paths = [str(copies[file.uri]) for file in group]
        yield from mapper(f"file {index}", [f"--index={index}", *names, *paths])


def _changed(file: File) -> JobError:
    return refusal(INPUT, f"{file.name}: changed while the job ran", "run the job again")


def _map_lines(mapper: Mapper, index: int, name: str, rows: Iterable[Row]) -> Iterator[bytes]:
    rows = iter(rows)
    first = next(rows, None)
    if first is None:
        return
    offset = first[1]
    lines = (row[0] + b"\n" for row in chain([first], rows))
    with scratch() as folder:
        # Without a mark of its own, the share's first bytes could be taken for one.
        path = save(folder / "lines", chain([codecs.BOM_UTF8] if offset else [], lines))
        args = [f"--index={index}", f"--offset={offset}", f"--name={name}", str(path)]
        yield from mapper(f"file {index} from byte {offset}", args)
