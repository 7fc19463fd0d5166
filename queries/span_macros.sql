-- A "bag" is an object as two lists, its keys and its values as text: parsed once, then quick to look things up in.
create or replace temp macro bag_of(entries) as
    {'keys': [entry.key for entry in entries], 'values': [entry.value for entry in entries]};

create or replace temp macro entries_of(document) as
    coalesce(case when starts_with(document, '{') then try(map_entries(from_json(document, '"map(varchar, varchar)"'))) end, []);

-- With keys that ignore case and underscores, as exports spell them both ways.
create or replace temp macro fields_of(document) as bag_of([
    {'key': lower(replace(replace(entry.key, '_', ''), ' ', '')), 'value': entry.value}
    for entry in entries_of(document) if entry.value not in ('', 'None', 'NaN')
]);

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
create or replace temp macro as_object(entries) as
    '{' || coalesce(array_to_string([
        to_json(entry.key)::varchar || ':' || case
            when regexp_matches(entry.value, '^(?:[{[]|(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?|true|false)$)') and json_valid(entry.value) then entry.value
            else to_json(entry.value)::varchar
        end
        for entry in entries if entry.value is not null
    ], ','), '') || '}';

create or replace temp macro mark(name, kind, moment, attributes) as
    {'name': name::varchar, 'kind': kind::varchar, 'detail': null::varchar, 'at': moment::timestamptz, 'attributes': attributes::json};

-- A person's yes or no is a label. Any other score is a judge's.
create or replace temp macro score_mark(criterion, score, label, giver, moment) as
    case
        when upper(giver) in ('HUMAN', 'ANNOTATION') then mark(
            'human_label', 'imported', moment,
            json_object('passed', case when score in (0, 1) then score = 1 end, 'name', criterion, 'score', score, 'label', label)
        )
        else mark('judge', 'imported', moment, json_object(
            'evaluator', lower(giver), 'scores', json_object(coalesce(criterion, 'score'), score), 'label', label
        ))
    end;

-- An OTLP attribute is {key, value: {someTypeValue: …}}.
create or replace temp macro otlp_entries(attributes) as [
    {
        'key': attribute.key,
        'value': case
            when map_keys(attribute.value)[1] ilike 'array%' then to_json([
                map_values(item)[1]
                for item in from_json(map_values(attribute.value)[1], '{"values": ["map(varchar, json)"]}').values
            ])::varchar
            else map_values(attribute.value)[1]
        end
    }
    for attribute in coalesce(try(from_json(attributes, '[{"key": "varchar", "value": "map(varchar, varchar)"}]')), [])
    if attribute.key is not null
];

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

-- A span may carry its user's id deep in its metadata without naming a user itself.
create or replace temp macro without_user_ids(document) as
    case
        when contains(document, 'ser') then regexp_replace(document, '([uU]ser[._]?[iI]d\\*": ?\\*")[^"\\]*', '\1', 'g')
        else document
    end;

create or replace temp macro first_attribute(own, events, path) as list_filter(
    [json_extract_string(found, path) for found in list_prepend(own, [event.attributes for event in events])],
    lambda found: found is not null
)[1];
