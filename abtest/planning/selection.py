"""--only and --without: the hunks that the user has named."""

import re
from dataclasses import dataclass

from abtest import hunk_ids
from abtest.errors import AbtestError
from abtest.hunk_ids import HunkId
from abtest.planning.request import Request, several
from abtest.planning.splitter import Splitter
from abtest.planning.variants import Variants
from abtest.series.git.private import Private

_ID = re.compile(r"(\d{1,9})(?:\.(\d{1,9}))?#(\d{1,9})")
_LISTED = "`abtest hunks` lists the ids."


@dataclass(frozen=True)
class Selection:
    hunks: tuple[HunkId, ...]
    are_kept: bool  # else they are left out

    @property
    def label(self) -> str:
        return f"{'with only' if self.are_kept else 'without'} {', '.join(self.hunks)}"


def of(request: Request, repo: Private, variants: Variants) -> Selection | None:
    only, without = several(request.only), several(request.without)
    if not (only or without):
        return None
    option = "--only" if only else "--without"
    if only and without:
        raise AbtestError("--only and --without both say which hunks to keep.", "Give one of them.")
    if request.alone:
        raise AbtestError(f"--alone measures whole patches, and {option} takes them apart.", "Drop one of them.")
    if variants.is_history:
        raise AbtestError(f"The range is too long for {option}.", "Give the commit that has the hunk as the series.")
    known = Splitter(repo, variants)((0, len(variants.patches))).hunks
    words = " ".join(only or without).replace(",", " ").split() or [""]
    named = tuple(dict.fromkeys(_parsed(option, word) for word in words))
    for hunk in named:
        if hunk not in known:
            own = [each for each in known if hunk_ids.patch_of(each) == hunk_ids.patch_of(hunk)] or list(known)
            extent = f" Its hunks go from {own[0]} to {own[-1]}." if own else ""
            raise AbtestError(f"{option} {hunk}: the series has no such hunk.{extent}", _LISTED)
    return Selection(named, are_kept=bool(only))


def _parsed(option: str, word: str) -> HunkId:
    found = _ID.fullmatch(word)
    if found is None:
        raise AbtestError(f"{option} {word!r} is not the id of a hunk.", f"Write them as 0001#3,0002#1. {_LISTED}")
    return hunk_ids.of_hunk(int(found[1]), int(found[3]), int(found[2] or 0))
