-- One row: a span of this batch of traces, as it was received, and its rank among those with its id.
select
    -- The id of a logged event may restart, or be that of the span around it. One with none is known by what was logged,
    -- since its digest also depends on which of its keys were recognised.
    * replace (case
        -- Each file of scores may number its rows from 1, and one evaluation may give several scores.
        when role = 'score' then concat_ws(' ', span_id, score_names(marks))
        when role not in ('line', 'event') then span_id
        else concat_ws(' ', if(span_id = digest::varchar, coalesce(md5(attributes::varchar), span_id), span_id), epoch_us(started_at), name)
    end as span_id),
    -- Only a telling that an earlier release stored lacks is_empty.
    (coalesce(ended_at, '-infinity'), coalesce(updated_at, '-infinity'), is_empty is not null, digest) as rank
from spans
where seq between {{lowest}} and {{highest}} and trace_id in (select trace_id from touched where batch = {{batch}} and makes_turns)
