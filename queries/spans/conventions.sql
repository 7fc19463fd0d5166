-- One row: a span, with the fields that OpenInference, the GenAI conventions and their vendors keep in attributes.
with bagged as (
    select *, bag_of(entries) as bag from ({{spans}})
),

known as (
    select
        *,
        -- Each vendor keeps the application's metadata as one object, or as attributes with a prefix.
        plain_bag(flatten([
            case
                when ends_with(entry.key, 'metadata') then entries_of(entry.value)
                else [{'key': regexp_replace(entry.key, '^.*?(metadata|[cC]ontext|properties)\.', ''), 'value': decoded(entry.value)}]
            end
            for entry in entries if regexp_matches(
                entry.key,
                '^((langfuse\.(trace|observation)\.|ai\.telemetry\.|langsmith\.)?metadata|ai\.settings\.(runtimeC|c)ontext|traceloop\.association\.properties)(\.|$)'
            )
        ])) as metadata,
        lower(coalesce(own_kind, pick(bag, [
            'openinference.span.kind', 'langsmith.span.kind', 'gen_ai.operation.name', 'traceloop.span.kind',
            'langfuse.observation.type', 'llm.request.type', 'ai.operationId'
        ]))) as stated_kind,
        entries_of(field(bag, 'langfuse.observation.usage_details')) as usage,
        langfuse_tokens(usage) as tokens,
        entries_of(field(bag, 'langfuse.observation.cost_details')) as costs,
        [
            number(entry.value) for entry in entries
            if starts_with(entry.key, 'retrieval.documents.') and ends_with(entry.key, '.document.score')
        ] as hit_scores,
        objects_of(pick(bag, ['retrieval.documents', 'gen_ai.retrieval.documents'])) as hits
    from bagged
)

select
    origin,
    trace_id,
    span_id,
    parent_id,
    role,
    score_document,
    name,
    case
        when stated_kind in ('execute_tool', 'ai.toolcall') then 'tool'
        when stated_kind = 'retrieval' then 'retriever'
        when stated_kind = 'embeddings' or stated_kind like 'ai.embed%' then 'embedding'
        when stated_kind = 'rerank' or stated_kind like 'ai.rerank%' then 'reranker'
        when stated_kind like 'ai.%' then if(stated_kind like 'ai.%.do%', 'llm', 'chain')
        else stated_kind
    end as kind,
    coalesce(
        detail,
        field(bag, 'langfuse.observation.status_message'),
        [field(bag_of(found.entries), 'exception.type') for found in happenings if found.name = 'exception'][1]
    ) as detail,
    started_at,
    ended_at,
    case
        when is_failed or field(bag, 'langfuse.observation.level') = 'ERROR' then 'failed'
        when ended_at is null then 'running'
        else 'success'
    end as status,
    field(bag, 'langfuse.internal.is_app_root') = 'true' as is_app_root,
    list_bool_or([
        regexp_matches(field(bag_of(found.entries), 'exception.type'), '(Graph|Node)Interrupt') for found in happenings
    ]) as is_interrupt,
    list_contains(metadata.keys, 'langgraphnode') as is_langgraph,
    coalesce(pick(bag, [
        'session.id', 'gen_ai.conversation.id', 'langfuse.session.id', 'gcp.vertex.agent.session_id', 'session_id'
    ]), session_in(metadata)) as session_id,
    coalesce(pick(bag, ['user.id', 'enduser.id', 'langfuse.user.id']), user_in(metadata)) as user_id,
    coalesce(
        last_message(bag, 'llm.input_messages.', ['user', 'human']),
        last_message(bag, 'gen_ai.prompt.', ['user', 'human']),
        pick(bag, [
            'llm.input_messages', 'input.value', 'gen_ai.input.messages', 'langfuse.trace.input', 'langfuse.observation.input',
            'traceloop.entity.input', 'ai.prompt', 'ai.prompt.messages', 'gen_ai.prompt'
        ]),
        [field(bag_of(found.entries), 'content') for found in happenings if found.name = 'gen_ai.user.message'][-1]
    ) as input,
    coalesce(
        -- As a message, so that the whole object is the answer and not one of its fields.
        '{"role":"assistant","content":' || to_json(field(bag, 'ai.response.object'))::varchar || '}',
        pick(bag, [
            'llm.output_messages.0.message.content', 'gen_ai.completion.0.content', 'llm.output_messages', 'output.value',
            'gen_ai.output.messages', 'langfuse.trace.output', 'langfuse.observation.output', 'traceloop.entity.output',
            'ai.response.text', 'gen_ai.completion'
        ]),
        [pick(bag_of(found.entries), ['message', 'content']) for found in happenings if found.name = 'gen_ai.choice'][-1]
    ) as output,
    coalesce(pick(bag, ['route', 'app.route', 'rag.route']), route_in(metadata)) as route,
    pick(bag, [
        'llm.response.model_name', 'llm.model_name', 'gen_ai.response.model', 'llm.request.model_name', 'gen_ai.request.model',
        'ai.model.id', 'langfuse.observation.model.name'
    ]) as model,
    pick(bag, ['gen_ai.prompt.name', 'prompt.id', 'traceloop.prompt.key', 'langfuse.observation.prompt.name']) as prompt_name,
    coalesce(pick(bag, [
        'llm.prompt_template.version', 'gen_ai.prompt.version', 'traceloop.prompt.version', 'langfuse.observation.prompt.version',
        'prompt_version', 'prompt.version', 'gen_ai.agent.version'
    ]), prompt_version_in(metadata)) as prompt_version,
    coalesce(field(bag, 'langfuse.version'), version_in(metadata)) as version,
    pick(bag, ['gen_ai.response.id', 'ai.response.id']) as response_id,
    coalesce(number(pick(bag, [
        'llm.token_count.prompt', 'gen_ai.usage.input_tokens', 'gen_ai.usage.prompt_tokens', 'ai.usage.inputTokens',
        'ai.usage.promptTokens', 'ai.usage.tokens', 'input_tokens'
    ])), tokens.input) as input_tokens,
    coalesce(number(pick(bag, [
        'llm.token_count.completion', 'gen_ai.usage.output_tokens', 'gen_ai.usage.completion_tokens', 'ai.usage.outputTokens',
        'ai.usage.completionTokens', 'output_tokens'
    ])), tokens.output) as output_tokens,
    coalesce(number(pick(bag, [
        'llm.token_count.total', 'gen_ai.usage.total_tokens', 'llm.usage.total_tokens', 'ai.usage.totalTokens', 'total_tokens'
    ])), tokens.total) as total_tokens,
    coalesce(list_sum([
        number(pick(bag, [
            'llm.token_count.prompt_details.cache_read', 'gen_ai.usage.cache_read.input_tokens',
            'gen_ai.usage.cache_read_input_tokens', 'ai.usage.cachedInputTokens', 'cache_read_tokens'
        ])),
        number(pick(bag, [
            'llm.token_count.prompt_details.cache_write', 'gen_ai.usage.cache_creation.input_tokens',
            'gen_ai.usage.cache_creation_input_tokens', 'cache_creation_tokens'
        ]))
    ]), tokens.cached) as cached_tokens,
    coalesce(number(pick(bag, [
        'llm.token_count.completion_details.reasoning', 'gen_ai.usage.reasoning.output_tokens', 'gen_ai.usage.reasoning_tokens',
        'llm.usage.reasoning_tokens', 'ai.usage.reasoningTokens'
    ])), tokens.reasoning) as reasoning_tokens,
    coalesce(
        number(pick(bag, ['llm.cost.total', 'gen_ai.usage.cost'])),
        list_sum([
            number(pick(bag, ['llm.cost.prompt', 'gen_ai.usage.input_cost'])),
            number(pick(bag, ['llm.cost.completion', 'gen_ai.usage.output_cost']))
        ]),
        langfuse_cost(costs)
    ) as cost_usd,
    pick(bag, ['tool.name', 'gen_ai.tool.name', 'ai.toolCall.name', 'traceloop.entity.name']) as tool,
    pick(bag, ['gen_ai.tool.call.arguments', 'gcp.vertex.agent.tool_call_args', 'ai.toolCall.args', 'ai.toolCall.input']) as arguments,
    coalesce(
        list_max([try_cast(split_part(key, '.', 3) as integer) + 1 for key in bag.keys if starts_with(key, 'retrieval.documents.')]),
        nullif(len(hits), 0),
        case when regexp_full_match(field(bag, 'output.value'), '(\{"documents": ?)?\[\]\}?') or field(bag, 'retrieval.documents') = '[]' then 0 end
    ) as hit_count,
    list_max(hit_scores || [number(pick(bag_of(entries_of(hit)), ['document.score', 'score'])) for hit in hits]) as top_score,
    [
        entry for entry in entries
        if not regexp_matches(entry.key, '^(llm\.(\w+put_messages|tools|request\.functions)|gen_ai\.(prompt|completion)\.\d|gen_ai\.\w+put\.messages|embedding\.|retrieval\.documents|(in|out)put\.value)')
    ] as entries,
    [
        case
            when found.name = 'gen_ai.evaluation.result' then score_mark(
                field(bag_of(found.entries), 'gen_ai.evaluation.name'),
                field(bag_of(found.entries), 'gen_ai.evaluation.score.value'),
                field(bag_of(found.entries), 'gen_ai.evaluation.score.label'),
                'llm',
                parsed_time(found.at)
            )
            else mark(found.name, 'event', parsed_time(found.at), as_object(found.entries))
        end
        for found in happenings if not regexp_matches(found.name, '^gen_ai\.(choice|\w+\.message)$')
    ] || [
        score_mark(
            field(bag, stem || 'name'), field(bag, stem || 'score'), field(bag, stem || 'label'),
            coalesce(field(bag, stem || 'annotator_kind'), 'llm'), parsed_time(ended_at)
        )
        for stem in [
            key[:-5] for key in bag.keys
            if ends_with(key, 'tion.name') and regexp_matches(key, '^(trace\.)?(annotation|evaluation)s\.\d+\.')
        ]
    ] as marks
from known
