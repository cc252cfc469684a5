-- Exact percentiles of a few large groups.
select
    country,
    percentile_cont(0.5) within group (order by seconds) as median,
    percentile_cont(0.95) within group (order by seconds) as p95,
    percentile_cont(0.99) within group (order by seconds) as p99
from events
group by country
