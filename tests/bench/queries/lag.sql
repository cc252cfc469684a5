-- How each amount differs from the same user's previous one.
select id, user_id, cents - lag(cents) over (partition by user_id order by ts) as difference
from events
