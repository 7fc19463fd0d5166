-- Hangul typed on a Mac, or an accent, may come as separate characters. The flag spares most text the search.
create or replace temp macro composed(text, may_be_decomposed) as
    case
        when not may_be_decomposed then text
        when regexp_matches(text, '[\x{300}-\x{36F}\x{1160}-\x{11FF}\x{3099}\x{309A}]') then compose(text)
        else text
    end;

create or replace temp macro composed_json(document, may_be_decomposed) as
    case when may_be_decomposed then composed(document::varchar, true)::json else document end;

create or replace temp macro unquoted(document) as
    case when starts_with(document, '"{') then coalesce(try((document ->> '$')::json), document::json) else document end;

create or replace temp macro too_deep(document) as
    case
        when strlen(document) > 2 * {{max_nesting}}
            and strlen(document) - strlen(replace(replace(document, '{', ''), '[', '')) > {{max_nesting}}
            then nesting(document) > {{max_nesting}}
        else false
    end;

-- JavaScript can cut an emoji in two, and half of one is not valid in JSON.
create or replace temp macro without_half_characters(document) as
    regexp_replace(document, '(?i)(\\+ud[89ab][0-9a-f]{2}\\+ud[c-f][0-9a-f]{2})|\\+ud[89a-f][0-9a-f]{2}', '\1', 'g');

create or replace temp macro is_log_line(line) as regexp_matches(
    line, '^(\[?(\d{4}[-/]\d\d|\d\d:\d\d|(?i:trace|debug|info|warn|warning|error|critical|fatal)\b)|Traceback|\s+(File |at ))'
);

create or replace temp macro known_status(word) as
    case
        when lower(word) in (
            'success', 'succeeded', 'successful', 'ok', 'complete', 'completed', 'done', 'finished', 'answered', 'true'
        ) or word glob '2[0-9][0-9]' then 'success'
        when lower(word) in ('failed', 'failure', 'fail', 'error', 'errored', 'timeout', 'timed_out', 'false')
            or word glob '[45][0-9][0-9]' then 'failed'
        when lower(word) in ('aborted', 'cancelled', 'canceled', 'blocked') then 'aborted'
        when lower(word) in ('running', 'started', 'pending', 'in_progress', 'queued') then 'running'
    end;

create or replace temp macro says_none(text) as lower(text) in ('nan', 'n/a', 'na', 'null', 'none', '\n', '-');

create or replace temp macro is_error(text) as lower(text) not in ('', 'false', '0', '{}', '[]') and not says_none(text);

create or replace temp macro from_epoch(number) as
    try(make_timestamptz((number * case
        when number < 1e11 then 1000000
        when number < 1e14 then 1000
        when number < 1e17 then 1
        else 0.001
    end)::bigint));

-- The session's zone is the source's, so a time without an offset is read in that.
create or replace temp macro parsed_time(text) as
    coalesce(
        case when contains(text, '-') then try_cast(text as timestamptz) end,  -- a cast that fails is slow
        from_epoch(try_cast(text as decimal(28, 6))),
        try_cast(regexp_replace(trim(text), ' ([+-]\d\d:?(\d\d)?)$', '\1') as timestamptz)
    );

create or replace temp macro is_usable(moment) as coalesce(moment >= {{earliest}} and moment < {{latest}}, false);

create or replace temp macro quoted(text, user_id) as '''' || left(anonymous_text(text, telling_id(user_id)), 40) || '''';

create or replace temp macro written_time(text, day_first) as
    case
        when text is null or is_usable(parsed_time(text)) then parsed_time(text)
        else coalesce(try_cast(as_iso(text, day_first) as timestamptz), parsed_time(text))
    end;

create or replace temp macro bare_number(text) as regexp_replace(text, '^(US)?\$|(\$|USD)$|[\pZ'']', '', 'g');

create or replace temp macro may_be_thousands(text, is_typed) as
    regexp_full_match(text, if(is_typed, '[1-9]\d{0,2},\d{3}', '[1-9]\d{0,2}[.,]\d{3}'));

create or replace temp macro has_decimal_comma(text) as
    regexp_full_match(text, '\d*,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?') and not may_be_thousands(text, false);

create or replace temp macro has_decimal_point(text) as
    regexp_full_match(text, '\d*\.\d+|[1-9]\d{0,2}(,\d{3})+(\.\d+)?') and not may_be_thousands(text, false);

-- Only a cell such as 1.234 or 1,234 depends on the column's decimal mark.
create or replace temp macro written_number(text, is_comma) as try_cast(
    case
        when has_decimal_comma(text) or (is_comma and may_be_thousands(text, false)) then replace(replace(text, '.', ''), ',', '.')
        when has_decimal_point(text) or may_be_thousands(text, false) then replace(text, ',', '')
        else text
    end as double
);

create or replace temp macro amount(text, is_comma) as
    case
        when not is_comma and try_cast(text as double) is not null then try_cast(text as double)
        when text is not null then [written_number(bare, is_comma) for bare in [bare_number(text)]][1]
    end;

-- For a column that an expression computes with. `is_comma` is null unless the config says.
create or replace temp macro operand(text, is_comma) as
    case
        when is_comma is null and may_be_thousands(text, true)
            then error('''' || text || ''' may or may not be thousands; set decimal_mark = "," or "." under [source]')
        else amount(text, coalesce(is_comma, false))
    end;

create or replace temp macro in_range(number) as case when number between 0 and 1e15 then number end;

-- In a list of chat messages, the text of the last that has one of these roles.
create or replace temp macro last_said(messages, roles) as [
    if(json_type(message, 'content') = 'ARRAY', array_to_string(json_extract_string(message, '$.content[*].text'), ''), message ->> 'content')
    for message in try(from_json(messages, '["json"]')) if list_contains(roles, lower(message ->> 'role'))
][-1];

-- The keys of a document at every depth, without its values.
create or replace temp macro shape_of(document) as coalesce(try(json_structure(document)), 'null');

-- On short lists this is several times as quick as list_has_all, which builds a hash table for each row.
create or replace temp macro has_only_usual_keys(keys) as
    len([1 for key in keys if not list_contains(['id', 'at', 'name', 'title', 'kind', 'type', 'detail', 'attributes', 'payload'], key)]) = 0;

-- Whether these events, read by their usual keys, can have lost nothing that a rule would need.
create or replace temp macro are_whole(events) as
    len([1 for event in events if event.title is null and event.attributes is null and event.payload is null]) = 0;

-- Events that are bare names, or that keep their attributes beside their name.
create or replace temp macro loose_events(items) as [
    {
        'name': if(starts_with(item, '"'), item ->> '$', coalesce(
            item ->> 'name', item ->> 'event', item ->> 'event_name', item ->> 'step', item ->> 'stage'
        )),
        'title': item ->> 'title',
        'kind': item ->> 'kind',
        'type': item ->> 'type',
        'detail': item ->> 'detail',
        'at': coalesce(item ->> 'at', item ->> 'timestamp', item ->> 'ts', item ->> 'time'),
        'attributes': case when starts_with(item, '{') then json_merge_patch(
            json_merge_patch(item, '{"id":null,"name":null,"title":null,"kind":null,"type":null,"detail":null,"at":null,"attributes":null,"payload":null}'),
            coalesce(list_filter(json_extract(item, ['attributes', 'payload', 'data']), lambda found: starts_with(found, '{'))[1], '{}')
        ) end,
        'payload': null::json
    }
    for item in items
];
