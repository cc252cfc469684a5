-- A row for each product, and a column for each kind of event.
select
    product_id,
    count(*) filter (where kind = 'view') as views,
    count(*) filter (where kind = 'click') as clicks,
    sum(cents) filter (where kind = 'purchase') as purchased,
    sum(cents) filter (where kind = 'refund') as refunded
from events
group by product_id
