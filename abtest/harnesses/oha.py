"""oha's JSON. Its histogram is too coarse, so latencies come from its database of requests."""

from collections.abc import Iterator

from abtest.harnesses import commands, documents
from abtest.harnesses.load import Load, printed_latencies

PROGRAM = "oha"
_CUT_OFF = "aborted due to deadline"  # oha's own, for the requests that are under way when -z ends
_DATABASE = '"$ABTEST_STATE/oha.sqlite"'


def read(output: str) -> Iterator[Load]:
    latencies = printed_latencies(output)
    for document in documents.each(output, "summary"):
        statuses, errors = document["statusCodeDistribution"], document["errorDistribution"]
        succeeded = sum(int(count) for status, count in statuses.items() if int(status) < 400)
        failed = sum(map(int, statuses.values())) - succeeded + sum(int(errors[e]) for e in errors if e != _CUT_OFF)
        rate = succeeded / float(document["summary"]["total"])
        yield Load("requests", rate, "req/s", succeeded, failed, latencies=latencies)
        latencies = []


def asked(before: str, after: str) -> list[str]:
    """With its correction, a request at a fixed rate is timed from when it was due. Older releases have only -j."""
    options = commands.unless_given(after, {"--no-tui": "", "--latency-correction": ""})
    options.append(f"${{ABTEST_LATENCIES:+--db-url {_DATABASE}}}")
    printing = f'[ -z "$ABTEST_LATENCIES" ] || python3 -I -S "$ABTEST_PROGRAMS/abtest_oha.py" {_DATABASE}'
    as_json = [""] if commands.has_option(after, "--output-format", "--json", "-j") else ["--output-format json", "-j"]
    return [f"{before} {' '.join(options)} {option}{after}\n{printing}" for option in as_json]
