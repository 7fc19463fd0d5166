-- One row: a turn of a test run, with a hash for each way to tell which case it is; 0 where that way cannot tell.
with asked as (
    select
        seq,
        facts.started_at,
        facts.status,
        facts.route,
        cluster_id,
        id,
        case_id,
        nullif(lower(trim(regexp_replace(question, '[\s\p{Z}]+', ' ', 'g'))), '') as question,
        session_id is not null and cluster_id = conversation as is_in_conversation
    from ({{facts}}) as facts
    join {{turns}} using (seq)
),

-- A harness may play a conversation again under the same session id, so each round starts with the opening question.
opened as (
    select
        *,
        if(is_in_conversation, first(question) over in_conversation, question) as opening,
        first((started_at, seq)) over (partition by cluster_id, case_id, question order by started_at, seq) as first_asked
    from asked
    window in_conversation as (partition by cluster_id order by started_at, seq)
),

in_rounds as (
    select *, count(*) filter (question = opening) over (partition by cluster_id order by started_at, seq) as round
    from opened
),

-- "Tell me more" is another case in each conversation, so a place is known by the opening question too.
-- A case id may name a whole conversation, each of whose questions is then a step of it.
placed as (
    select
        *,
        if(is_in_conversation, row_number() over (partition by cluster_id, round order by started_at, seq), 1) as place,
        if(is_in_conversation, dense_rank() over (partition by cluster_id, case_id order by first_asked), 1) as step
    from in_rounds
)

select
    seq,
    status = 'running' as is_running,
    status in ('failed', 'aborted') as has_failed,
    coalesce(route, 'unknown') as route,
    if(is_in_conversation, cluster_id, 0) as conversation,
    if(question is null, 0, hash([opening, place::varchar, question])) as by_place,
    if(case_id is null, by_place, hash([case_id, step::varchar])) as by_case_id,
    case_id is not null as has_case_id,
    if(question is null, 0, hash(question)) as by_question,
    if(starts_with(id, 'row-'), 0, hash(id)) as by_id
from placed
order by seq
