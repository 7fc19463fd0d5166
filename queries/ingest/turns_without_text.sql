-- One row: a turn as the rules see it, and in "#row" the little of it that a one-off keeps.
select
    seq,
    null::integer as edition,
    {{fields}},
    struct_pack(
        seq, part, line, problem, id, case_id, session_id, user_id, started_at, updated_at, status, route, unknown,
        -- Rows with one id are told apart by their questions.
        question := case when {{keeps_words}} then question when question is not null then hash(question)::varchar end,
        answer := case when {{keeps_words}} then answer end,
        -- These show which rules apply.
        events := [
            struct_update(event, detail := null::varchar, "at" := null::timestamptz, attributes := case when event.name in ({{score_events}}) then event.attributes end)
            for event in events if event.name in ({{known_events}})
        ]
    ) as "#row"
from ({{turns}})
