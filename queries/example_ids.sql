-- One row: a turn that shows a regression.
with chosen as (
    select seq, conversation, started_at, {{value}} as shown
    from ({{facts}})
    order by {{order}}, conversation
    limit {{limit}}
)
select id
from chosen
join (select seq, id from turns) using (seq)
order by {{order}}, conversation
