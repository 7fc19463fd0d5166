-- A trace's root is sent last, so its user may become known only after its other spans were stored.
update spans
set
    input = struct_update(input, text := without_user(input.text, hidden_id)),
    output = struct_update(output, text := without_user(output.text, hidden_id)),
    detail = without_user(detail, hidden_id),
    attributes = hidden_json(attributes, hidden_id, false),
    marks = [struct_update(found, attributes := hidden_json(found.attributes, hidden_id, false)) for found in marks],
    session_id = if(contains(session_id, hidden_id), keyed_hash(session_id), session_id),
    is_masked = true
from (select stored_id(trace_id) as stored_trace, span_user_to_hide(trace_user, tools) as hidden_id from trace_users)
where seq between {{lowest}} and {{highest}} and trace_id = stored_trace and user_id is null
    and may_name_user(concat_ws(' ', input.text, output.text, detail, attributes, session_id, to_json(marks)), hidden_id)
