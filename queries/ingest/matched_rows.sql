-- One row: how many new rows could be expected to have a value for a field, and how many have one.
select
    count(*) filter (status = 'success' or problem is not null),
    count(*) filter (not list_contains(unknown.nulls, {{field}}))
from turns
where seq >= {{first_seq}} and coalesce(trim(problem) != '', true)
