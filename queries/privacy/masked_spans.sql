-- One row: a span as it may be stored or shown.
with with_user as (
    select
        logged.*,
        coalesce(user_id, trace_user) as known_user,
        span_user_to_hide(known_user, tools) as hidden_id,
        without_user_keys(input.text) as plain_input,
        without_user_keys(output.text) as plain_output,
        without_user_keys(attributes::varchar) as plain_attributes,
        [struct_update(found, attributes := without_user_keys(found.attributes)::json) for found in marks] as plain_marks
    from {{spans}} as logged
    left join {{users}} using (trace_id)
),

with_kinds as (
    select
        *,
        masked_with_kinds(plain_input) as given,
        masked_with_kinds(plain_output) as gave,
        any_suspect([found.name for found in marks] || [found.attributes::varchar for found in plain_marks]) as has_suspect_mark
    from with_user
),

hidden as (
    select
        * exclude (known_user, has_suspect_mark, hidden_id, plain_input, plain_output, plain_attributes, plain_marks, given, gave) replace (
            stored_id(trace_id) as trace_id,
            if(role = 'score', stored_id(parent_id), parent_id) as parent_id,
            stored_id(case_id) as case_id,
            stored_session(session_id, known_user) as session_id,
            keyed_hash(user_id) as user_id,
            masked_text(problem) as problem,
            masked_text(name) as name,
            masked_text(kind) as kind,
            anonymous_text(detail, hidden_id) as detail,
            {'text': without_user(given.text, hidden_id), 'kinds': given.kinds} as input,
            {'text': without_user(gave.text, hidden_id), 'kinds': gave.kinds} as output,
            masked_text(route) as route,
            masked_text(model) as model,
            masked_text(prompt_name) as prompt_name,
            masked_text(prompt_version) as prompt_version,
            masked_text(version) as version,
            anonymous_json(try_cast(plain_attributes as json), hidden_id) as attributes,
            [
                struct_update(
                    found,
                    name := case when has_suspect_mark then mask(found.name).text else found.name end,
                    attributes := hidden_json(found.attributes, hidden_id, has_suspect_mark)
                )
                for found in plain_marks
            ] as marks
        ),
        hash(name, kind, detail, input.text, output.text, route, model, prompt_name, prompt_version, version, attributes, marks) as logged
    from with_kinds
)

select * exclude (logged) replace (
    logged != hash(name, kind, detail, input.text, output.text, route, model, prompt_name, prompt_version, version, attributes, marks)
        as is_masked
)
from hidden
