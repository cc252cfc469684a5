"""Apply the day's upserts and deletes to the accounts snapshot; the latest change wins."""

import mr

accounts, changes = mr.table("accounts"), mr.table("changes")
latest = changes.group_by("id").top(1, by="ts")
upserts = latest.filter(lambda change: change["op"] == "upsert")
untouched = accounts.join(changes, on="id", how="anti")
job = untouched.merge(upserts.drop("ts", "op")).select("id", "name", "tier", "balance")
