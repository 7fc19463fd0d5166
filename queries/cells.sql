-- One row: the sums of one cluster of turns in one group.
with grouped as (
    select *, {{group}} as group_key, {{cluster}} as cluster_key
    from ({{facts}})
)
select group_key, cluster_key, {{sums}}
from grouped {{thresholds}}
group by group_key, cluster_key
order by cluster_key
