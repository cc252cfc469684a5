-- Events beside their users, with the events of unknown users and the users who did nothing.
select e.id, coalesce(e.user_id, u.user_id) as user_id, u.name, e.cents
from events as e
full outer join users as u on e.user_id = u.user_id
