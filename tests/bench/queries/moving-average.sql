-- The average of each product's last 20 amounts.
select
    id,
    product_id,
    avg(cents) over (
        partition by product_id order by ts rows between 19 preceding and current row
    ) as average
from events
