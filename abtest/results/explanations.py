"""Add explanations and profiles to a finished result."""

import collections
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from abtest.errors import AbtestError
from abtest.evidence import Evidence
from abtest.explaining import explain, flames, waits
from abtest.explanation import Explanation
from abtest.measuring import query_plans, wait_events
from abtest.measuring.context import Context
from abtest.model import Notice, Scenario
from abtest.result import Counter, FunctionShare, Profile, Result, ScenarioResult
from abtest.results import subjects
from abtest.series.git.private import Private
from abtest.series.hunks import changes
from abtest.series.hunks.series_hunks import Split

_FUNCTIONS_KEPT = 50


def added_to(result: Result, contexts: Mapping[str, Context], repo: Private, split: Split, folder: Path) -> Result:
    """What cannot be explained leaves a warning. Raw profiles go to `folder`. `contexts` are by kind."""
    first = next(iter(contexts.values()))
    plan, scenarios = first.plan, list(result.scenarios)
    notices = [notice for notice in result.warnings if notice.code != "no_profile"]
    profiled = set()
    every = subjects.of(result, (plan.variants.start, plan.variants.trees[-1]), split)
    for number, subject in enumerate(subjects.of_slowdowns(every) if plan.review else every, 1):
        scenario = scenarios[subject.scenario]
        if subject.effect.basis == "identical" and not plan.profile:
            scenarios[subject.scenario] = replace(scenario, explanation=explain.NOTHING_CHANGED)
            continue
        context = contexts.get(scenario.machine or "", first)
        try:
            evidence = subjects.evidence(context, result, subject)
        except AbtestError as error:
            notices.append(Notice("no_profile", f"{scenario.name}: profiling {subject.label} failed: {error}"))
            continue
        hunks = [hunk for change in changes.between(repo, *subject.trees, 1) for hunk in change.hunks]
        found = explain.explanation(evidence, scenario.metric, subject.effect, hunks)
        stacks = explain.times_of(evidence, scenario.metric, subject.effect).by_names()
        own = next(each for each in plan.scenarios if each.name == scenario.label)
        if samples := wait_events.sampled(context, own, *subjects.builds(context, subject)):
            found = waits.added_to(found, *samples, subject.effect)
        if _has_another_plan(context, own, scenario, subject):
            found = replace(found, cause="plan", text="The query has another plan with the series; both are shown.")
        found = replace(found, files=_write_raw(evidence, stacks, folder / f"profile-{number}"))
        scenarios[subject.scenario] = _with(scenario, subject.finding, found)
        if plan.profile and scenario.label not in profiled:
            profiled.add(scenario.label)
            place = next(place for place, each in enumerate(scenarios) if each.label == scenario.label)
            scenarios[place] = replace(scenarios[place], profile=_profile(subject.label, evidence, found))
    return replace(result, scenarios=scenarios, warnings=notices)


def _has_another_plan(context: Context, own: Scenario, scenario: ScenarioResult, subject: subjects.Subject) -> bool:
    """The ends of the series have. That may be the doing of other hunks than those which are to be explained."""
    if not scenario.plan or subject.effect.verdict not in ("slower", "faster"):
        return False
    before, after = subjects.builds(context, subject)
    return [before.digest, after.digest] == scenario.ends or bool(query_plans.differing(context, own, before, after))


def _with(scenario: ScenarioResult, finding: int | None, found: Explanation) -> ScenarioResult:
    if finding is None:
        return replace(scenario, explanation=found)
    findings = list(scenario.findings)
    findings[finding] = replace(findings[finding], explanation=found)
    return replace(scenario, findings=findings)


def _write_raw(evidence: Evidence, stacks: flames.Stacks, folder: Path) -> list[str]:
    texts = {"speedscope.json": flames.for_speedscope(stacks)}
    for side, counted in zip(("before", "after"), evidence.counted or (), strict=False):
        texts |= {f"callgrind.out.{side}.{number}": dump for number, dump in enumerate(counted.dumps, 1)}
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", errors="replace")
    return [str(folder / name) for name in texts]


def _profile(subject: str, evidence: Evidence, found: Explanation) -> Profile:
    """Shares of samples, by the symbol that they fell in."""
    before, after = sides = collections.Counter[tuple[str, str]](), collections.Counter[tuple[str, str]]()
    for pair in evidence.trials:
        for tally, arm in zip(sides, pair, strict=True):
            for symbol, binary, count in arm.symbols:
                # gcc's clones of a function, such as f.part.0, come and go with small edits.
                name = re.sub(r"\.(part|isra|constprop)\.\d+", "", symbol).replace("[unknown]", "(no symbol)")
                tally[name, binary] += count
    functions = [
        FunctionShare(*key, 100 * before[key] / max(1, before.total()), 100 * after[key] / max(1, after.total()))
        for key in sorted(before.keys() | after.keys())
    ]
    return Profile(
        subject,
        sorted(functions, key=lambda f: -abs(f.after - f.before))[:_FUNCTIONS_KEPT],
        (before.total(), after.total()),
        [Counter(event, *pair) for event, pair in found.counters.items()],
        [event for event, pair in evidence.counters.items() if pair is None],
        found,
    )
