-- One row: what became of the rows of the store's sources, and what is odd about its turns.
select
    count(*),
    (select coalesce(sum(copies), 0) from parts),
    (select coalesce(sum(skipped), 0) from parts),
    (select count(*) from rejects),
    count(shares_id),
    (select histogram(field) from (select unnest(unknown.unreadable) as field from turns))
from turns
