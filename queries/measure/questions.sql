-- One row: a turn that has a question, with what a pattern counts and what came just before it in its conversation.
select
    id,
    facts.started_at,
    conversation,
    left(trim(regexp_replace(left(question, 4 * {{longest}}), '\s+', ' ', 'g')), {{longest}}) as text,
    {{hitl}} as hitl,
    {{failed}} as failed,
    {{command}} as command,
    case when {{corrects}} then 'correction' when {{adds}} then 'addition' end as cue,
    case when facts.started_at - lag(facts.started_at) over in_conversation <= interval '{{within}}'
        then lag({{command}}) over in_conversation end as after_command,
    coalesce({{chosen}}, false) as is_chosen
from ({{facts}}) as facts
join (select seq, id, question from turns where {{period}}) using (seq)
where regexp_matches(question, '\S')
window in_conversation as (partition by conversation order by facts.started_at, seq)
order by facts.started_at, id
