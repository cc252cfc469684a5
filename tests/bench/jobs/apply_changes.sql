-- The accounts snapshot after the day's upserts and deletes; the latest change wins.
select id, name, tier, balance from accounts anti join changes using (id)
union all
select id, name, tier, balance from changes
qualify row_number() over (partition by id order by ts desc) = 1 and op = 'upsert'
