-- An earlier reading of these files may have taken their scores for turns, or their turns for logged events.
delete from turns
where seq < {{first_seq}} and not is_folded and coalesce(question, answer) is null and seq not in (select seq from kept)
    and part in (select part from spans where seq >= {{first_seq}} and role = 'score');

delete from spans
where seq < {{first_seq}} and role = 'line' and (part, trace_id) in (select (part, id) from turns where seq >= {{first_seq}});
