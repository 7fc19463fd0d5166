-- One row: the little of a turn that a one-off keeps, with what the rules read in the rest.
insert into turns by name
select
    "#row".*,
    id, case_id, session_id, user_id, updated_at, {{narrow_fields}},
    -- Rows with one id are told apart by their questions.
    case when {{keeps_words}} then question when question is not null then hash(question)::varchar end as question,
    case when {{keeps_words}} then answer end as answer,
    -- These show which pack applies, and which scores there are.
    [
        {
            'name': event.name, 'kind': event.kind, 'detail': null::varchar, 'at': null::timestamptz,
            'attributes': case when event.name in ({{score_events}}) then event.attributes end
        }
        for event in events if list_contains([{{known_events}}], event.name)
    ] as events,
    struct_pack("#hidden" := id_to_hide(user_id, route, events), {{readings}}) as readings
from ({{turns}})
