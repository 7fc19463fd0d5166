-- One row: a group (null: all of them), with the sorted values on either side of each probability, between which percentile_cont lies.
with sorted as (
    select group_key, list_sort(list({{column}})) as items
    from (select {{group}} as group_key, {{column}} from ({{facts}}))
    where {{column}} is not null
    group by grouping sets ((group_key), ())
),

places as (
    select group_key, items, [1 + share * (len(items) - 1) for share in {{probabilities}}::double[]] as places
    from sorted
    where items is not null
)

select
    group_key,
    places,
    list_select(items, [floor(place)::bigint for place in places]) as below,
    list_select(items, [ceil(place)::bigint for place in places]) as above
from places
