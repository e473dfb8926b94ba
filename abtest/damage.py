"""Say that a stored file is damaged. All else goes on, so this is no error."""

import logging
from functools import cache


@cache  # once is enough
def report(text: str) -> None:
    logging.getLogger("abtest").warning("abtest: %s", text)
