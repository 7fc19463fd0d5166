-- One row: a source row as a JSON object, and where it came from.
select
    {'seq': "#seq", 'part': "#part", 'line': "#line", 'problem': "#problem"} as origin,
    if("#problem" is null, ltrim({{document}}), '{}')::varchar as json
from ({{rows}})
