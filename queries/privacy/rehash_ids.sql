-- Gives a keyed hash to each id that format 1 stored as its md5, or as it was, once this ingest has shown which those are.
create or replace temp table rehashed as
with earlier as (
    select distinct digest
    from (
        select unnest([id, case_id]) as digest from turns where seq < {{first_seq}}
        union all
        select unnest([trace_id, case_id]) from spans where seq < {{first_seq}}
    )
    where strlen(digest) = 32 or stored_id(digest) != digest
)
select digest, if(stored_id(digest) != digest, stored_id(digest), hashed_md5(digest)) as hashed from earlier
where hashed in (
    select unnest([id, case_id]) from turns where seq >= {{first_seq}}
    union all
    select unnest([trace_id, case_id]) from spans where seq >= {{first_seq}}
);

update turns set id = hashed from rehashed where id = digest;
update turns set case_id = hashed from rehashed where case_id = digest;
update spans set trace_id = hashed from rehashed where trace_id = rehashed.digest;
update spans set case_id = hashed from rehashed where case_id = rehashed.digest;
update rejects set id = hashed from rehashed where id = digest;
