-- Each customer's total sales with a column for each currency, 0 where there are none.
select customer,
       coalesce(sum(amount) filter (where currency = 'EUR'), 0) as "EUR",
       coalesce(sum(amount) filter (where currency = 'GBP'), 0) as "GBP",
       coalesce(sum(amount) filter (where currency = 'JPY'), 0) as "JPY",
       coalesce(sum(amount) filter (where currency = 'NOK'), 0) as "NOK"
from sales
group by customer
