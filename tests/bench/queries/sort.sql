-- Every row, in an order that the files do not have.
select id, ts, user_id, product_id, account, country, kind, cents, seconds, page
from events
order by page, cents desc nulls last, id
