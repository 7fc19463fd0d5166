-- In each conversation that has new turns, notes on a turn when the next one resumed it.
update facts
set resumed_at = linked.resumed_at
from (
    select seq, lead(case when resumed then started_at end) over (
        partition by conversation order by started_at, resumed, hitl desc
    ) as resumed_at
    from facts
    where conversation in (select conversation from facts where seq >= {{first_seq}})
) as linked
where facts.seq = linked.seq and facts.resumed_at is distinct from linked.resumed_at
