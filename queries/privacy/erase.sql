-- Erases the text of the turns listed in `erasing`, and deletes the oldest turns. Spans go with either.
delete from spans where trace_id in (
    select id from turns where started_at < {{before}}
    union all
    select unnest([id, regexp_replace(id, '#\d+$', '')]) from turns where seq in (select seq from erasing) and {{of_users}}
    union all
    select trace_id from spans where {{of_users}}
    union all
    -- These never became a turn.
    select trace_id from spans where trace_id not in (select id from turns)
    group by trace_id having coalesce(min(started_at), {{earliest}}) < {{before}}
);

delete from kept where seq in (select seq from facts where {{whole_turns}});
delete from facts where {{whole_turns}};
delete from turns where {{whole_turns}};

create or replace temp table erased as
select * replace (
    null::varchar as question,
    null::varchar as answer,
    null::json as attributes,
    [struct_update(event, detail := null::varchar, attributes := null::json) for event in events] as events
)
from turns where seq in (select seq from erasing);
delete from turns where seq in (select seq from erasing);
insert into turns select * from erased;
drop table erased;
