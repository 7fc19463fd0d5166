-- One row: a group, with a value's quantiles at the given probabilities, interpolated as percentile_cont does.
with sorted as (
    select {{group}} as group_key, list_sort(list({{column}})) as items
    from ({{facts}})
    where {{column}} is not null
    group by group_key
),

places as (
    select group_key, items, list_transform({{probabilities}}::double[], lambda share: 1 + share * (len(items) - 1)) as places
    from sorted
)

select
    group_key,
    places,
    list_select(items, list_transform(places, lambda place: floor(place)::bigint)) as below,
    list_select(items, list_transform(places, lambda place: ceil(place)::bigint)) as above
from places
