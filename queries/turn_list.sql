-- One row: a turn behind a number.
with chosen as (
    select seq, started_at, {{value}} as shown
    from ({{facts}})
    order by {{order}}, seq
    limit {{limit}}
)
select id, chosen.started_at, route, status, shown, question
from chosen
join (select seq, id, route, status, question from turns) using (seq)
order by {{order}}, seq
