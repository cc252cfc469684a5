"""Total each customer's sales with a column for each currency, 0 where there are none."""

import mr

CURRENCIES = ["EUR", "GBP", "JPY", "NOK"]

columns = ", ".join(
    f"""coalesce(sum(amount) filter (where currency = '{it}'), 0) as "{it}" """ for it in CURRENCIES
)
job = mr.sql(f"select customer, {columns} from sales group by customer", sales=mr.table("sales"))
