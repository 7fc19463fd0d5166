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
    "#may_be_decomposed",
    "#problem",
    keys as "#keys",
    -- Only a row with keys that the first rows lacked is parsed a second time.
    case when len([1 for key in keys if not list_contains([{{known_keys}}], key)]) > 0 then json_merge_patch(json, {{without_known}}) end as "#rest",
    case when list_contains(keys, {{events_key}}) and not {{events_are_parsed}} then json ->> {{events_key}} end
        as "#events",
    case when "#rest" is not null and list_bool_or([regexp_full_match(key, {{watched}}) for key in keys if not list_contains([{{known_keys}}], key)])
        then true end as "#has_late_key",
    json as "#json",
    document.*
from parsed
