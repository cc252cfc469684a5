-- Each sale with the average amount of its shop's last seven sales, itself included.
select id, shop, ts,
       avg(amount) over (partition by shop order by ts, id rows 6 preceding) as moving_average
from sales
