-- What rules can ask of a turn's events, as in events.has('retry'). Positions start at 1; 0 is nowhere.
create or replace temp macro names(events) as list_transform(events, lambda event: event.name);
create or replace temp macro named(events, wanted) as list_filter(events, lambda event: event.name = wanted);
create or replace temp macro of_kind(events, wanted) as list_filter(events, lambda event: event.kind = wanted);
create or replace temp macro has(events, wanted) as list_contains(names(events), wanted);
create or replace temp macro times(events, wanted) as len(list_filter(names(events), lambda name: name = wanted));
create or replace temp macro first_position(events, wanted) as coalesce(list_position(names(events), wanted), 0);
create or replace temp macro last_position(events, wanted) as
    coalesce(len(events) + 1 - list_position(list_reverse(names(events)), wanted), 0);
create or replace temp macro first_named(events, wanted) as events[list_position(names(events), wanted)];
create or replace temp macro last_named(events, wanted) as named(events, wanted)[-1];
create or replace temp macro after(events, place) as events[place + 1:];
create or replace temp macro having_attribute(events, key, wanted) as
    list_filter(events, lambda event: json_extract_string(event.attributes, key) = wanted::varchar);
-- Milliseconds from the event before to each event of that name, in all.
create or replace temp macro wait_for(events, wanted) as list_sum([
    date_diff('millisecond', pair[1].at, pair[2].at)
    for pair in list_zip(events[:-2], events[2:]) if pair[2].name = wanted and pair[2].kind is distinct from 'imported'
]);
-- JSON with its keys in order, so that equal values are equal text.
create or replace temp macro canonical(text) as coalesce(try(json_normalize(text)), text);
