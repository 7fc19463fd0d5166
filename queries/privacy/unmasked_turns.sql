-- One row: a turn that was never masked, in the form of restored_turns.sql.
select
    * replace ({'question': masked_with_kinds(question).kinds, 'answer': masked_with_kinds(answer).kinds} as masked),
    id as "#id",
    session_id as "#session",
    user_id as "#user"
from ({{turns}})
