-- One row: a source row as a JSON object and as its entries, and where it came from.
select
    {'seq': "#seq", 'part': "#part", 'line': "#line", 'problem': "#problem", 'may_be_decomposed': "#may_be_decomposed"} as origin,
    if("#problem" is null, ltrim(json), '{}')::varchar as json,
    entries_under(if("#problem" is null and starts_with(ltrim(json), '{'), keys, null), json) as cells
from ({{rows}})
