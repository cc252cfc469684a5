-- A type-2 history of each customer's tier: one row for each unchanged stretch.
with starts as (
    select customer, ts, tier from sales
    qualify tier is distinct from lag(tier) over (partition by customer order by ts, id)
)
select customer, ts as valid_from, lead(ts) over w as valid_to, tier,
       lead(ts) over w is null as is_current
from starts
window w as (partition by customer order by ts)
