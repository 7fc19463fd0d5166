-- One row: a line of JSON with its keys, or with its problem. `all_keys` has those of each of some paths, the first of
-- which is the whole, as one parse then gives them all. A plain log line has an empty problem,
-- and a blank line a blank one. They are dropped later: a filter here would be pushed down, and parse each line once more.
with tried as (
    select *, case when "#problem" is null and not too_deep(json) then try(json_keys(json, {{paths}})) end as first_keys
    from incoming
),

mended as (
    select case when first_keys is null then regexp_full_match(json, '\s*') end as is_blank, * replace (
        case
            when first_keys is not null or "#problem" is not null then json
            when is_log_line(json) then without_half_characters(regexp_extract(json, '\{\s*".*'))
            else without_half_characters(json)
        end as json
    )
    from tried
),

checked as (
    select
        *,
        case
            when first_keys is not null then first_keys
            when "#problem" is null and not too_deep(json) then try(json_keys(json, {{paths}}))
        end as all_keys,
        all_keys[1] as keys
    from mended
)

select
    "#seq",
    "#part",
    "#line",
    "#may_be_decomposed",
    case
        when "#problem" is not null then "#problem"
        when keys is null and regexp_full_match(json, '\s*') then if(is_blank, ' ', '')
        when keys is null and too_deep(json) then 'nested deeper than the limit of {{max_nesting}} levels'
        when keys is null then 'broken JSON'
        when not starts_with(json, '{') and json_type(json) != 'OBJECT' then 'not a JSON object'
    end as "#problem",
    json,
    keys,
    all_keys
from checked
