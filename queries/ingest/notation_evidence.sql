-- One row: a field, and how many of its cells can only be read one way, can only be read the other, or could be either.
with cells as (
    unpivot (select {{fields}} from ({{rows}})) on columns(*) into name field value text
),

dates as (
    select
        'day_first' as field,
        try_cast(parts.first as integer) as first,
        try_cast(parts.second as integer) as second,
        parts.separator,
        text
    from (select text, regexp_extract(text, {{day_and_month}}, ['first', 'separator', 'second']) as parts from cells where ends_with(field, '_at'))
    where parts.first != ''
)

-- A date with dots has its day first wherever it is written.
select
    field,
    count_if(first > 12 or (separator = '.' and second <= 12)),
    count_if(second > 12),
    any_value(text) filter (greatest(first, second) <= 12 and first != second)
from dates
group by field
union all
select
    field,
    count_if(has_decimal_comma(bare_number(text))),
    count_if(has_decimal_point(bare_number(text))),
    any_value(text) filter (may_be_thousands(bare_number(text), {{has_typed_numbers}}))
from cells
where not ends_with(field, '_at')
group by field
