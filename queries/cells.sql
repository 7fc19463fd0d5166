-- One row: the sums of one group of turns in one cluster or, if asked for, on one day.
with grouped as (
    select *, {{group}} as group_key, {{cluster}} as cluster_key
    from ({{facts}})
)
select group_key, cluster_key, {{day}}, {{sums}}
from grouped {{thresholds}}
group by grouping sets ({{sets}})
order by cluster_key, 3
