"""What a review adds to the result of `bisect`: each workload's file and command, the claim, and the exit status."""

import re
import shlex
from dataclasses import replace
from itertools import count
from pathlib import Path

import yaml

from abtest.model import Scenario
from abtest.planning.plan import Plan
from abtest.planning.review import Review
from abtest.result import Result, Ruling, ScenarioResult
from abtest.results import unexercised
from abtest.results.effects import CLAIM_STATUS
from abtest.stats import claims
from abtest.status import Status

_NO_SLOWDOWN: dict[int, claims.ClaimVerdict] = {Status.PASSED: "confirmed", Status.SLOWER: "refuted"}
_NOTHING_RAN = (
    "No workload was found that runs the changed code. Write one that does, and give it with --scenario or --run."
)


def completed(result: Result, plan: Plan, folder: Path) -> Result:
    """The workloads are written to `folder`."""
    review, by_name = plan.review, {scenario.name: scenario for scenario in plan.scenarios}
    assert review is not None and review.reviewed is not None
    scenarios = [_with_its_source(each, by_name[each.label], plan, review, folder) for each in result.scenarios]
    statuses = [each.status for each in scenarios]
    if plan.claim and (best := best_case(scenarios)):
        claim = claims.parse(plan.claim)
        verdict = claim.judge(best.overall, best.metric, plan.threshold)
        verdict = "inconclusive" if best.gaps and verdict == "confirmed" else verdict
        ruling = Ruling(claim.text, verdict, claim.bar(best.metric, plan.threshold))
        if claim.gain is None:  # "no slowdown" speaks of every workload
            best = max(scenarios, key=lambda each: (each.status == Status.SLOWER, each.status, each.overall.percent))
            ruling = replace(ruling, verdict=_NO_SLOWDOWN.get(best.status, "inconclusive"))
        scenarios = [replace(each, claim=ruling) if each is best else each for each in scenarios]
        statuses.append(CLAIM_STATUS[ruling.verdict])
    is_open = bool(review.uncovered or review.reviewed.unknown or review.reviewed.unmeasured or plan.gaps)
    is_open = (
        is_open or bool(plan.claim and not scenarios) or any(each.code == "workloads_fail" for each in plan.notices)
    )
    if result.status == Status.INTERRUPTED:
        status = Status.INTERRUPTED
    elif Status.SLOWER in statuses:
        status = Status.SLOWER
    elif any(each.status == Status.ERROR and each.origin == "config" for each in scenarios):
        status = Status.ERROR
    else:
        status = Status.UNDECIDED if is_open or any(statuses) else Status.PASSED
    warnings = [replace(unexercised.NOTICE, text=_NOTHING_RAN)] if review.uncovered and not scenarios else []
    return replace(
        result,
        status=int(status),
        scenarios=scenarios,
        uncovered=review.uncovered,
        review=review.reviewed,
        warnings=[*warnings, *result.warnings],
        geometric_mean=None,  # the workloads were chosen for being extreme
    )


def best_case(scenarios: list[ScenarioResult]) -> ScenarioResult | None:
    measured = [each for each in scenarios if each.overall.trials and not each.error and not each.metric.is_memory]
    return min(measured, key=lambda each: (each.overall.verdict != "faster", each.overall.percent), default=None)


def _with_its_source(
    result: ScenarioResult, scenario: Scenario, plan: Plan, review: Review, folder: Path
) -> ScenarioResult:
    path, words = None, shlex.split(review.bisect)
    drafted = review.drafted["scenarios"].get(scenario.stage) if review.drafted else None
    if scenario.file:
        path = _written(folder, scenario.file.name, scenario.file.text)
        words += ["--scenario", path]
    elif review.drafted and drafted:
        settings = {key: value for key, value in drafted.items() if key != "workloads"} | {"params": scenario.params}
        config = {**review.drafted, "image": plan.recipe.image, "scenarios": {scenario.name: settings}}
        text = yaml.safe_dump({key: value for key, value in config.items() if value}, sort_keys=False, width=120)
        path = _written(folder, f"{scenario.name}.yaml", text)
        words += ["--config", path]
    elif scenario.family:
        (family,) = (each for each in review.families if each.name == scenario.family)
        own = [f"{name}={value}" for name, value in scenario.params.items() if family.params.get(name) != value]
        words += ["--scenario", family.name, *(word for setting in own for word in ("--set", setting))]
    elif plan.repeat and "--run" in (asked := shlex.split(plan.repeat)):
        words += asked[asked.index("--run") :][:2]
    else:
        words += ["--scenario", result.name]
    if result.metric.format:
        words += ["--metric", result.metric.name]
    return replace(result, origin=scenario.origin, repeat=shlex.join(words), file=path)


def _written(folder: Path, name: str, text: str) -> str:
    """The name comes from the series' own build, and must not lead out of the folder. No other file is replaced."""
    stem, _, suffix = re.sub(r"[^\w.=-]+", "-", name).lstrip(".-").rpartition(".")
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / f"{stem[:100]}{f'-{number}' if number > 1 else ''}.{suffix[:10]}" for number in count(1))
    content = text.encode(errors="replace")
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    path.write_bytes(content)
    return str(path)
