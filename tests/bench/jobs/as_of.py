"""Convert each sale at the latest rate of its currency at or before its time."""

import mr

query = """
    select s.id, s.currency, r.rate, s.amount * r.rate as converted
    from sales s asof left join rates r on s.currency = r.currency and s.ts >= r.ts
"""
job = mr.sql(query, sales=mr.table("sales"), rates=mr.table("rates"))
