"""One trial, as plain data."""

from dataclasses import dataclass

from abtest.model import Arm, Scenario


@dataclass(frozen=True)
class Design:
    scenario: Scenario
    arms: tuple[Arm, ...]
    seed: int
    padded: tuple[str, ...] = ()  # the binaries that a layout relinks
    widest: int = 64
    keep_layouts: bool = False
    together: bool = False  # if the program turns out to be single-threaded
    patient: bool = False  # a timeout is a slow result, not a failure
    pause_idle: bool = False  # stop each arm's processes while another runs
    fresh_builds: bool = False  # build each arm anew, since no two builds of one tree are alike
