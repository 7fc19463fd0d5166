-- Nearly all text needs nothing, so a quick pattern decides which goes to the masker.
-- Keep it out of lambdas, where DuckDB would compile it anew for every batch: ask any_suspect before the lambda.
create or replace {{lifetime}} macro is_suspect(text) as regexp_matches(text, {{suspect}});

create or replace {{lifetime}} macro joined(texts) as list_aggregate(texts::varchar[], 'string_agg', chr(10));

create or replace {{lifetime}} macro any_suspect(texts) as coalesce(is_suspect(joined(texts)), false);

create or replace {{lifetime}} macro masked_text(text) as case when is_suspect(text) then mask(text).text else text end;

create or replace {{lifetime}} macro masked_with_kinds(text) as
    case when is_suspect(text) then mask(text) else {'text': text, 'kinds': []::varchar[]} end;

-- JSON spells a backslash twice, and may spell any letter as an escape.
create or replace {{lifetime}} macro may_name_user(text, user_id) as coalesce(
    contains(text, user_id) or case
        when contains(user_id, '\') then contains(text, replace(user_id, '\', '\\'))
        when strlen(user_id) != length(user_id) then contains(text, '\u')
    end,
    false
);

-- A user's id, unless it is so short or so common that text holds it by chance.
create or replace {{lifetime}} macro telling_id(user_id) as
    case
        when strlen(user_id) < 4 or (strlen(user_id) < 6 and regexp_full_match(user_id, '\d+')) then null
        when lower(user_id) not in ({{everyday_ids}}) then user_id
    end;

-- An id that is a word or a number is replaced only where it stands by itself.
create or replace {{lifetime}} macro without_user(text, user_id) as
    case
        when not may_name_user(text, user_id) then text
        when contains(user_id, '\') then replace(replace(text, replace(user_id, '\', '\\'), user_id), user_id, keyed_hash(user_id))
        when strlen(user_id) < 6 or regexp_matches(user_id, '^\d+$|^[A-Za-z]+$|[^ -~]') then replace_word(text, user_id, keyed_hash(user_id))
        else replace(text, user_id, keyed_hash(user_id))
    end;

create or replace {{lifetime}} macro hidden_text(text, user_id, needs_masker) as
    case when needs_masker then mask(without_user(text, user_id)).text else without_user(text, user_id) end;

create or replace {{lifetime}} macro hidden_json(document, user_id, needs_masker) as
    case
        when needs_masker or may_name_user(document, user_id) then try_cast(hidden_text(document::varchar, user_id, needs_masker) as json)
        else document
    end;

create or replace {{lifetime}} macro anonymous_text(text, user_id) as hidden_text(text, user_id, is_suspect(text));

create or replace {{lifetime}} macro anonymous_json(document, user_id) as
    case
        when is_suspect(document) then hidden_json(document, user_id, true)
        else hidden_json(document, user_id, false)
    end;

-- A span may carry its user's id deep in its metadata without naming a user itself.
create or replace {{lifetime}} macro without_user_keys(document) as
    case
        when contains(document, 'ser') then regexp_replace(document, '([uU]ser[._]?[iI]d\\*": ?\\*")[^"\\]*', '\1', 'g')
        else document
    end;

create or replace {{lifetime}} macro stored_session(session_id, user_id) as
    case
        when session_id = user_id or contains(session_id, if(strlen(user_id) >= 6, user_id, telling_id(user_id))) then keyed_hash(session_id)
        -- One UUID in twenty looks enough like a phone number to be sent to the masker for nothing.
        when regexp_full_match(session_id, '(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}') then session_id
        when masked_text(session_id) != session_id then keyed_hash(session_id)
        else session_id
    end;

-- A user may be named as one of the agent's own tools, tiers, events or routes is. That word then says nothing of who asked.
create or replace {{lifetime}} macro is_named_in(names, user_id) as
    list_contains(names, user_id) or list_contains(regexp_split_to_array(array_to_string(names, ' '), '[^A-Za-z0-9]+'), user_id);

create or replace {{lifetime}} macro id_to_hide(user_id, route, events) as
    case when user_id is distinct from route and len([
        1 for event in events
        if event.name = user_id or case when contains(event.attributes, user_id)
            then is_named_in(json_extract_string(event.attributes, ['tool', 'toolName', 'tier']), user_id) end
    ]) = 0 then telling_id(user_id) end;

create or replace {{lifetime}} macro span_user_to_hide(user_id, tools) as
    case when not coalesce(is_named_in(tools, user_id), false) then telling_id(user_id) end;
