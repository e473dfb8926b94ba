"""Warnings about the measurement. Each says what happened and what to try; docs/reports.md lists them all."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from statistics import fmean, median

from abtest import confinement
from abtest.measuring.driver import Measured
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import CPU, QUEUED, WALL, Notice, Scenario, Trial
from abtest.planning.plan import Plan
from abtest.result import Conditions, ScenarioResult
from abtest.results import horizon
from abtest.stats import diagnostics
from abtest.stats.stopping import SEEDS, WANTED_RUNS, too_coarse, well_sampled

_SHORTEST = 0.005  # below this, starting a process is a large part of a run
_SHORTEST_WITH_SERVERS = 0.1  # the CPU time of a server's ended children is known only to 10 ms
_BUSY = 0.1
# Of the time of its runs. A process that has a core for more of it is working flat out.
_FLAT_OUT = 0.85


def about_scenario(
    measured: ScenarioMeasurement,
    results: Sequence[ScenarioResult],
    labels: Mapping[str, str],
    plan: Plan,
    experiment: str,
) -> Iterator[Notice]:
    scenario, trials = measured.scenario, measured.sampler.trials
    found = [*_of_runs(scenario, trials, results[0]), *_of_failures(trials, labels), *_of_accidents(measured, results)]
    found += [gap for result in results for gap in result.gaps if gap not in plan.notices]
    found += _of_the_client(trials)
    found += horizon.notices(scenario, trials, results[0].ends)
    for result in results[: len(scenario.metrics)]:
        found += _of_effects(result, plan.threshold)
        found += _of_small_steps(result, experiment, plan.threshold) if plan.policy.locates else []
        drift = diagnostics.trend(trials, result.metric)
        if drift is not None:
            text = (
                f"{result.metric.name} is {drift:+.0f}% in the second half of a trial, as when a table keeps growing."
            )
            found.append(Notice("trend", f"{text} Reset the state in `prepare`."))
    groups = [f"{a + 1:04} to {b:04}" for a, b in measured.steps.by_span() if measured.variants.next_between(a, b)]
    if groups and plan.policy.lists_every_patch and not measured.steps.has_only_ends:
        named = f"patches {groups[0]}" if len(groups) == 1 else f"the patches in each of {len(groups)} groups"
        text = f"{named} were measured only together; two that cancel would not show."
        found.append(Notice("steps_merged", f"{text} `abtest compare` measures each."))
    if count := measured.goals.left_unsettled:
        text = f"the exit status was decided, so {count} other benchmarks were left unsettled."
        found.append(Notice("left_unsettled", f"{text} `abtest compare --precision {plan.threshold:g}` measures all."))
    yield from measured.variants.notices
    yield from (Notice(notice.code, f"{scenario.name}: {notice.text}") for notice in found)


def about_layouts(fixed: Mapping[str, str]) -> Iterator[Notice]:
    for reason in sorted(set(fixed.values())):
        paths = [path for path in sorted(fixed) if fixed[path] == reason]
        shown = ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
        yield Notice("layouts_fixed", f"The layout of {shown} did not vary: {reason}. Code placement is not excluded.")


def about_isolation(conditions: Conditions) -> Iterator[Notice]:
    """Only for a stranger's series, since users trust their own."""
    if confinement.current() and not conditions.host.get("landlock"):
        text = "The container has no Landlock, so this series could have written where abtest keeps its result."
        yield Notice("not_fenced", f"{text} Use Linux 5.19 or later, and an engine that allows Landlock's calls.")


def about_the_end(measured: Measured, experiment: str, budget: float, unused_trials: int) -> Iterator[Notice]:
    if measured.interrupted:
        yield Notice("interrupted", f"Interrupted. `abtest resume {experiment}` goes on from the last trial.")
        return
    if measured.out_of_time:
        yield Notice("time", f"The time ended before all was measured. `abtest resume {experiment}` goes on.")
        return
    if unused_trials:
        text = f"{unused_trials} stored trials do not count here: another release, budget or threshold planned them."
        yield Notice("trials_not_reused", f"{text} They are kept, and `abtest report --format csv` shows them.")
    if any(scenario.out_of_budget for scenario in measured.scenarios):
        yield Notice(
            "budget",
            f"Time ran out before all was measured. `abtest resume {experiment} --budget {ceil(2 * budget)}s` goes on.",
        )


def _of_runs(scenario: Scenario, trials: Sequence[Trial], result: ScenarioResult) -> Iterator[Notice]:
    cpus = next((trial.cpus for trial in trials if trial.cpus), result.cpus)  # of one lane
    timed = [(t.values["wall"][0], t.values["cpu"][0]) for t in trials if t.values["wall"][0]]
    if not timed:
        return
    wall, cpu = (median(median(pair[column]) for pair in timed) for column in (0, 1))
    servers = any(trial.servers for trial in trials)
    shortest = _SHORTEST_WITH_SERVERS if servers and CPU in scenario.metrics else _SHORTEST
    if wall < shortest and {WALL, CPU} & set(scenario.metrics):
        yield Notice("short_runs", f"a run takes {wall * 1000:.1f} ms, too short to time well. Give it more work.")
    # Work that the kernel does for an arm, such as writing back pages, also shows as others' load.
    load = fmean([trial.foreign_load for trial in trials], [t.seconds - t.overhead + 1e-9 for t in trials])
    if load > _BUSY and sum(trial.seconds - trial.overhead for trial in trials) > 1:
        text = f"other work took {load:.0%} of the measured cores. Stop it, or choose other --cpus."
        net = any(QUEUED in trial.values for trial in trials)
        yield Notice("busy_core", text + " Waiting for the core was taken off the wall times." * net)
    threads = round(median(trial.threads for trial in trials))
    if threads > len(cpus):
        text = f"{threads} threads were runnable on {len(cpus)} core{'s' * (len(cpus) > 1)}, so they took turns."
        yield Notice("oversubscribed", f"{text} Raise `cores` or --cpus to measure them in parallel.")
    clients = scenario.params.get("clients", "")
    if clients.isdecimal() and int(clients) > len(cpus):
        text = f"{clients} clients had {len(cpus)} core{'s' * (len(cpus) > 1)}, which is too few to show how it scales."
        yield Notice("few_cores", f"{text} Locks that are held for longer do show. Give --cpus on a larger machine.")
    elif scenario.cores > len(cpus) and not clients:
        yield Notice("few_cores", f"it asks for {scenario.cores} cores and got {len(cpus)}.")
    blind = [m.name for m in scenario.metrics if m.name in ("cpu", "rss", "instructions") and not m.printed]
    if blind and scenario.setup and not servers and not scenario.traits.is_traced:
        text = f"no process of its `setup` could be seen. A server is then left out of {' and '.join(blind)}"
        yield Notice("servers_unseen", f"{text}, and is not ended. Start it directly, or measure wall.")
    if not result.affinity:
        yield Notice("unpinned", "this system cannot pin a process to a core, so expect more noise.")
    elif any(not set(trial.affinity) <= set(trial.cpus or cpus) for trial in trials):
        yield Notice(
            "unpinned",
            f"its processes were found on cores {result.affinity}, not only {cpus}. Use $ABTEST_CPUS.",
        )
    if scenario.metrics == (WALL,) and threads == 1 and not servers and cpu > 0.93 * wall >= _SHORTEST:
        yield Notice("cpu_bound", "it is CPU-bound. --metric cpu is more precise in the same time, but blind to waits.")


def _of_the_client(trials: Sequence[Trial]) -> Iterator[Notice]:
    """On a core that they share, the one that takes more of it sets the pace."""
    trials = [trial for trial in trials if trial.busy]
    if not trials:
        return
    client, server = map(median, zip(*(trial.busy for trial in trials), strict=True))
    cores = len(trials[0].cpus) or 1
    # While other work has its core, a client is held up by that, and not by its server.
    taken = cores * median(max(0, trial.foreign_load) for trial in trials) + (server if cores == 1 else 0)
    if server < min(client, _FLAT_OUT) and client + taken > _FLAT_OUT:
        text = (
            f"the client is the bottleneck. It was busy for {client:.0%} of the time and the server for {server:.0%},"
        )
        yield Notice(
            "client_bound",
            f"{text} so a change in the server shows only in part. Pipeline the requests, or make each cost more.",
        )


def _of_failures(trials: Sequence[Trial], labels: Mapping[str, str]) -> Iterator[Notice]:
    failed: Counter[str] = Counter()
    passed: Counter[str] = Counter()
    for trial in trials:
        for build, failures, row in zip(trial.builds, trial.failures, trial.values["wall"], strict=False):
            failed[build] += failures
            passed[build] += len(row)
    if failed.total():
        rates = "; ".join(
            f"{labels[build]}: {failed[build]} of {failed[build] + passed[build]}" for build in list(passed)[:8]
        )
        yield Notice("failed_runs", f"some runs failed, and their rounds were left out ({rates}). Find out why first.")


def _of_accidents(measured: ScenarioMeasurement, results: Sequence[ScenarioResult]) -> Iterator[Notice]:
    """Ways in which arms could have differed by more than the patch."""
    sampler = measured.sampler
    if sampler.fresh_builds:
        text = "two builds of one tree differ in cost, so every trial had builds of its own."
        yield Notice("unrepeatable_build", f"{text} Fix the build's random seed to save that time.")
    elif accident := max(result.overall.accident for result in results):
        text = (
            f"two builds of one tree differ in files that it uses, so intervals are up to {accident:.2g} points wider."
        )
        yield Notice("unrepeatable_build", text)
    for metric, alone in measured.distorted or ():
        text = f"lanes distort the effect on {metric.name}: on one lane it is about {alone:+.1f}%."
        yield Notice("lanes_distort", f"{text} They share caches and memory; measure with one lane on each host.")
    if sampler.long_trials:
        text = (
            "the series costs more in the long run than at first, so every trial was long, and its later half counted."
        )
        yield Notice("long_trials", text)
    if measured.scenario.traits.is_traced is False:
        text = (
            "its run could not be traced, so nothing shows that it uses its arm's own code, or whether it has threads."
        )
        yield Notice("not_traced", f"{text} Tracing needs Linux 5.3, and the right to use ptrace.")
    if sampler.pause_idle:
        text = "an arm kept working between its runs, so each was stopped while another ran, and paid for its own work."
        yield Notice("idle_work", text)
    if any(trial.template_redrawn for trial in sampler.trials):
        text = "its template comes out differently each time, so it was run for every trial."
        yield Notice("template_redrawn", f"{text} If that cannot move the cost, `reuse_template: true` saves the time.")
    if measured.output_changed and not measured.scenario.rival_runs:
        text = "besides the metric, the series prints something else than the base. Check that it does the same job."
        yield Notice("output_changed", text)
    searched = measured.bisection.searched.values() if measured.bisection else ()
    if never_ran := sorted(unit for step in searched for unit in step.oracle.never_ran):
        text = f"the code of {', '.join(never_ran)} never ran, so it is not blamed. It costs by placement: by moving"
        yield Notice("never_ran", f"{text} other code, in a binary whose layout could not vary.")
    if count := sum(len(step.builds.misprinting) for step in searched):
        text = f"subsets that printed something else than both ends of their step were untestable ({count} of them)."
        yield Notice("output_differs", f"{text} `compare_output: false` allows them.")


def _of_small_steps(result: ScenarioResult, experiment: str, threshold: float) -> Iterator[Notice]:
    small = [patch for patch in result.patches if patch.step.low > 0 and patch.step.percent < threshold]
    if small:
        patch = max(small, key=lambda patch: patch.step.percent)
        named = f"patches {patch.since + 1:04} to" if patch.since + 1 < patch.number else "patch"
        text = f"{named} {patch.number:04}: clearly slower, by {patch.step.percent:.2g}%, but under the threshold."
        lower = float(f"{patch.step.percent / 2:.1g}")
        yield Notice("under_threshold", f"{text} `abtest resume {experiment} --threshold {lower:g}` narrows it down.")


def _of_effects(result: ScenarioResult, threshold: float) -> Iterator[Notice]:
    effects = [result.overall, *(p.step for p in result.patches), *(rival.effect for rival in result.rivals)]
    overall, metric = result.overall, result.metric
    if any(effect.mean for effect in effects):
        text = "one arm has more slow runs than the other, so the mean and the typical run differ. Both are shown."
        yield Notice("changed_tail", text)
    if (runs := overall.repetitions) and overall.high < threshold and not well_sampled(overall):
        text = f"with {runs} runs of each build, one slow run in {runs // 3 + 1} could go unseen."
        yield Notice("few_runs", f"{text} Raise --budget to get {WANTED_RUNS} runs.")
    if overall.few_seeds and overall.high < threshold:
        text = f"it reads ABTEST_SEED, and {overall.trials} seeds are too few for a pass; {SEEDS} are wanted."
        yield Notice("few_seeds", f"{text} Raise --budget.")
    if any(too_coarse(effect) and effect.rounding > threshold / 2 for effect in effects):
        text = f"{metric.name} is too coarse: its last digit is worth about {max(e.rounding for e in effects):.2g}%."
        yield Notice("coarse_metric", f"{text} Print more digits, give a run more work, or set `exact: true`.")
    if any(effect.from_zero for effect in effects):
        yield Notice("from_zero", f"{metric.name} was zero on one side, so its percentages are of each value plus one.")
    for remainder in result.remainders:
        if not remainder.balanced:
            text = f"the findings and the remainder of {remainder.patch:04} do not add up to its step."
            yield Notice("unbalanced", f"{text} Some hunks change what others cost; see its suspects.")
    if any(effect.basis == "timeout" for effect in effects):
        yield Notice("timed_out", "runs that timed out count as taking the timeout, so those effects are lower bounds.")
