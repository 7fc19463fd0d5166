-- One row: whether any turn has each field.
select {
    'id': bool_or(not starts_with(id, 'row-')),
    'session_id': count(session_id) > 0,
    'status': bool_or(status != 'success'),
    'route': count(route) > 0,
    'question': count(question) > 0,
    'answer': count(answer) > 0,
    'events': bool_or(len(events) > 0)
}
from turns
