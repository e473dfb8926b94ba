"""A trial whose arms are in several images. Each image has an agent, and to the trial they are all one session."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from abtest.agent import protocol
from abtest.errors import AbtestError
from abtest.runners.session import Session


class AcrossImages(Session):
    """The agents share their cache, so any of them can answer questions about builds."""

    def __init__(self, usual: Session) -> None:
        self._usual = usual
        self.by_build: dict[str, Session] = {}  # by key, for those of other images
        self._arms: dict[Session, list[int]] = {}  # of the trial that was opened last

    def call(self, request: Any, log: Path | None = None) -> Any:
        if isinstance(request, protocol.OpenTrial):
            return self._open(request)
        if len(self._arms) < 2:
            return next(iter(self._arms), self._usual).call(request, log)
        in_parts: dict[type, Callable[[Any], Any]] = {
            protocol.WarmUp: self._warm_up,
            protocol.RunRounds: self._rounds,
            protocol.CloseTrial: self._close,
        }
        return in_parts[type(request)](request)

    def _open(self, request: protocol.OpenTrial) -> None:
        sessions = [self.by_build.get(arm["build"], self._usual) for arm in request.arms]
        self._arms = {}
        for session in dict.fromkeys(sessions):
            self._arms[session] = own = [arm for arm, each in enumerate(sessions) if each is session]
            self._ask(session, replace(request, arms=[request.arms[arm] for arm in own]))

    def _ask(self, session: Session, request: Any) -> Any:
        try:
            return session.call(request)
        except protocol.CommandFailed as failed:
            self._renumber(session, failed.result)
            raise

    def _renumber(self, session: Session, run: protocol.CommandResult) -> None:
        run["arm"] = self._arms[session][run["arm"]]

    def _place(self, arm: int) -> tuple[Session, int]:
        return next((session, own.index(arm)) for session, own in self._arms.items() if arm in own)

    def _warm_up(self, request: protocol.WarmUp) -> protocol.WarmedUp:
        session, place = self._place(request.arm)
        warmed: protocol.WarmedUp = self._ask(session, protocol.WarmUp(place))
        self._renumber(session, warmed["run"])
        return warmed

    def _rounds(self, request: protocol.RunRounds) -> protocol.RoundsDone:
        if request.pause:
            raise AbtestError(
                "An arm keeps working between its runs, and one in another image cannot be stopped meanwhile.",
                "Turn its background work off.",
            )
        whole = protocol.RoundsDone(rounds=[], seconds=0, others=0, cpu=0)
        for arms in request.order:
            whole["rounds"].append([self._one_run(arm, request, whole) for arm in arms])
            if any(run["timed_out"] for run in whole["rounds"][-1]):
                break
        return whole

    def _one_run(self, arm: int, request: protocol.RunRounds, whole: protocol.RoundsDone) -> protocol.CommandResult:
        session, place = self._place(arm)
        lines = request.lines and [request.lines[each] for each in self._arms[session]]
        done: protocol.RoundsDone = self._ask(session, replace(request, order=[[place]], lines=lines))
        whole["seconds"] += done["seconds"]
        whole["others"] += done["others"]
        whole["cpu"] += done["cpu"]
        ((run,),) = done["rounds"]
        self._renumber(session, run)
        return run

    def _close(self, request: protocol.CloseTrial) -> protocol.TrialClosed:
        closed: dict[Session, protocol.TrialClosed] = {}
        places = [self._place(arm) for arm in sorted(arm for own in self._arms.values() for arm in own)]
        with ExitStack() as stack:  # each is closed, even if the teardown of another fails
            stack.callback(self._arms.clear)
            for session in self._arms:
                stack.callback(lambda each: closed.update({each: self._ask(each, request)}), session)
        return protocol.TrialClosed(
            affinity=sorted({core for each in closed.values() for core in each["affinity"]}),
            idle_cpu=[closed[session]["idle_cpu"][place] for session, place in places],
            memory=[closed[session]["memory"][place] for session, place in places],
            template_redrawn=any(each["template_redrawn"] for each in closed.values()),
            opened_watched=False,
        )
