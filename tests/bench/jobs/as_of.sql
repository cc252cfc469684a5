-- Each sale converted at the latest rate of its currency at or before its time.
select s.id, s.currency, r.rate, s.amount::double * r.rate as converted
from sales s asof left join rates r on s.currency = r.currency and s.ts >= r.ts
