-- One row: a turn behind a number. Ties go by conversation, which does not depend on the order of ingests.
with chosen as (
    select seq, conversation, started_at, {{value}} as shown
    from ({{facts}})
    order by {{order}}, conversation, seq
    limit {{limit}}
)
select {{columns}}
from chosen
join (select seq, id, route, status, question from turns) using (seq)
order by {{order}}, conversation, seq
