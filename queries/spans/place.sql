-- One row: a span, where it is in its trace, and whether its tokens and its cost are counted.
-- A span whose parent was not exported is a top, as a root is.
create or replace temp table placed as
with recursive tree as materialized (
    select
        trace_id, span_id, parent_id, role, name, kind, started_at, ended_at, position, response_id, input_tokens, output_tokens, cost_usd,
        input.text is not null as has_input,
        output.text is not null and status in ('success', 'failed', 'aborted') as concludes,
        session_id,
        user_id,
        is_model_call(kind, model) and role = 'span' as is_call,
        role = 'span' and coalesce(
            kind = 'evaluator' or (parent_id is not null and regexp_full_match(name, '(?i)(llm[ _-]?(as[ _-]?(a[ _-]?)?)?)?judge|evaluator')),
            false
        ) as is_judge
    from merged
),

descent as (
    select
        trace_id, span_id, span_id as top_id, if(role = 'trace', -1, 0) as depth,
        -- A judge that is all there is to its trace is the turn.
        is_judge and trace_id not in (select trace_id from empty_traces) as is_judging,
        is_step(kind) as is_aside
    from tree
    where not exists (select 1 from tree as parent where parent.trace_id = tree.trace_id and parent.span_id = tree.parent_id)
    union all
    select child.trace_id, child.span_id, top_id, depth + 1, is_judging or child.is_judge, is_aside or is_step(child.kind)
    from descent
    join tree as child on child.trace_id = descent.trace_id and child.parent_id = descent.span_id
),

-- No descent reaches spans whose parents form a loop.
located as materialized (
    select * replace (
        coalesce(top_id, span_id) as top_id, coalesce(depth, 1000) as depth,
        coalesce(is_judging, false) as is_judging, coalesce(is_aside, false) as is_aside
    )
    from tree
    left join descent using (trace_id, span_id)
),

measured as materialized (
    select * from (
        select *, unnest([if(coalesce(input_tokens, output_tokens) is null, null, 'tokens'), if(cost_usd is null, null, 'cost')]) as measure
        from located
        where not is_judging and role != 'message' and coalesce(input_tokens, output_tokens, cost_usd) is not null
    )
    where measure is not null
),

-- These repeat or total what the spans below them report.
wrappers as (
    select trace_id, parent_id as span_id, measure from measured where parent_id is not null
    union
    select tree.trace_id, tree.parent_id, measure from wrappers join tree using (trace_id, span_id)
),

-- Two tracers may each log one call. A stub gives all its responses one id, so that alone does not show it.
counted as (
    select trace_id, span_id, measure
    from measured
    anti join wrappers using (trace_id, span_id, measure)
    window same_response as (partition by trace_id, response_id, measure order by started_at, span_id)
    qualify response_id is null or not coalesce(
        started_at < lag(ended_at) over same_response
            or [input_tokens, output_tokens] is not distinct from lag([input_tokens, output_tokens]) over same_response,
        false
    )
)

select
    located.* exclude (response_id, input_tokens, output_tokens, cost_usd, is_judge),
    coalesce(counts_tokens, false) as counts_tokens,
    coalesce(counts_cost, false) as counts_cost
from located
left join (
    select trace_id, span_id, bool_or(measure = 'tokens') as counts_tokens, bool_or(measure = 'cost') as counts_cost
    from counted
    group by all
) using (trace_id, span_id);
