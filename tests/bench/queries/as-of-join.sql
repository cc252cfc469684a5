-- The price that was in force at each event.
select e.id, e.product_id, e.ts, p.price
from events as e
asof join prices as p on e.product_id = p.product_id and e.ts >= p.ts
