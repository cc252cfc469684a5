-- The entries that are missing from our ledger or the bank's, or that differ.
select coalesce(ref, reference) as ref, amount, paid,
       case when amount is null then 'missing in ours'
            when paid is null then 'missing in bank'
            else 'amounts differ' end as status,
       coalesce(amount, 0) - coalesce(paid, 0) as difference
from ours full join bank on ref = reference
where amount is distinct from paid
