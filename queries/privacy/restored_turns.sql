-- One row: a stored turn, as it was logged if this ingest set it aside; with its stored ids, and its user's if known.
select *, id as "#id", session_id as "#session", null::varchar as "#user" from turns
where {{wanted}} and seq not in (select seq from originals)
union all by name
select originals.*, stored.* exclude (seq, user_id), nullif(originals.user_id, stored.user_id) as "#user"
from originals
join (
    select
        * exclude (id, case_id, session_id, route, model, prompt_version, question, answer, attributes, events),
        id as "#id",
        session_id as "#session"
    from turns
    where {{wanted}}
) as stored using (seq)
