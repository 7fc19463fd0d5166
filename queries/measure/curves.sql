-- One row: a group (null: all of them), with enough of its sorted values to draw its distribution.
-- Equal values are counted, not listed, so that the sort can spill to disk.
with counted as (
    select group_key, item, count(*) as copies
    from (select {{group}} as group_key, {{column}} as item from ({{facts}}))
    where item is not null
    group by grouping sets ({{sets}})
),

-- One row: a distinct value, and the places, from 0, of its first and last copy.
ranked as (
    select
        group_key,
        item,
        (sum(copies) over (partition by group_key order by item rows unbounded preceding))::bigint - 1 as last,
        last - copies + 1 as first,
        total
    from counted
    join (select group_key as own_key, sum(copies)::bigint as total from counted group by own_key)
        on group_key is not distinct from own_key
)

select
    group_key,
    list([first / greatest(total - 1, 1), last / greatest(total - 1, 1), item])
from ranked
-- The values around each wanted quantile, which is thus exact, and at even steps of log-odds, for tails as fine as the middle.
where {{is_wanted}}
    or floor(10 * ln((first + 0.5) / (total - first - 0.5))) != floor(10 * ln((last + 1.5) / greatest(total - last - 1.5, 0.1)))
    or first = 0
group by group_key
