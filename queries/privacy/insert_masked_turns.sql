-- Stores turns masked. Each that this changes is set aside as it was logged, for the rules to read; and each user's id,
-- to be hidden in the turn's spans. Either function gives back the turn's seq.
insert into turns by name
select * exclude (logged) replace (
    greatest(
        seq,
        case when problem is null and (
            {{always}}
            or question != logged.question or answer != logged.answer
            or attributes::varchar is distinct from logged.attributes::varchar or events != logged.events
            or route != logged.route or model != logged.model or prompt_version != logged.prompt_version
        ) then set_aside_originals(logged) end,
        case when {{has_spans}} and user_id is not null then set_aside_turn_users(struct_pack(seq, id := logged.id, user_id := logged.user_id)) end
    ) as seq
)
from ({{masked}})
