-- Nearly all text needs nothing, so a quick pattern decides which goes to the masker.
create or replace temp macro needs_cleaning(text) as regexp_matches(text, {{suspect}});

create or replace temp macro cleaned(text) as case when needs_cleaning(text) then mask(text).text else text end;

create or replace temp macro cleaned_with_kinds(text) as
    case when needs_cleaning(text) then mask(text) else {'text': text, 'kinds': []::varchar[]} end;

create or replace temp macro keyed_hash(text) as left(sha256({{key}} || sha256({{key}} || text)), 24);

-- A short id is left alone: "7" stands for other things too.
create or replace temp macro cleaned_json(document, user_id) as
    case
        when strlen(user_id) >= 6 and contains(document, user_id)
            then cleaned(replace(document, '"' || user_id || '"', '"' || keyed_hash(user_id) || '"'))::json
        when needs_cleaning(document) then mask(document).text::json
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

create or replace temp macro quoted(text) as '''' || left(cleaned(text), 40) || '''';

-- Where semicolons part the cells, a comma is the decimal mark, and so 1.234 and 1,234 could mean two things.
create or replace temp macro amount(text, has_semicolons) as
    case
        when has_semicolons and regexp_full_match(text, '[1-9]\d{0,2}[.,]\d{3}') then null
        else coalesce(try_cast(text as double), try_cast(case
            when regexp_full_match(text, '[1-9]\d{0,2}([,\pZ]\d{3})+(\.\d+)?') then regexp_replace(text, '[,\pZ]', '', 'g')
            when has_semicolons then replace(text, ',', '.')
        end as double))
    end;

create or replace temp macro amount_problem(field, text, number) as
    case
        when text is null or number between 0 and 1e15 then null
        when lower(text) in ('nan', 'n/a', 'na', 'null', 'none', '\n', '-') then null
        when regexp_full_match(text, '\d+[.,]\d{3}') then field || ' ' || quoted(text) || ' may or may not be thousands'
        else field || ' ' || quoted(text) || ' is not a number from 0 up'
    end;
