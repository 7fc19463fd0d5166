-- One row: since when a field has been logged, if the turns before that lack it and most later ones have it.
-- A few nulls at the start may be real, whereas a key that is absent was not logged.
with turns_with as (
    select
        started_at,
        coalesce(list_contains(unknown.nulls, {{field}}), false) as lacks_it,
        list_contains(unknown.absent, {{field}}) as is_absent
    from {{turns}}
    where status = 'success'
),

first_logged as (
    select min(started_at) filter (not lacks_it) as since from turns_with
)

select case
    when count(*) filter (started_at >= since and not lacks_it) > count(*) filter (started_at >= since and lacks_it)
        and (bool_and(is_absent) filter (started_at < since) or count(*) filter (started_at < since) >= {{fewest_nulls}})
        then any_value(since)
end
from turns_with, first_logged
