create or replace {{lifetime}} macro hash_with(key, text) as left(sha256(key || sha256(key || text)), 24);

create or replace {{lifetime}} macro keyed_hash(text) as hash_with({{values_key}}, text);

-- Format 1 stored an id's md5. Hashing that lets such an id be brought up to date without the original.
create or replace {{lifetime}} macro hashed_md5(digest) as hash_with({{ids_key}}, digest);

create or replace {{lifetime}} macro stored_id(id) as
    if(regexp_matches(id, '@|\+\d(?:[ ()-]*\d){7}|(^|[^0-9A-Za-z-])01\d-?\d{3,4}-?\d{4}($|[^0-9A-Za-z])'), hashed_md5(md5(id)), id);

-- What the store may have in place of an id that a user names, whether as it was logged or as a report showed it.
create or replace {{lifetime}} macro id_spellings(id) as [id, hashed_md5(md5(id)), md5(id), hashed_md5(id)];
