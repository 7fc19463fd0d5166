-- A "bag" is an object as two lists, its keys and its values as text: parsed once, then quick to look things up in.
create or replace temp macro bag_of(entries) as
    {'keys': [entry.key for entry in entries], 'values': [entry.value for entry in entries]};

-- Twice as quick as reading it as a map. An object that repeats a key has none.
create or replace temp macro entries_under(keys, document) as
    case
        when list_unique(keys) = len(keys) then list_zip(keys, json_extract_string(document, '$.*'))::struct(key varchar, value varchar)[]
        else []
    end;

create or replace temp macro entries_of(document) as
    coalesce(case when starts_with(document, '{') then try(map_entries(from_json(document, '"map(varchar, varchar)"'))) end, []);

-- With keys that ignore case and underscores, as exports spell them both ways. An empty value loses its key, as
-- filtering a list would copy all its text.
create or replace temp macro plain_bag(entries) as {
    'keys': [case when entry.value not in ('', 'None', 'NaN') then lower(replace(replace(entry.key, '_', ''), ' ', '')) end for entry in entries],
    'values': [entry.value for entry in entries]
};

create or replace temp macro fields_of(document) as plain_bag(entries_of(document));

create or replace temp macro pick(bag, wanted) as
    bag.values[list_filter([list_position(bag.keys, name) for name in wanted], lambda place: place is not null)[1]];

create or replace temp macro field(bag, name) as bag.values[list_position(bag.keys, name)];

create or replace temp macro items_of(document) as
    coalesce(case when starts_with(document, '[') then try(from_json(document, '["varchar"]')) end, []);

create or replace temp macro objects_of(document) as list_filter(items_of(document), lambda item: starts_with(item, '{'));

create or replace temp macro at_path(document, path) as
    case when starts_with(document, '{') then try(json_extract_string(document, path)) end;

create or replace temp macro number(text) as nullif(try_cast(text as double), 'nan');

-- Text that is itself JSON goes in as JSON, so that rules can reach into it.
create or replace temp macro as_member(key, value) as
    to_json(key)::varchar || ':' || case
        when regexp_matches(value, '^(?:[{[]|(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?|true|false)$)') and json_valid(value) then value
        else to_json(value)::varchar
    end;

create or replace temp macro object_of(members) as concat('{', list_aggregate(members, 'string_agg', ','), '}');

create or replace temp macro as_object(entries) as object_of([as_member(entry.key, entry.value) for entry in entries]);

create or replace temp macro mark(name, kind, moment, attributes) as
    {'name': name::varchar, 'kind': kind::varchar, 'detail': null::varchar, 'at': moment::timestamptz, 'attributes': attributes::json};

create or replace temp macro score_marks(events, moment) as
    [mark(event.name, 'imported', moment, event.attributes) for event in events];

create or replace temp macro score_mark(criterion, score, label, giver, moment) as score_marks(
    [score_event(json_object('name', criterion, 'value', score::varchar, 'label', label, 'giver', giver)::varchar)], moment
)[1];

-- Some exports write text, or a whole object, as a JSON string.
create or replace temp macro decoded(text) as if(starts_with(text, '"'), coalesce(try(text ->> '$'), text), text);

-- What an application says of a turn in its metadata, which is a plain bag.
create or replace temp macro route_in(metadata) as pick(metadata, ['route', 'routetype', 'routename', 'intent']);
create or replace temp macro session_in(metadata) as
    pick(metadata, ['threadid', 'sessionid', 'conversationid', 'chatid', 'langfusesessionid']);
create or replace temp macro user_in(metadata) as pick(metadata, ['userid', 'langfuseuserid']);
create or replace temp macro prompt_version_in(metadata) as pick(metadata, ['promptversion', 'prompt.version', 'lchubcommithash']);
create or replace temp macro version_in(metadata) as pick(metadata, ['version', 'appversion']);

-- Langfuse's usage has keys of any name, and it adds up those that say "input", or "output".
create or replace temp macro usage_sum(usage, pattern) as
    list_sum([number(entry.value) for entry in usage if regexp_matches(entry.key, pattern) and not contains(entry.key, 'ost')]);

create or replace temp macro langfuse_tokens(usage) as case when len(usage) > 0 then {
    'input': coalesce(usage_sum(usage, 'input'), usage_sum(usage, '^prompt_?[tT]okens$')),
    'output': coalesce(usage_sum(usage, 'output'), usage_sum(usage, '^completion_?[tT]okens$')),
    'total': list_max([number(entry.value) for entry in usage if entry.key in ('total', 'total_tokens', 'totalTokens')]),
    'cached': usage_sum(usage, '[cC]ache'),
    'reasoning': usage_sum(usage, '[rR]easoning|[tT]hought')
} end;

create or replace temp macro langfuse_cost(costs) as coalesce(
    nullif([number(entry.value) for entry in costs if entry.key = 'total'][1], 0), list_sum([number(entry.value) for entry in costs])
);

-- An OTLP value is {someTypeValue: …}. Some writers give the other types too, as null.
create or replace temp macro otlp_value(typed) as [
    if(regexp_matches(entry.key, '^(array|kvlist)'), otlp_as_json(entry.key, entry.value), entry.value)
    for entry in typed if entry.value is not null
][1];

create or replace temp macro otlp_entries(attributes) as coalesce([
    case when not ends_with(attribute.key, '.embedding.vector') then {'key': attribute.key, 'value': otlp_value(map_entries(attribute.value))} end
    for attribute in try(from_json(attributes, '[{"key": "varchar", "value": "map(varchar, varchar)"}]'))
], []);

-- Ids come as hex, as base64 of their bytes, or as base64 of the hex.
create or replace temp macro hex_id(id) as
    case
        when regexp_full_match(id, '(0x)?0+|A+=*') then null
        when strlen(id) in (12, 24, 44) and ends_with(id, '=') then lower(coalesce(
            nullif(regexp_extract(try(decode(from_base64(id))), '^[0-9a-fA-F]{16,}$'), ''), try(hex(from_base64(id))), id
        ))
        when starts_with(id, '0x') then lower(id[3:])
        else lower(id)
    end;

-- Of numbered messages, as in gen_ai.prompt.2.role, the text of the last with one of these roles.
create or replace temp macro last_message(bag, prefix, roles) as list_max([
    {
        'place': try_cast(split_part(key[strlen(prefix) + 1:], '.', 1) as integer),
        'text': pick(bag, [key[:-5] || 'content', key[:-5] || 'contents.0.message_content.text'])
    }
    for key in bag.keys if starts_with(key, prefix) and ends_with(key, '.role') and list_contains(roles, field(bag, key))
]).text;

create or replace temp macro is_model_call(kind, model) as
    coalesce(kind in ('llm', 'generation', 'chat', 'text_completion', 'generate_content'), model is not null);

-- These serve a turn, and their text is not its question or its answer.
create or replace temp macro score_names(marks) as
    [coalesce(found.attributes ->> 'name', json_keys(found.attributes, 'scores')::varchar) for found in marks]::varchar;

create or replace temp macro is_step(kind) as
    coalesce(kind in ('tool', 'retriever', 'embedding', 'embeddings', 'reranker', 'guardrail', 'evaluator'), false);

create or replace temp macro first_attribute(own, events, path) as list_filter(
    [json_extract_string(found, path) for found in list_prepend(own, [event.attributes for event in events])],
    lambda found: found is not null
)[1];

create or replace temp macro span_bytes(attributes, input, output, marks) as
    500 + coalesce(strlen(attributes), 0) + coalesce(strlen(input.text), 0) + coalesce(strlen(output.text), 0)
        + coalesce(list_sum([strlen(found.attributes) for found in marks])::bigint, 0);

-- A trace's second turn has the trace's id with #2 after it.
create or replace temp macro trace_of(turn_id) as regexp_replace(turn_id, '#\d+$', '');
