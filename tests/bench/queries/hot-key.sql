-- A running balance, where one account has four fifths of the rows.
select id, account, sum(cents) over (partition by account order by ts) as balance
from events
