"""Answer `abtest review`'s questions about PostgreSQL's workloads. docs/review.md describes the exchange."""

from __future__ import annotations

import json
import os
import re
from typing import Any, Iterator

import calls
import catalogue
import chosen
import enlarging
import regress
import server

Answer = Iterator[dict]
_MOST_LITERALS = 3  # of one statement
# A literal grows in steps, so that a cost which explodes with its length shows before it takes minutes.
_STEP, _LONGEST = 4, 256


def _statements(stretch: str) -> dict[str, Any]:
    is_group = not regress.is_single(stretch)
    return {"name": regress.name(stretch), "params": {"statements": stretch}, "origin": "test", "is_group": is_group}


def _clients_of(shape: dict[str, str]) -> dict[str, str]:
    """They are a parameter even at their usual number, since the server's cores depend on them."""
    return {"clients": shape["clients"]} if "clients" in shape else {}


def everything(question: dict[str, Any]) -> Answer:
    (version,) = server.lines("SELECT current_setting('server_version_num')::int / 10000")
    for name, workload in catalogue.workloads().items():
        since, reason = workload.since
        left_out = f"PostgreSQL {version} cannot run it, since {reason}" if int(version) < since else None
        about = {"origin": "bundled", "left_out": left_out, "is_parallel": "clients" in workload.shape}
        yield {"name": name, "params": {"workload": name, **_clients_of(workload.shape)}, **about}
    yield from map(_statements, regress.added(question["added_lines"]))


def tests(question: dict[str, Any]) -> Answer:
    functions = ",".join(name for name in question["functions"] if name.isidentifier())
    in_sql = server.lines(f"SELECT proname FROM pg_proc WHERE prosrc = ANY (string_to_array('{functions}', ','))")
    return map(_statements, regress.likeliest(question["functions"] + in_sql, question["files"]))


def parts(question: dict[str, Any]) -> Answer:
    return (_statements(part) for params in question["workloads"] for part in regress.parts(params["statements"]))


def _enlarged(params: dict[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    """A test's statement over many rows, and with each literal longer. One that is longer already grows further."""
    name, statement = regress.name(params["statements"]), regress.code(params["statements"])
    if enlarging.over_many_rows(statement):
        name, params = name + " over many rows", {**params, "over_many_rows": "true"}
        if not params.get("literal"):
            yield name, params
    numbers = [str(number + 1) for number in range(len(enlarging.literals(statement)[:_MOST_LITERALS]))]
    times = _STEP * int(params.get("longer") or 1)
    for number in numbers:
        if params.get("literal", number) == number and times <= _LONGEST:
            yield f"{name} literal={number} longer={times}", {**params, "literal": number, "longer": str(times)}


def derived(question: dict[str, Any]) -> Answer:
    for name, script in calls.workloads(question["functions"]) if question["functions"] else ():
        yield {"name": name, "params": {"sql": script}, "origin": "derived"}
    for params in (params for params in question["workloads"] if params.get("statements")):
        yield from ({"name": name, "params": own, "origin": "derived"} for name, own in _enlarged(params))
    known = catalogue.workloads()
    for params in (params for params in question["workloads"] if params.get("workload")):
        name = params["workload"]
        changed = dict(chosen.shape_in(params).items() - _clients_of(known[name].shape).items())
        for shape in known[name].variants(changed):
            label = " ".join([name, *(f"{key}={value}" for key, value in sorted(shape.items()) if key != "rows")])
            own = {"workload": name, **_clients_of(known[name].shape), **shape}
            yield {"name": label, "params": own, "origin": "derived", "is_parallel": "clients" in own}


def files(question: dict[str, Any]) -> Answer:
    for name, params in zip(question["names"], question["workloads"]):
        file = {"name": re.sub(r"[^\w.=]+", "-", name).strip("-") + ".pgsql", "text": chosen.script(params)}
        yield {"name": name, "params": params, "file": file}


def main() -> None:
    question = json.loads(os.environ["ABTEST_PARAM_QUESTION"])
    answers = {"all": everything, "tests": tests, "parts": parts, "derived": derived, "files": files}
    for answer in answers[question["ask"]](question):
        print(json.dumps(answer))


main()
