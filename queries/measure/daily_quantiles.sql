-- One row: a day, on one route or (null) on all, with the number of values and their quantile for each metric.
select route_name, day, {{figures}}
from (select coalesce(route, 'unknown') as route_name, * from ({{facts}}))
group by grouping sets ((route_name, day), (day))
