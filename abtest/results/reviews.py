"""What a review adds to the result of `bisect`: each workload's file and command, the claim, and the exit status."""

import re
import shlex
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from abtest.model import Scenario
from abtest.planning import secrets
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
    statuses, codes = [each.status for each in scenarios], {notice.code for notice in plan.notices}
    is_open = bool(review.uncovered or review.reviewed.unknown or review.reviewed.unmeasured or plan.gaps)
    is_open = is_open or "workloads_fail" in codes or bool(plan.claim and not scenarios)
    if judged := _claim(plan, scenarios, is_open):
        scenarios = [replace(each, claim=judged[1]) if each is judged[0] else each for each in scenarios]
        statuses.append(CLAIM_STATUS[judged[1].verdict])
    if result.status == Status.INTERRUPTED:
        status = Status.INTERRUPTED
    elif Status.SLOWER in statuses:
        status = Status.SLOWER
    elif any(each.status == Status.ERROR and each.origin == "config" for each in scenarios):
        status = Status.ERROR
    else:
        status = Status.UNDECIDED if is_open or any(statuses) else Status.PASSED
    is_in_doubt = (
        review.reviewed.unknown or review.reviewed.unmeasured or codes & {"workloads_not_tried", "workloads_fail"}
    )
    ran_nothing = review.uncovered and not scenarios and not is_in_doubt
    warnings = [replace(unexercised.NOTICE, text=_NOTHING_RAN)] if ran_nothing else []
    return replace(
        result,
        status=int(status),
        scenarios=scenarios,
        uncovered=review.uncovered,
        review=review.reviewed,
        warnings=[*warnings, *result.warnings],
        geometric_mean=None,  # the workloads were chosen for being extreme
    )


def _claim(plan: Plan, scenarios: list[ScenarioResult], is_open: bool) -> tuple[ScenarioResult, Ruling] | None:
    """A gain is judged on the best case, and "no slowdown" on the worst. Code that was not measured may hold either."""
    measured = [each for each in scenarios if each.overall.trials and not each.error and not each.metric.is_memory]
    if not (plan.claim and measured):
        return None
    claim = claims.parse(plan.claim)
    if claim.gain is None:
        case = max(scenarios, key=lambda each: (each.status == Status.SLOWER, each.status, each.overall.percent))
        verdict = _NO_SLOWDOWN.get(case.status, "inconclusive")
        is_too_firm = is_open and verdict == "confirmed"
    else:
        case = min(measured, key=lambda each: (each.overall.verdict != "faster", each.overall.percent))
        verdict = claim.judge(case.overall, case.metric, plan.threshold)
        is_too_firm = bool(case.gaps) if verdict == "confirmed" else is_open
    return case, Ruling(claim.text, "inconclusive" if is_too_firm else verdict, claim.bar(case.metric, plan.threshold))


def _with_its_source(
    result: ScenarioResult, scenario: Scenario, plan: Plan, review: Review, folder: Path
) -> ScenarioResult:
    path, words = None, shlex.split(review.bisect)
    if scenario.file:
        path = _written(folder, scenario.file.name, scenario.file.text)
        words += ["--scenario", path]
    elif drafted := review.drafted.get(scenario.stage):
        path = _written(folder, f"{scenario.name}.yaml", _config(plan, scenario, drafted))
        for option in ("--config", "--build", "--metric", "--set"):  # the file stands in for them
            while option in words:
                del words[words.index(option) : words.index(option) + 2]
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


def _config(plan: Plan, scenario: Scenario, drafted: dict[str, Any]) -> str:
    """With the review's own recipe, so that its builds serve again."""
    recipe, own = plan.recipe, {key: value for key, value in drafted.items() if key != "workloads"}
    config = {
        **{key: getattr(recipe, key) for key in ("image", "build", "incremental", "fetch")},
        "locks": list(recipe.locks),
        "artifacts": list(recipe.artifacts),
        "env": secrets.withheld_from(recipe.env),
        "scenarios": {scenario.name: {**own, "params": scenario.params}},
    }
    return yaml.safe_dump({key: value for key, value in config.items() if value}, sort_keys=False, width=120)


def _written(folder: Path, name: str, text: str) -> str:
    """The name comes from the series' own build, and must not lead out of the folder. No other file is replaced."""
    stem, _, suffix = re.sub(r"[^\w.=-]+", "-", name).lstrip(".-").rpartition(".")
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / f"{stem[:100]}{f'-{number}' if number > 1 else ''}.{suffix[:10]}" for number in count(1))
    content = text.encode(errors="replace")
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    path.write_bytes(content)
    return str(path)
