-- One row: a source row as a JSON object, and where it came from.
select
    {'seq': "#seq", 'part': "#part", 'line': "#line", 'problem': "#problem", 'may_be_decomposed': "#may_be_decomposed"} as origin,
    if("#problem" is null, ltrim({{document}}), '{}')::varchar as json
from ({{rows}})
