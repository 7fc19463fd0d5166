-- Stores turns masked. Each that this changes is set aside as it was logged, for the rules to read.
insert into turns by name
select * exclude (logged) replace (
    case
        when problem is null and (
            {{always}}
            or question != logged.question or answer != logged.answer
            or attributes::varchar is distinct from logged.attributes::varchar or events != logged.events
            or route != logged.route or model != logged.model or prompt_version != logged.prompt_version
        ) then set_aside(logged)
        else seq
    end as seq
)
from ({{masked}})
