"""The last step of action.yml: keep this job's one comment on the pull request up to date."""

import json
import os
import urllib.error
import urllib.request
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

_PAGE = 100


def _call(method: str, path: str, body: Any = None) -> Any:
    request = urllib.request.Request(
        f"{os.environ['GITHUB_API_URL']}/{path}",
        data=body and json.dumps(body).encode(),
        headers={"Authorization": f"Bearer {os.environ['TOKEN']}", "Content-Type": "application/json"},
        method=method,
    )
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


def _is_ours(author: dict[str, str]) -> bool:
    """Anyone can write the mark."""
    return author["type"] == "Bot" or author["login"] == _own_login()


@cache
def _own_login() -> str | None:
    try:
        return str(_call("GET", "user")["login"])
    except urllib.error.HTTPError:  # a job's own token is a bot's, and may not ask whose it is
        return None


def _earlier(comments: str, mark: str) -> int | None:
    for page in count(1):
        found = _call("GET", f"{comments}?per_page={_PAGE}&page={page}")
        for comment in found:
            if comment["body"].startswith(mark) and _is_ours(comment["user"]):
                return int(comment["id"])
        if len(found) < _PAGE:
            break
    return None


def main() -> None:
    issues, mark = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues", f"<!-- {os.environ['KEY']} -->\n"
    comments, report = f"{issues}/{os.environ['PULL_REQUEST']}/comments", Path(os.environ["REPORTS"], "report.md")
    unjudged = "abtest could not judge this change. The job's log says why."
    body = {"body": mark + (report.read_text(encoding="utf-8") if report.is_file() else unjudged)}
    try:
        earlier = _earlier(comments, mark)
        _call(*(("PATCH", f"{issues}/comments/{earlier}") if earlier else ("POST", comments)), body)
    except OSError as error:
        print(f"::warning::No comment was written: {error}. It needs `pull-requests: write`, which forks do not get.")


if __name__ == "__main__":
    main()
