-- The latest row for each key.
select id, user_id, ts, kind, cents
from (
    select *, row_number() over (partition by user_id order by ts desc) as recency
    from events
) as ranked
where recency = 1
