"""A database may do the same work in another way with the series. A scenario's `plan` command shows that."""

from abtest.execution.executor import run
from abtest.execution.jobs import Benchmarks, DiscoveryJob
from abtest.measuring.context import Context
from abtest.model import Build, QueryPlans, Scenario


def differing(context: Context, scenario: Scenario, base: Build, tip: Build) -> QueryPlans | None:
    """A plan can rest on a random sample, so two that differ are asked for again, and must each come back."""
    if not scenario.plan or base.digest == tip.digest:
        return None
    asking = scenario.running(scenario.plan)

    def printed(build: Build) -> str:
        found = run(context.executor, DiscoveryJob(asking, context.cpus_of(scenario), build, None))
        return found.printed.strip() if isinstance(found, Benchmarks) else ""

    before, after = printed(base), printed(tip)
    differ = before and after and before != after and (printed(base), printed(tip)) == (before, after)
    return QueryPlans(before, after) if differ else None
