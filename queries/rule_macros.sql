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
