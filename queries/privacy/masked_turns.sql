-- One row: a turn as it may be stored or shown. `logged` has the fields that masking may have changed, as they were.
with with_user as (
    select
        *,
        id_to_hide(user_id, route, events) as hidden_id,
        case when not regexp_full_match(hidden_id, '\pL+') then hidden_id end as hidden_in_names,  -- rules look for their words
        masked_with_kinds(question) as asked,
        masked_with_kinds(answer) as replied,
        any_suspect([event.name for event in events] || [event.kind for event in events]) as has_suspect_name,
        any_suspect([event.detail for event in events]) as has_suspect_detail,
        any_suspect([event.attributes for event in events]) as has_suspect_attributes
    from ({{turns}})
)

select
    * exclude (hidden_id, hidden_in_names, asked, replied, has_suspect_name, has_suspect_detail, has_suspect_attributes) replace (
        stored_id(id) as id,
        stored_id(case_id) as case_id,
        stored_session(session_id, user_id) as session_id,
        keyed_hash(user_id) as user_id,
        masked_text(route) as route,
        masked_text(model) as model,
        masked_text(prompt_version) as prompt_version,
        without_user(asked.text, hidden_id) as question,
        without_user(replied.text, hidden_id) as answer,
        anonymous_json(attributes, hidden_id) as attributes,
        list_transform(events, lambda event: {
            'name': hidden_text(event.name, hidden_in_names, has_suspect_name),
            'kind': case when has_suspect_name then mask(event.kind).text else event.kind end,
            'detail': hidden_text(event.detail, hidden_id, has_suspect_detail),
            'at': event.at,
            'attributes': hidden_json(event.attributes, hidden_id, has_suspect_attributes)
        }) as events,
        {'question': asked.kinds, 'answer': replied.kinds} as masked
    ),
    struct_pack(seq, id, case_id, session_id, user_id, route, model, prompt_version, question, answer, attributes, events) as logged
from with_user
