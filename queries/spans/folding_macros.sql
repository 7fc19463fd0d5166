-- What was masked may have been elsewhere in the wrapper, such as in the system prompt.
create or replace temp macro said_in(given, field) as [
    {'text': text, 'kinds': [kind for kind in given.kinds if shows(kind, text)]}
    for text in [said(given.text, field)] if text != ''
][1];

create or replace temp macro first_said(candidates, field) as coalesce(
    said_in(candidates[1], field), said_in(candidates[2], field), said_in(candidates[3], field), said_in(candidates[4], field),
    {'text': '', 'kinds': []::varchar[]}
);
