-- One row: an event name in the new turns that some pack knows.
select name
from (select distinct unnest(names(events)) as name from {{turns}} where seq >= {{first_seq}})
where name in ({{known}})
