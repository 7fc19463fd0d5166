-- One row: the turns in a scope.
select
    count(*) filter (status != 'running') as finished,
    count(*) filter (status = 'running') as running,
    count(distinct conversation) as conversations,
    min(started_at) as oldest,
    max(started_at) as newest,
    {{evidence}}
from ({{facts}})
