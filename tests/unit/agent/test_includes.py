"""When ccache's hits have to be given up."""

import stat

import pytest

from abtest.agent.building.includes import IncludeSearch
from abtest.agent.cache.area import Area
from abtest.agent.cache.folders import FileEntry
from abtest.agent.tracing.trace import Process


@pytest.fixture
def opened(tmp_path):
    return lambda: IncludeSearch(Area(str(tmp_path), str(tmp_path)), str(tmp_path))


def begin(search, *paths):
    search.note_sources({path: FileEntry(stat.S_IFREG, "blob", 0) for path in ("main.c", *paths)})
    return search


def compile_with(search, *names):
    """In the tracer, which is a fork. So the agent's own object learns nothing of it."""
    ccache = Process(None, 0, programs=["/bin/ccache"])
    search.note_end(Process(ccache, 0, reads=dict.fromkeys(f"/tree/{name}" for name in names)))
    search.note_end(Process(None, 0, programs=["/bin/make"], reads={"/tree/Makefile": 0}))


def after_a_build(opened):
    search = begin(opened())
    compile_with(opened(), "main.c", "cost.h")
    search.note_build()
    assert not search.note_products({"installed/cost.h"})  # this build had no earlier one to take hits from
    return search.key


NEW_FILES = [("new.c", True), ("new/Makefile", True), ("first/cost.h", False), ("cost.h.gch", False)]


@pytest.mark.parametrize(("path", "is_kept"), NEW_FILES)
def test_only_a_new_source_with_a_name_that_was_sought_costs_the_hits(opened, path, is_kept):
    key = after_a_build(opened)
    assert (begin(opened(), path).key == key) == is_kept


@pytest.mark.parametrize(("path", "is_kept"), NEW_FILES)
def test_and_so_does_such_a_product(opened, path, is_kept):
    key, search = after_a_build(opened), begin(opened())
    assert search.note_products({"installed/cost.h", path}) != is_kept
    assert (search.key == key) == is_kept


def test_a_build_that_is_cut_short_costs_no_hits_and_what_it_sought_is_known(opened):
    key = after_a_build(opened)
    compile_with(begin(opened(), "new.c"), "rare.h")
    assert begin(opened()).key == key
    assert begin(opened(), "first/rare.h").key != key


def test_a_header_that_such_a_build_lacked_is_new_again(opened):
    after_a_build(opened)
    key = begin(opened(), "first/cost.h").key
    compile_with(begin(opened()), "cost.h")
    assert begin(opened(), "first/cost.h").key != key


def test_a_first_build_goes_on_where_it_was_cut_short_but_no_other_does(opened):
    key = begin(opened()).key
    compile_with(opened(), "generated.h")
    again = begin(opened())
    assert again.key == key and begin(opened(), "new.c").key != key
    assert not again.note_products({"generated.h"})
