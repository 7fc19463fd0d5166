-- One row: the turns with one version or model, on one route, within a short time.
select
    {{field}} as value,
    coalesce(route, 'unknown') as route_name,
    epoch_us(min(started_at)) as first,
    epoch_us(max(started_at)) as last,
    count(*) as turns,
    count(distinct conversation) as conversations
from ({{facts}})
where {{field}} is not null
group by value, route_name, epoch_us(started_at) // {{microseconds}}
order by first, value, route_name
