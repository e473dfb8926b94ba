"""Every job, and every result, comes back from its line of JSON as it was."""

import pytest

from abtest.coverage import ChangedCode, ChangedFunction, FilesUsed, Observed, Watched
from abtest.errors import AbtestError
from abtest.evidence import Evidence, Frame, Samples
from abtest.execution import jobs
from abtest.harnesses.reading import Reading
from abtest.model import IDENTICAL, WALL, Arm, Binary, Build, Clues, Metric, Scenario, Trial, Turn
from abtest.stats.rounds import RoundsRule
from tests.serialising import decode, encode

BUILD = Build("key", "digest", {"caf\udce9": Binary("content", 10, 2)})
SCENARIO = Scenario("main", "./app", (Metric("cost", "ms", regex=r"(\d+)"),), params={"clients": "2"})
BUILD_JOB = jobs.BuildJob("tree", "the base", copy=2)
SAMPLES = Samples([0.2], [0.1], 0.1, [([Frame("f", "a.c", 3, True)], 7)], [("f", "app", 7)], {"f": 2.0})
JOBS = [
    jobs.SiteJob(0.1),
    jobs.WidthJob("main", 1),
    BUILD_JOB,
    jobs.TrialJob(SCENARIO, (Arm(BUILD, 7),), (1,), 5, RoundsRule(2, 9.5, within=0.1), rebuilds=(BUILD_JOB,)),
    jobs.TwinJob(SCENARIO, (1,), BUILD, BUILD),
    jobs.DiscoveryJob(SCENARIO, (1,), BUILD, "go"),
    jobs.InspectionJob(SCENARIO, (1,), BUILD, BUILD, with_traps=True),
    jobs.CoverageJob(SCENARIO, (1,), BUILD, None, Watched(("f",), {"a.py": [3]}), ({"clients": "3"},), 0.1),
    jobs.FirstLookJob(SCENARIO, (1,), BUILD, BUILD, ({"clients": "3"},)),
    jobs.TurnsJob(SCENARIO, (1,), BUILD, BUILD),
    jobs.CluesJob(SCENARIO, (1,), BUILD, BUILD, 5),
    jobs.ProfileJob(SCENARIO, (1,), ("a", "b"), (BUILD, BUILD), 5, "the series", WALL, IDENTICAL),
]
RESULTS = [
    jobs.Site("local", None, None, None, {"cc": "12"}, {}, ["perf"], {"cores": [0, 1]}, [(0, 0.5)]),
    jobs.Built(BUILD, True, 1.5),
    jobs.Failure("run", "failed", "words", timed_out=True),
    jobs.Coverage(
        ChangedCode([ChangedFunction("_Z1fv", "f", "a.cc", ["g"])], ["g"], ["a.cc"]),
        [
            Observed(["f"], ["_Z1fv"], ["f+4"], ["f+0"], ["a.py:3"], {"": 2}, 0.5, 1),
            jobs.Failure("run", "failed", "words"),
        ],
        FilesUsed(["data"], ["a.py"]),
    ),
    jobs.FirstLooks([jobs.FirstLook(0.1, 0.01, 0.002), jobs.Failure("run", "failed", "words")]),
    jobs.Turns({"BenchmarkA": Turn(40, 0.0003, on_one_core=False)}),
    jobs.Width(8),
    jobs.Unmovable("app", "why"),
    jobs.TwinDifference(True),
    jobs.Benchmarks({"p.A": Reading("A", 1.5, "ns", origin="p")}),
    Trial("main", 5, ("digest",), (None,), {"wall": [[0.1]]}, 1.0, 0.5, outputs=[["x", None]], host="one"),
    Clues({"f": "main"}, ["g"], {"f": (1, 2)}, {"a.py": {"3": 4}}, 0.5),
    Evidence([(SAMPLES, SAMPLES)], counters={"cycles": None, "page-faults": (1.0, 2.0)}),
]


@pytest.mark.parametrize("value", JOBS + RESULTS, ids=lambda value: type(value).__name__)
def test_it_comes_back(value):
    assert decode(encode(value)) == value and "\n" not in encode(value)


def test_no_kind_of_job_is_left_out():
    assert {type(job) for job in JOBS} == set(jobs.Job.__subclasses__())


def test_an_error_keeps_its_advice():
    error = decode(encode(AbtestError("cause", "advice")))
    assert (error.cause, error.advice) == ("cause", "advice")
