-- One row: a setting of this store.
create table meta (key varchar not null, value varchar not null);
insert into meta values ('format', '{{format}}');

-- One row: the newest known version of a turn. There is no primary key, which would slow ingests tenfold.
create table turns (
    seq bigint not null,  -- rises in the order that rows were read
    id varchar,
    session_id varchar,
    user_id varchar,
    started_at timestamptz,
    updated_at timestamptz,
    duration_ms double,
    status varchar,
    route varchar,
    model varchar,
    prompt_version varchar,
    question varchar,
    answer varchar,
    input_tokens bigint,
    output_tokens bigint,
    cost_usd double,
    attributes json,
    events struct(name varchar, kind varchar, detail varchar, "at" timestamptz, attributes json)[],
    masked struct(question varchar[], answer varchar[]),
    part varchar,
    line bigint,
    is_folded boolean default false,  -- made from spans, with no row of its own
    problem varchar,  -- set only inside an ingest, on rows bound for rejects
    case_id varchar,
    -- Some of the fields without a value, by why: the row had no such key, a null, or something unreadable.
    unknown struct(absent varchar[], nulls varchar[], unreadable varchar[]),
    shares_id boolean  -- another turn has the same id
);

{{spans}}

-- One row: a turn whose text is erased. A column is added for each rule that had read the text, with what it gave.
create table kept (seq bigint not null, edition integer not null);

-- One row: a file, or an hour of a database table, as it was when last read.
create table parts (
    name varchar not null,
    source varchar not null,
    fingerprint varchar,
    mapping varchar not null,  -- the source settings that it was read under
    bookmark varchar,  -- how far a log has been read
    modified_at timestamptz,  -- of a file
    reading json,  -- how its rows were understood
    copies bigint,  -- its rows that were another version of a turn or span
    skipped bigint,  -- its rows that tell of no turn, such as plain log lines
    is_wanted_again boolean  -- a rule needs what was masked in it
);

-- One row: a row of a part that could not be used.
create table rejects (part varchar not null, line bigint, id varchar, cause varchar not null, started_at timestamptz);
