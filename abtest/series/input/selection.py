"""Which of the diffs in a folder, an archive or a mailbox are the series, whatever the order in which they came."""

from dataclasses import replace

from abtest.errors import AbtestError
from abtest.model import Notice
from abtest.series.input.patch_text import PatchText


def chosen(
    source: str, patches: list[PatchText], version: float | None, notices: list[Notice], left_out: list[str]
) -> list[PatchText]:
    """Adds all other diffs to `left_out`. Cover letters stay in."""
    posted = _without_remarks(source, patches, left_out)
    return _each_once(_one_version(source, posted, version, notices, left_out), left_out)


def doubts(source: str, series: list[PatchText]) -> list[Notice]:
    """Where nothing in the mails says that they belong together."""
    mailed = [patch for patch in series if patch.text and (patch.sent or patch.reply)]
    uncounted = {patch.sent for patch in mailed if not patch.total}
    senders = sorted({patch.sender for patch in mailed if patch.sender})
    if len(senders) > 1:
        what = f"from several senders ({', '.join(senders)})"
    elif len({patch.reply for patch in series if patch.text}) > 1:
        what = "with the diff in a reply"
    elif len(uncounted) > 1:
        what = f"from {len(uncounted)} mails that do not count them as 1/N"
    else:
        return []
    return [
        Notice("joined", f"{source} joins patches {what}. `abtest hunks` shows them; check that they belong together.")
    ]


def _without_remarks(source: str, patches: list[PatchText], left_out: list[str]) -> list[PatchText]:
    """A diff in a reply is a remark, unless there is no other."""
    remarks, posted = [patch for patch in patches if patch.reply], [patch for patch in patches if not patch.reply]
    if any(patch.text for patch in posted):
        left_out += [f"the diff in a reply, {patch.shown}" for patch in remarks]
        return posted
    if len({patch.reply for patch in remarks}) > 1:
        raise AbtestError(
            f"{source} has diffs only in replies, so it is not known which belong together: "
            f"{', '.join(patch.shown for patch in remarks)}.",
            "Save those that you mean, and name them in order.",
        )
    return posted + [replace(patch, number=None, total=None) for patch in remarks]


def _one_version(
    source: str, patches: list[PatchText], wanted: float | None, notices: list[Notice], left_out: list[str]
) -> list[PatchText]:
    versions = sorted({patch.version or 1 for patch in patches if patch.text})
    listed = ", ".join(f"v{version}" for version in versions)
    if wanted is not None and wanted not in versions:
        raise AbtestError(f"{source} has no v{wanted:g}, only {listed}.", "Choose one of those with --series-version.")
    announced = max((patch.version or 1 for patch in patches), default=1)
    if wanted is None and versions and announced > versions[-1]:
        left_out.append(f"v{announced}, of which no diff has come")
        patches = [patch for patch in patches if (patch.version or 1) <= versions[-1]]
    if len(versions) < 2:
        return patches
    version = versions[-1] if wanted is None else wanted
    own = [patch for patch in patches if (patch.version or 1) == version]
    kept = _not_sent_again(own, [patch for patch in patches if (patch.version or 1) < version])
    taken = "".join(f", with {patch.number}/{patch.total} of v{patch.version or 1}" for patch in kept)
    text = f"{source} holds {listed}; using v{version:g}{taken}. --series-version picks another."
    notices.append(Notice("version_chosen", text))
    used = set(own + kept)
    left_out += [f"v{patch.version or 1} of {patch.shown}" for patch in patches if patch.text and patch not in used]
    # The base and the prerequisites may be named only by an earlier cover letter, or by the patch that was replaced.
    covers = [
        replace(patch, text=b"", number=0)
        for patch in patches
        if kept and patch.base and patch not in used and (patch.version or 1) == (kept[0].version or 1)
    ]
    return own + kept + covers


def _not_sent_again(own: list[PatchText], earlier: list[PatchText]) -> list[PatchText]:
    """Authors often send only the patch that has changed. A version with a cover letter is meant to be whole."""
    totals, numbers = {patch.total for patch in own}, {patch.number for patch in own}
    if len(totals) > 1 or None in totals or 0 in numbers:
        return []
    fitting = [patch for patch in earlier if patch.total in totals and patch.number and patch.number not in numbers]
    latest = {patch.number: patch.version or 1 for patch in sorted(fitting, key=lambda patch: patch.version or 1)}
    return [patch for patch in fitting if latest[patch.number] == (patch.version or 1)]


def _each_once(patches: list[PatchText], left_out: list[str]) -> list[PatchText]:
    """A patch may be there as a file and in the mail that it was saved from, or have been sent again."""
    by_date = sorted(patches, key=lambda patch: patch.sent or 0)
    latest = {(patch.number, patch.title, patch.sender): patch for patch in by_date if patch.text}
    kept: dict[tuple[int | None, bytes | str], PatchText] = {}
    for patch in by_date:
        key = patch.number, patch.text.rstrip() or f"{patch.title} {patch.base}"
        last = latest.get((patch.number, patch.title, patch.sender), patch)
        if patch.text and patch.sent and patch.sent != last.sent and patch.text.rstrip() != last.text.rstrip():
            left_out.append(f"{patch.shown}, which was sent again later")
        elif kept.setdefault(key, patch) is not patch and patch.text:
            left_out.append(f"a second copy of {patch.shown}")
    return sorted(kept.values(), key=patches.index)
