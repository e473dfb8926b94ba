"""fio's JSON: each job's reads, writes and trims."""

from collections.abc import Iterator

from abtest.harnesses import commands, documents
from abtest.harnesses.load import Load

PROGRAM = "fio"
_BUCKET_GROWTH = 1 / 64


def read(output: str) -> Iterator[Load]:
    for document in documents.each(output, "fio version"):
        for job in document["jobs"]:
            options = {**document.get("global options", {}), **job.get("job options", {})}
            # At a fixed rate, fio does not time a request from when it was due. Its latencies then hide stalls.
            is_throttled = "rate" in options or "rate_iops" in options
            errors = int(job.get("total_err") or bool(job["error"]))
            for direction in (each for each in ("read", "write", "trim") if job[each]["total_ios"]):
                own, rate = job[direction], float(job[direction]["iops"])
                bins = {} if is_throttled else own["clat_ns"].get("bins") or own["lat_ns"].get("bins", {})
                latencies = [(int(nanoseconds) / 1e9, int(count)) for nanoseconds, count in bins.items()]
                step = _BUCKET_GROWTH * float(own["lat_ns"]["mean"]) / 1e9
                failed, errors = errors + int(own["drop_ios"]), 0
                succeeded = max(0, int(own["total_ios"]) - failed)
                name, resolution = f"{job['jobname']} {direction}", rate / max(1, int(own["runtime"]))  # in ms
                yield Load(
                    name, rate * succeeded / own["total_ios"], "iops", succeeded, failed, resolution, latencies, step
                )


def asked(before: str, after: str) -> list[str]:
    """How long it runs is part of its jobs."""
    return [" ".join([before, *commands.unless_given(after, {"--output-format=json+ --output-format": ""})]) + after]
