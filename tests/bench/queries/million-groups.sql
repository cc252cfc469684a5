-- A summary of each of a million users.
select user_id, count(*) as visits, sum(cents) as total, avg(seconds) as wait, max(ts) as last_seen
from events
group by user_id
