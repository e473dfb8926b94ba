"""When ccache's direct mode has to start over."""

import pytest

from abtest.agent.building.includes import IncludeSearch


def after_a_build():
    search = IncludeSearch()
    search.note_reads(["main.c", "cost.h"])
    assert not search.note_products({"installed/cost.h"})  # this build had no earlier one to take hits from
    return IncludeSearch(**search.as_json())


@pytest.mark.parametrize(("path", "is_kept"), [("new.c", True), ("first/cost.h", False), ("cost.h.gch", False)])
def test_only_a_new_file_with_a_name_that_was_sought_costs_the_direct_hits(path, is_kept):
    with_a_source, with_a_product = after_a_build(), after_a_build()
    keys = with_a_source.key, with_a_product.key
    with_a_source.note_sources([path], has_new_links=False)
    with_a_product.note_sources([], has_new_links=False)
    assert with_a_product.note_products({"installed/cost.h", path}) != is_kept
    assert (with_a_source.key == keys[0], with_a_product.key == keys[1]) == (is_kept, is_kept)
