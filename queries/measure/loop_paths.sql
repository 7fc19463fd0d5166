-- One row: a way through the quality loop, and how many finished turns took it.
select
    retried or hitl_recovery or {{low_confidence}} as was_unsure,
    retried,
    retried and succeeded and retry_recovered as recovered,
    hitl and not failed as handed_off,
    case
        when resumed_next then 'resumed'
        when in_conversation and settled then 'abandoned'
        else 'open'
    end as fate,
    count(*) as turns
from ({{facts}})
where status != 'running'
group by all
