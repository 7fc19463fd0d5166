-- One row: one telling of a span, a score or a logged event. A trace's rows are folded into its turn.
create table spans (
    seq bigint not null,
    trace_id varchar,
    span_id varchar,
    parent_id varchar,  -- for a score or a message, the span that it is about
    role varchar,  -- span; trace (the trace's own fields); score; message (a span's text); line (of a log); event (of a turn that has a row)
    digest ubigint,  -- of its content
    name varchar,
    kind varchar,
    detail varchar,
    started_at timestamptz,
    ended_at timestamptz,
    updated_at timestamptz,
    position double,  -- orders events whose times tie
    status varchar,
    is_interrupt boolean,
    is_langgraph boolean,
    session_id varchar,
    user_id varchar,
    input struct(text varchar, kinds varchar[]),
    output struct(text varchar, kinds varchar[]),
    route varchar,
    model varchar,
    prompt_name varchar,
    prompt_version varchar,
    input_tokens bigint,
    output_tokens bigint,
    cost_usd double,
    attributes json,
    marks struct(name varchar, kind varchar, detail varchar, "at" timestamptz, attributes json)[],
    part varchar,
    line bigint,
    problem varchar,
    case_id varchar,
    response_id varchar,  -- the provider's, for a model call
    version varchar,  -- of the application, which stands in where no prompt has one
    duration_ms double,  -- as stated by a trace or a line, which have no end
    is_app_root boolean,  -- flagged as the root, whatever is above it
    is_empty boolean,  -- it shows nothing of a conversation or of a model that answers
    is_masked boolean  -- masking changed some of its text
);
