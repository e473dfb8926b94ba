"""The conditions that an experiment runs under, and how two sets of them differ."""

from typing import Any

from abtest.errors import AbtestError
from abtest.execution.jobs import Site
from abtest.planning.plan import Plan
from abtest.result import Conditions, Difference


def of(plan: Plan, site: Site) -> Conditions:
    variants = plan.variants
    return Conditions(
        "" if any(scenario.folder for scenario in plan.scenarios) else variants.base,
        variants.name,
        list(variants.on),
        site.runner,
        site.image,
        site.image_id,
        site.engine,
        site.tools,
        site.packages,
        site.host,
        plan.threshold,
        plan.seed,
        plan.repeat,
        None if plan.tools is None else list(plan.tools),
    )


def require_tools(plan: Plan, site: Site) -> None:
    counts = any(m.name == "instructions" and not m.printed for s in plan.scenarios for m in s.metrics)
    for tool, needed in (("perf", plan.profile), ("valgrind", counts)):
        if needed and tool not in site.present:
            where = f"in the image {site.image}" if site.image else "on this host"
            raise AbtestError(f"This needs {tool}, which is not {where}.", "Install it, or use a bundled --image.")


def refuse_changes(before: dict[str, Any], now: dict[str, Any]) -> None:
    """Samples from two machines or toolchains do not belong in one interval."""
    changed = [f"{item.name} was {item.original}, is {item.here}" for item in differences(before, now)]
    if changed:
        raise AbtestError(f"The conditions have changed: {'; '.join(changed[:5])}.", "Start the experiment anew.")


def differences(before: dict[str, Any], now: dict[str, Any]) -> list[Difference]:
    """Between two experiments' conditions, but for the load of the moment."""
    was, is_ = (
        {"runner": c["runner"], "image id": c["image_id"], **c["host"], **c["tools"], "load": 0}
        | {f"package {name}": version for name, version in c["packages"].items()}
        for c in (before, now)
    )
    keys = [key for key in {**was, **is_} if was.get(key) != is_.get(key)]
    # A tool may have come or gone. Packages and the host are only partly described, so only what both have counts.
    keys = [key for key in keys if (key in was and key in is_) or key in {*before["tools"], *now["tools"]}]
    return [Difference(key, str(was.get(key) or "none"), str(is_.get(key) or "none")) for key in keys]
