-- Divides each trace into its turns. Nearly always it is one.

-- One row: a top span or a line, in a trace that has several; and whether it opens a further turn.
create or replace temp table tops as
with subtrees as (
    select
        trace_id,
        top_id,
        any_value(columns(['role', 'name', 'kind', 'parent_id', 'started_at', 'position', 'has_input', 'is_call', 'concludes', 'session_id', 'user_id'])) filter (depth = 0),
        max(coalesce(ended_at, started_at)) as last_end,
        bool_or(is_call) as has_call,
        count(*) > 1 as has_children
    from placed
    where role in ('span', 'line') and not is_judging and depth < 1000
    group by trace_id, top_id
    qualify count(*) over (partition by trace_id) > 1
),

candidates as (
    select
        *,
        coalesce(kind in ('agent', 'invoke_agent'), false) as is_agent,
        -- A span whose parent is missing is a stray part of a turn if it is a model call, or if the trace has a true root.
        (has_input or has_children or is_agent) and (role = 'line' or not is_step(kind))
            and (parent_id is null or not (is_call or bool_or(parent_id is null) over (partition by trace_id))) as may_open
    from subtrees
),

compared as (
    select
        *,
        epoch(started_at) - epoch(max(last_end) over before) as idle_seconds,
        coalesce(bool_or(may_open) over before, false) as follows_a_turn,
        row_number() over (partition by trace_id, if(is_agent, '', name) order by started_at, top_id) > 1 as is_repeated,
        name = first(name) over before as is_named_as_first,
        name != last(name) over before as follows_another_name,
        last(concludes) over before as follows_a_conclusion,
        session_id != last(session_id ignore nulls) over before or user_id != last(user_id ignore nulls) over before as has_other_asker,
        -- The steps of one turn have various names. Turns enter by one.
        min(name) filter (may_open or role = 'line') over whole = max(name) filter (may_open or role = 'line') over whole
            or bool_and(is_agent and parent_id is null) filter (may_open) over whole as are_alike,
        count(*) over (partition by trace_id, parent_id) > 1 as has_siblings,
        trace_id in (select trace_id from placed where role = 'trace') as has_trace_row
    from candidates
    window
        whole as (partition by trace_id),
        before as (partition by trace_id order by started_at, position, top_id rows between unbounded preceding and 1 preceding)
)

select
    trace_id,
    top_id,
    started_at,
    coalesce(case
        -- A log's ids may be used again, and the events then start over.
        when role = 'line' then is_named_as_first and (
            has_other_asker
            or (may_open and (follows_a_conclusion or (are_alike and follows_a_turn)))
            or (idle_seconds >= 600 and (may_open or follows_another_name))
        )
        when not (may_open and follows_a_turn) then false
        when idle_seconds >= 30 then is_repeated
        when is_call or has_trace_row then false
        else are_alike and (parent_id is null or idle_seconds >= if(has_siblings, 1, 0))
    end, false) as opens,
    -- Such as a span for the user's feedback, added to the trace afterwards.
    coalesce(role = 'span' and not opens and not has_call and idle_seconds >= 30 and follows_a_turn, false) as is_afterwards
from compared;

-- One row: a turn to write. Where turns have rows of their own, those are the trace's turns.
create or replace temp table heads as
with traces as (
    select trace_id, lowest_seq from touched where batch = {{batch}} and makes_turns
),

own as (
    select id as trace_id, seq as own_seq, epoch_us(started_at) as since, since + coalesce(duration_ms, 0) * 1000 as until
    from superseded
    where not is_folded and id in (select trace_id from traces)
),

opened as (
    select trace_id, null::varchar as top_id, 0 as since from traces
    union all
    select trace_id, top_id, epoch_us(started_at) from tops where opens
),

all_heads as (
    select * from own
    union all by name
    select * from opened anti join own using (trace_id)
)

select
    all_heads.*,
    row_number() over (partition by trace_id order by since, own_seq, top_id) as place,
    count(*) over (partition by trace_id) > 1 as is_one_of_several,
    if(own_seq is null and place > 1, trace_id || '#' || place, trace_id) as id,
    {{next_seq}} - 1 + row_number() over (order by lowest_seq, trace_id, since, own_seq, top_id) as turn_seq
from all_heads
join traces using (trace_id);

-- One row: a top span, line or score, and the turn that it belongs to with all that is below it.
create or replace temp table homes as
with several as (
    select * from heads where is_one_of_several
),

-- What has no time goes to the last turn.
timed as (
    select trace_id, top_id, parent_id, role, coalesce(epoch_us(started_at), 1e18::bigint) as moment
    from placed
    where span_id = top_id and role != 'trace' and trace_id in (select trace_id from several)
)

select
    timed.trace_id,
    timed.top_id,
    coalesce(
        opened.turn_seq,
        named.turn_seq,
        -- A turn's row may be stamped at its end, a little after its events. A score never comes before its turn.
        case when role != 'score' and 10 * (later.since - moment) < moment - earlier.until then later.turn_seq end,
        earlier.turn_seq,
        later.turn_seq
    ) as turn_seq
from timed
asof left join several as earlier on earlier.trace_id = timed.trace_id and moment >= earlier.since
asof left join several as later on later.trace_id = timed.trace_id and moment < later.since
left join several as opened on opened.trace_id = timed.trace_id and opened.top_id = timed.top_id
left join (select * from several where own_seq is null) as named on named.trace_id = timed.trace_id and named.id = timed.parent_id
union all
select trace_id, top_id, turn_seq from (select trace_id, top_id, role from placed where span_id = top_id)
join (select trace_id, turn_seq, is_one_of_several from heads) using (trace_id)
where role = 'trace' or not is_one_of_several;
