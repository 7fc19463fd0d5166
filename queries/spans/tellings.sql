-- Gives the rows of `tellings` the ids by which they are merged.
-- The id of a logged event may restart, or be that of the span around it. One with none is known by what was logged,
-- since its digest also depends on which of its keys were recognised.
update tellings
set span_id = case
    -- Each file of scores may number its rows from 1, and one evaluation may give several scores.
    when role = 'score' then concat_ws(' ', span_id, score_names(marks))
    else concat_ws(' ', if(span_id = digest::varchar, coalesce(md5(attributes::varchar), span_id), span_id), epoch_us(started_at), name)
end
where role in ('score', 'line', 'event');
