"""Give each sale the average amount of its shop's last seven sales, itself included."""

import mr

query = """
    select id, shop, ts,
           avg(amount) over (partition by shop order by ts, id rows 6 preceding) as moving_average
    from sales
"""
job = mr.sql(query, sales=mr.table("sales"))
