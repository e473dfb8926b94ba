"""Which lines of a guilty hunk are pointed at."""

from abtest.model import Hunk
from abtest.series.hunks import marks

LINES = ["@@", "-    old(i);", "     done();", "+", "+    for (i = 0; i < n; i++)", "+        work(i);", "+    end();"]
HUNK = Hunk("0001#1", "a.c", None, 1, "\n".join(LINES))


def test_a_part_is_its_added_lines_with_the_loop_around_them():
    assert marks.of(HUNK, [1, 3, 5], narrowed=True) == (4, 5)


def test_a_whole_hunk_is_all_its_lines_with_text():
    assert marks.of(HUNK, [1, 3, 4, 5, 6], narrowed=False) == (1, 4, 5, 6)
    assert marks.of(HUNK, [1], narrowed=True) == (1,)
