-- Nearly all text needs nothing, so a quick pattern decides which goes to the masker.
create or replace temp macro needs_cleaning(text) as regexp_matches(text, {{suspect}});

create or replace temp macro cleaned_if(is_suspect, text) as
    case when is_suspect and needs_cleaning(text) then mask(text).text else text end;

create or replace temp macro cleaned(text) as cleaned_if(true, text);

create or replace temp macro cleaned_with_kinds(text) as
    case when needs_cleaning(text) then mask(text) else {'text': text, 'kinds': []::varchar[]} end;

create or replace temp macro keyed_hash(text) as left(sha256({{key}} || sha256({{key}} || text)), 24);

-- A short id is left alone: "7" stands for other things too.
create or replace temp macro cleaned_json(is_suspect, document, user_id) as
    case
        when strlen(user_id) >= 6 and contains(document, user_id)
            then cleaned(replace(document, '"' || user_id || '"', '"' || keyed_hash(user_id) || '"'))::json
        when is_suspect and needs_cleaning(document) then mask(document).text::json
        else document
    end;

create or replace temp macro too_deep(document) as
    case
        when strlen(document) > 2 * {{max_nesting}}
            and strlen(document) - strlen(replace(replace(document, '{', ''), '[', '')) > {{max_nesting}}
            then nesting(document) > {{max_nesting}}
        else false
    end;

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
        try_cast(text as timestamptz),
        from_epoch(try_cast(text as decimal(28, 6))),
        try_cast(regexp_replace(trim(text), ' ([+-]\d\d:?(\d\d)?)$', '\1') as timestamptz)
    );

create or replace temp macro is_usable(moment) as coalesce(moment >= {{earliest}} and moment < {{latest}}, false);

create or replace temp macro is_bad_amount(text) as
    text is not null and not coalesce(try_cast(text as double) between 0 and 1e15, false);

create or replace temp macro quoted(text) as '''' || left(cleaned(text), 40) || '''';
