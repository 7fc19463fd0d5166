-- One row: a line of JSON, with its keys as columns.
with checked as (
    {{json_lines}}
),

parsed as (
    select *, case when len(keys) > 0 then from_json(json, {{structure}}) end as document
    from checked
)

select
    "#seq",
    "#part",
    "#line",
    "#problem",
    -- Only a row with keys that the first rows lacked is parsed a second time.
    case when not list_has_all({{known_keys}}, keys) then json_merge_patch(json, {{without_known}}) end as "#rest",
    case when not {{events_are_parsed}} and list_contains(keys, {{events_key}}) then json ->> {{events_key}} end
        as "#events",
    document.*
from parsed
