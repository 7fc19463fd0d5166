-- One row: a line of JSON, with its keys as columns.
with checked as (
    select *, case when "#problem" is null and not too_deep(json) then try(json_keys(json)) end as keys
    from incoming
),

parsed as (
    select *, case when len(keys) > 0 then from_json(json, {{structure}}) end as document
    from checked
)

select
    "#seq",
    "#part",
    "#line",
    case
        when "#problem" is not null then "#problem"
        when keys is null and too_deep(json) then 'nested deeper than the limit of {{max_nesting}} levels'
        when keys is null then 'broken JSON'
        when not starts_with(json, '{') and json_type(json) != 'OBJECT' then 'not a JSON object'
    end as "#problem",
    -- Only a row with keys that the first rows lacked is parsed a second time.
    case when not list_has_all({{known_keys}}, keys) then json_merge_patch(json, {{without_known}}) end as "#rest",
    case when not {{events_are_parsed}} and list_contains(keys, {{events_key}}) then json ->> {{events_key}} end
        as "#events",
    document.*
from parsed
where case when keys is null and "#problem" is null then not regexp_full_match(json, '\s*') else true end
