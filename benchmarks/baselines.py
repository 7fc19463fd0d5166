"""What a user would do instead. Each prints how many turns retried a search: baselines.py NAME SOURCE"""

import sys
from collections import Counter

RETRY = "검색 재시도"


def script(url):
    import psycopg

    titles, others = Counter(), Counter()
    with psycopg.connect(url) as connection:
        for status, route, events in connection.cursor().stream(
            "select status, route_type, events from rag_traces", size=1000
        ):
            others.update((status, route))
            titles.update(event["title"] for event in events)
    return titles[RETRY]


def sql(url):
    import psycopg

    query = "select event ->> 'title', count(*) from rag_traces, jsonb_array_elements(events) as event group by 1"
    with psycopg.connect(url) as connection:
        return dict(connection.execute(query))[RETRY]


def load(path):
    import duckdb

    with duckdb.connect("loaded.duckdb") as connection:
        connection.execute("set enable_progress_bar = false")
        connection.execute("create table traces as from read_json(?)", [path])
        return connection.execute("select count(*) from traces").fetchall()[0][0]


if __name__ == "__main__":
    print({"script": script, "sql": sql, "load": load}[sys.argv[1]](sys.argv[2]))
