"""script_peers.py ENGINE FUNCTION OUT INPUT...: an everyday function on another engine.

Each engine reads only the columns that the function names, and sums its pairs by key.
"""

import inspect
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from operator import add, itemgetter
from typing import Any

from peers import THREADS, duckdb_connection, spark_session

Pairs = Iterable[tuple[str, int]]


class Job:
    def __init__(self, name: str, inputs: list[str]) -> None:
        self.function, self.inputs = getattr(import_module("functions"), name), inputs
        self.is_reduce = self.function.__code__.co_argcount == 2
        named = re.findall(r'row\["(\w+)"\]', inspect.getsource(self.function))
        #: Empty for a function of lines.
        self.columns = sorted({*named, *["user", "at"] * self.is_reduce})
        self.yields = inspect.isgeneratorfunction(self.function)

    def pairs(self, record: Any) -> Pairs:
        """`record` is a line, a row, or for a reduce one user's rows in any order."""
        if self.is_reduce:
            result = self.function(record[0]["user"], sorted(record, key=itemgetter("at")))
        else:
            result = self.function(record)
        return result if self.yields else [result]

    def structs(self, record: Any) -> list[dict[str, Any]]:
        return [{"key": key, "value": value} for key, value in self.pairs(record)]


def in_one_process(job: Job, share: int) -> Counter[str]:
    totals: dict[str, int] = defaultdict(int)
    records = records_of(job, share)
    if job.is_reduce or job.yields:
        for record in records:
            for key, value in job.pairs(record):
                totals[key] += value
    else:
        for key, value in map(job.function, records):
            totals[key] += value
    return Counter(totals)


def records_of(job: Job, share: int) -> Iterable[Any]:
    if not job.columns:
        for path in job.inputs[share::THREADS]:
            with open(path, encoding="utf-8") as file:
                yield from file.read().splitlines()
        return
    parquet = import_module("pyarrow.parquet")
    if job.is_reduce:
        compute = import_module("pyarrow.compute")
        rows = parquet.read_table(job.inputs, columns=job.columns)
        rows = rows.filter(compute.equal(compute.bit_wise_and(rows["user"], THREADS - 1), share))
        groups = defaultdict(list)
        for row in rows.to_pylist():
            groups[row["user"]].append(row)
        yield from groups.values()
        return
    for path in job.inputs[share::THREADS]:
        for batch in parquet.ParquetFile(path).iter_batches(8192, columns=job.columns):
            yield from batch.to_pylist()


def on_cpython(job: Job) -> Pairs:
    totals: Counter[str] = Counter()
    with get_context("fork").Pool(THREADS) as pool:
        for some in pool.map(partial(in_one_process, job), range(THREADS)):
            totals.update(some)
    return totals.items()


def on_duckdb(job: Job) -> Pairs:
    db = duckdb_connection(keeps_order=False)
    if job.columns:
        fields = ", ".join(f'"{name}"' for name in job.columns)
        record = f"struct_pack({fields})"
        source = f"read_parquet({job.inputs})"
        if job.is_reduce:
            record, source = f"list({record})", f'{source} GROUP BY "user"'
    else:
        options = "columns={'line': 'VARCHAR'}, delim='\t', quote='', escape='', auto_detect=false"
        record, source = "line", f"read_csv({job.inputs}, header=false, {options})"
    records = db.sql(f"SELECT {record} AS record FROM {source}")
    gives = db.sqltype("STRUCT(key VARCHAR, value BIGINT)[]")
    db.create_function("pairs", lambda it: job.structs(it), records.types, gives)
    pairs = records.select("unnest(pairs(record), recursive := true)")
    return list(pairs.aggregate("key, sum(value)").fetchall())


def on_daft(job: Job) -> Pairs:
    # Its import would otherwise report to its makers.
    os.environ["DO_NOT_TRACK"] = "1"
    import daft
    from daft import DataType, col

    if job.columns:
        record = daft.functions.to_struct(*map(col, job.columns)).alias("record")
        frame = daft.read_parquet(job.inputs).with_column("record", record)
        if job.is_reduce:
            frame = frame.groupby("user").agg(col("record").list_agg())
    else:
        frame = daft.read_text(job.inputs).with_column("record", col("text"))
    pair = DataType.struct({"key": DataType.string(), "value": DataType.int64()})
    pairs = daft.func(return_dtype=DataType.list(pair))(lambda it: job.structs(it))
    frame = frame.select(pairs(col("record")).alias("pair")).explode("pair").drop_null()
    totals = frame.select(col("pair").unnest()).groupby("key").sum("value").to_pydict()
    return zip(totals["key"], totals["value"], strict=True)


def on_spark(job: Job) -> Pairs:
    spark = spark_session()
    if not job.columns:
        records = spark.sparkContext.textFile(",".join(job.inputs))
    elif job.is_reduce:
        rows = spark.read.parquet(*job.inputs).groupBy("user")
        functions = import_module("pyspark.sql.functions")
        records = rows.agg(functions.collect_list(functions.struct(*job.columns))).rdd
        records = records.map(itemgetter(1))
    else:
        records = spark.read.parquet(*job.inputs).select(*job.columns).rdd
    return list(records.flatMap(job.pairs).reduceByKey(add, THREADS).collect())


if __name__ == "__main__":
    engine, name, out, *inputs = sys.argv[1:]
    run = {"cpython": on_cpython, "duckdb": on_duckdb, "daft": on_daft, "spark": on_spark}[engine]
    lines = [f"{key}\t{total}\n" for key, total in run(Job(name, inputs))]
    with open(out, "w", encoding="utf-8") as file:
        file.writelines(lines)
