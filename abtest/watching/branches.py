"""Follow the main branch: extend its history, and give each commit at which the speed changes a second look."""

from abtest.result import Result
from abtest.watching import queue
from abtest.watching.apart import Problem
from abtest.watching.entries import Branch, Entry, Look
from abtest.watching.looks import Looks
from abtest.watching.remote import Clone

_COMMITS_AT_FIRST = 16


def followed(branch: Branch | None, name: str, clone: Clone, looks: Looks) -> Branch:
    """Up to the tip. A branch that has been rewritten starts over."""
    if branch is None or not clone.is_before(branch.tip, clone.tip):
        branch = Branch(clone.before_the_tip(_COMMITS_AT_FIRST))
    branch.tip = clone.tip
    if branch.start == branch.tip:
        return branch
    found = looks.history(branch.start, branch.tip)
    if isinstance(found, Problem):
        branch.error = found.cause
        if branch.history is None:  # the older commits may not even have the workloads
            branch.start = branch.tip
    else:
        branch.history, branch.error = found.id, None
        branch.steps = _steps(found, name) | branch.steps
    return branch


def _steps(history: Result, ref: str) -> dict[str, Entry]:
    """Of single commits, and of those that are measured together since they do not build."""
    entries = {}
    for verdict in reversed(queue.MOVED):  # a commit that is both is taken for slower
        moved = [(each, step) for each in history.scenarios for step in each.patches if step.step.verdict == verdict]
        for _, step in moved:
            if step.commit and step.since_commit:
                workloads = tuple(
                    (each.label, each.metric.name) for each, other in moved if other.commit == step.commit
                )
                series, first = f"{step.since_commit}..{step.commit}", Look("long", verdict, moved=workloads)
                entries[step.commit] = Entry(ref, step.commit, series, step.commit, step.title, looks=[first])
    return entries
