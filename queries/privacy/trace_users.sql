-- One row: a trace of this ingest, its user and its tools. Often only one span of a trace names the user.
select
    trace_id,
    min(user_id) as trace_user,
    string_agg(distinct case when kind = 'tool' then coalesce(attributes ->> 'tool', name) end) as tools
from logged_spans
group by trace_id
