-- One row: the turns since some moment, on one route or (null) on all. For each metric: its denominator, the turns on
-- its wrong side, and how many clusters those are in.
select since, route_name, {{figures}}
from (select coalesce(route, 'unknown') as route_name, * from ({{facts}}))
join (select unnest([{{moments}}]) as since) on started_at >= since
group by grouping sets ((since, route_name), (since))
order by since, route_name nulls first
