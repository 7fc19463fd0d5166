-- The same as curves.sql. It counts equal values in place of listing them, which is slower but can spill to disk.
with counted as (
    select group_key, item, count(*) as copies
    from (select {{group}} as group_key, {{column}} as item from ({{facts}}))
    where item is not null
    group by grouping sets ((group_key, item), (item))
),

-- One row: a distinct value, and its last place among its group's sorted values.
ranked as (
    select group_key, item, sum(copies) over (partition by group_key order by item rows unbounded preceding)::bigint as last
    from counted
),

places as (
    select group_key, share, 1 + share * (total - 1) as place
    from (select group_key, sum(copies)::bigint as total from counted group by group_key)
    cross join unnest({{probabilities}}::double[]) as shares(share)
),

found as (
    select wanted.group_key, share, place, min(item) as below, max(item) as above
    from (select *, unnest([floor(place), ceil(place)])::bigint as whole from places) as wanted
    asof join ranked on wanted.group_key is not distinct from ranked.group_key and whole <= last
    group by all
)

select group_key, list(place order by share), list(below order by share), list(above order by share)
from found
group by group_key
