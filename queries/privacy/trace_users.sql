-- One row: a trace, its user, and the tools that it called. Often only one span, or only the turn's row, names the user.
select trace_id, min(user_id) as trace_user, coalesce(list(distinct tool) filter (tool is not null), []) as tools
from (
    select trace_id, user_id, case when kind = 'tool' then coalesce(attributes ->> 'tool', name) end as tool from logged_spans
    union all
    select id, user_id, null from {{turn_users}}
)
group by trace_id
