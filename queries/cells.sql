-- One row: the sums of one group of turns in one cluster or, if asked for, on one day.
select group_key, cluster_key, {{day}}, {{sums}}
from (select *, {{group}} as group_key, {{cluster}} as cluster_key from ({{facts}}))
group by grouping sets ({{sets}})
