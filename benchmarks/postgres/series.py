"""The series for the three cases, written as edits so that none of PostgreSQL's source is kept here."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import commit, git


@dataclass(frozen=True)
class Edit:
    """The first match of `pattern` becomes `text`. With no pattern, `text` is a new file."""

    path: str
    pattern: str | None
    text: str


def _opening(path: str, function: str, statement: str) -> Edit:
    """Put a statement after a function's declarations."""
    return Edit(path, rf"(?ms)^{function}\(.*?\n\n", rf"\g<0>\t{statement}\n\n")


_INSERT = "src/backend/access/transam/xloginsert.c"
_XLOG = "src/backend/access/transam/xlog.c"
_HEAP = "src/backend/access/heap/heapam.c"
_NODES = "src/include/nodes/nodes.h"
_MCXT = "src/backend/utils/mmgr/mcxt.c"
_ASET = "src/backend/utils/mmgr/aset.c"

_SPARE = Edit(
    _HEAP,
    r"(?m)^/\*\n \*\theap_insert\b",
    'void heap_spare(void);\n\nvoid\nheap_spare(void)\n{\n\telog(LOG, "spare");\n}\n\n\\g<0>',
)
_TIDY = [
    Edit(
        _INSERT,
        r"static MemoryContext xloginsert_cxt;\n",
        "\\g<0>\nstatic inline bool\nrdatas_full(void)\n{\n\treturn max_rdatas <= num_rdatas;\n}\n",
    ),
    Edit(_INSERT, r"\(num_rdatas >= max_rdatas\)", "(rdatas_full())"),
    Edit(_INSERT, r"\(num_rdatas >= max_rdatas\)", "(rdatas_full())"),
    Edit(_INSERT, r"\(!XLogInsertAllowed\(\)\)", "(unlikely(!XLogInsertAllowed()))"),
    Edit(_INSERT, r"nbuffers = max_block_id \+ 1;", "nbuffers = 1 + max_block_id;"),
    Edit(_INSERT, r"was not called\"", 'was not called first"'),
    Edit(_INSERT, r"\(mainrdata_len > 255\)", "(mainrdata_len > PG_UINT8_MAX)"),
    Edit(_INSERT, r"\(!regbuf->in_use\)\n\t\telog", "(unlikely(!regbuf->in_use))\n\t\telog"),
    # The costly one. The checksum comes out the same.
    Edit(
        _INSERT,
        r"\tCOMP_CRC32C\(rdata_crc, hdr_scratch .*",
        "\tfor (uint32 at = SizeOfXLogRecord; at < hdr_rdt.len; at++)\n"
        "\t\tCOMP_CRC32C(rdata_crc, hdr_scratch + at, 1);",
    ),
    _opening(_INSERT, "XLogCheckBufferNeedsBackup", "Assert(BufferIsValid(buffer));"),
    Edit(_XLOG, r"\(!XLogInsertAllowed\(\)\)", "(unlikely(!XLogInsertAllowed()))"),
    _opening(_XLOG, "XLogSetAsyncXactLSN", "/* The WAL writer picks this up. */"),
    _SPARE,
    _opening(_HEAP, "heap_insert", "Assert(relation != NULL);"),
]
_FOLD = [
    Edit(
        _INSERT,
        r"\tfor \(uint32 at = .*\n.*\n",
        "\tscratch = hdr_scratch + SizeOfXLogRecord;\n"
        "\tCOMP_CRC32C(rdata_crc, scratch, hdr_rdt.len - SizeOfXLogRecord);\n",
    ),
    Edit(_XLOG, r"picks this up", "picks this up later"),
]

# Planning takes 2.1% longer, which is about 2% of a transaction on any machine.
_PLANNER_TWO_PERCENT = Edit(
    "src/backend/optimizer/plan/planner.c",
    r"\t\t(result = standard_planner\(.*\);)\n",
    """\t{
\t\tinstr_time\tstart, end, now;

\t\tINSTR_TIME_SET_CURRENT(start);
\t\t\\1
\t\tINSTR_TIME_SET_CURRENT(end);
\t\tdo
\t\t\tINSTR_TIME_SET_CURRENT(now);
\t\twhile (INSTR_TIME_GET_DOUBLE(now) < 1.021 * INSTR_TIME_GET_DOUBLE(end) - 0.021 * INSTR_TIME_GET_DOUBLE(start));
\t}
""",
)

# The costly hunk again, for only the header's first bytes. And 99 hints, most in files that wal_insert runs.
_FEW_BYTES = Edit(
    _INSERT,
    r"\tCOMP_CRC32C\(rdata_crc, hdr_scratch .*",
    "\tscratch = hdr_scratch + SizeOfXLogRecord;\n"
    "\tfor (int bytes = 0; bytes < 3 && scratch < hdr_scratch + hdr_rdt.len; bytes++, scratch++)\n"
    "\t\tCOMP_CRC32C(rdata_crc, scratch, 1);\n"
    "\tCOMP_CRC32C(rdata_crc, scratch, hdr_scratch + hdr_rdt.len - scratch);",
)
_HINTED = {
    _INSERT: 10,
    _XLOG: 25,
    _HEAP: 15,
    "src/backend/storage/buffer/bufmgr.c": 10,
    "src/backend/storage/page/bufpage.c": 5,
    "src/backend/executor/execMain.c": 5,
    "src/backend/executor/nodeModifyTable.c": 15,
    "src/backend/access/transam/xact.c": 14,
}
# The lines before it keep each hint in a hunk of its own.
_UNHINTED = r"(?m)^((?:(?!.*unlikely).*\n){8}\t+)if \((?!unlikely)(.*)\)(\n\t+e(?:log|report)\((?:ERROR|FATAL|PANIC))"
_HUNDRED = [
    _FEW_BYTES,
    *(Edit(path, _UNHINTED, r"\1if (unlikely(\2))\3") for path, count in _HINTED.items() for _ in range(count)),
]

# Every query is planned twice. And 19 of those hints.
_PLANNED_TWICE = Edit(
    "src/backend/optimizer/plan/planner.c",
    r"(?s)\t\tresult = standard_planner\(parse,(.*?\);)\n",
    "\t{\n\t\tstandard_planner(copyObject(parse),\\1\n\\g<0>\t}\n",
)
_TWENTY = [_PLANNED_TWICE, *_HUNDRED[1:80:4][:19]]

# A commit holds ProcArrayLock for longer. And three of those hints.
_LONGER_HOLD = [
    _opening("src/backend/storage/ipc/procarray.c", "ProcArrayEndTransactionInternal", "pg_usleep(100);"),
    *_HUNDRED[1:4],
]

# Up to 15, newNode() is a macro that zeroes inline. From 17 it is a function that calls palloc0().
_OUT_OF_LINE_15 = [Edit(_NODES, r"palloc0fast\(size\);", "palloc0(size);")]
_LESS_WORK_15 = [Edit(_NODES, r"palloc0fast\(size\);", "MemoryContextAllocZeroAligned(CurrentMemoryContext, size);")]
_OUT_OF_LINE = [Edit(_NODES, r"palloc0\(size\);", "MemoryContextAllocZero(CurrentMemoryContext, size);")]
_LESS_WORK = [Edit(_NODES, r"palloc0\(size\);", "memset(palloc(size), 0, size);")]

_EXTENSION = [
    Edit(
        "contrib/alloc_bench/Makefile",
        None,
        "MODULES = alloc_bench\nEXTENSION = alloc_bench\nDATA = alloc_bench--1.0.sql\n"
        "subdir = contrib/alloc_bench\ntop_builddir = ../..\n"
        "include $(top_builddir)/src/Makefile.global\ninclude $(top_srcdir)/contrib/contrib-global.mk\n",
    ),
    Edit("contrib/alloc_bench/alloc_bench.control", None, "default_version = '1.0'\n"),
    Edit(
        "contrib/alloc_bench/alloc_bench--1.0.sql",
        None,
        "CREATE FUNCTION alloc_bench(loads int) RETURNS float8 AS '$libdir/alloc_bench' LANGUAGE C STRICT;\n",
    ),
    Edit(
        "contrib/alloc_bench/alloc_bench.c",
        None,
        """\
#include "postgres.h"
#include "fmgr.h"
#include "portability/instr_time.h"
#include "utils/memutils.h"

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(alloc_bench);

/* The mean milliseconds of a load: many small chunks, each given back at once or kept for a while. */
Datum
alloc_bench(PG_FUNCTION_ARGS)
{
	int			loads = PG_GETARG_INT32(0);
	void	   *kept[64] = {0};
	instr_time	start, end;

	INSTR_TIME_SET_CURRENT(start);
	for (int load = 0; load < loads; load++)
		for (int i = 0; i < 50000; i++)
		{
			if (kept[i % 64])
				pfree(kept[i % 64]);
			kept[i % 64] = palloc(8 + i % 61 * 4);
		}
	INSTR_TIME_SET_CURRENT(end);
	INSTR_TIME_SUBTRACT(end, start);
	PG_RETURN_FLOAT8(INSTR_TIME_GET_MILLISEC(end) / loads);
}
""",
    ),
]
_SLOW_PATH = [
    Edit(_MCXT, rf"(?m)^(void(?: \*)?)\n{name}(\(.*\))", rf"\1 {name}_slow\2;\n\n\1\n{name}_slow\2")
    for name in ("palloc", "pfree")
]
_FAST_PATH_15 = [
    *_SLOW_PATH,
    Edit(
        _ASET,
        r"\Z",
        """
extern void *palloc_slow(Size size);
extern void pfree_slow(void *pointer);

/* Reusing a small chunk needs no stack frame and no indirect call. */
void *
palloc(Size size)
{
	AllocSet	owner = (AllocSet) CurrentMemoryContext;

	if (likely(IsA(owner, AllocSetContext) && size <= owner->allocChunkLimit))
	{
		AllocChunk *head = &owner->freelist[AllocSetFreeIndex(size)];
		AllocChunk	reused = *head;

		if (likely(reused != NULL))
		{
			*head = (AllocChunk) reused->aset;
			reused->aset = owner;
			owner->header.isReset = false;
			return AllocChunkGetPointer(reused);
		}
	}
	return palloc_slow(size);
}

void
pfree(void *pointer)
{
	AllocChunk	given = AllocPointerGetChunk(pointer);
	AllocSet	owner = given->aset;

	if (likely(IsA(owner, AllocSetContext) && given->size <= owner->allocChunkLimit))
	{
		AllocChunk *head = &owner->freelist[AllocSetFreeIndex(given->size)];

		given->aset = *head;
		*head = given;
	}
	else
		pfree_slow(pointer);
}
""",
    ),
]
_FAST_PATH = [
    *_SLOW_PATH,
    Edit(
        _ASET,
        r"\Z",
        """
extern void *palloc_slow(Size size);
extern void pfree_slow(void *pointer);

/* Reusing a small chunk needs no indirect call. */
void *
palloc(Size size)
{
	AllocSet	owner = (AllocSet) CurrentMemoryContext;

	if (likely(IsA(owner, AllocSetContext) && size <= owner->allocChunkLimit))
	{
		MemoryChunk **head = &owner->freelist[AllocSetFreeIndex(size)];
		MemoryChunk *reused = *head;

		if (likely(reused != NULL))
		{
			*head = GetFreeListLink(reused)->next;
			owner->header.isReset = false;
			return MemoryChunkGetPointer(reused);
		}
	}
	return palloc_slow(size);
}

void
pfree(void *pointer)
{
	MemoryChunk *given = PointerGetMemoryChunk(pointer);

	if (likely((given->hdrmask & MEMORY_CONTEXT_METHODID_MASK) == MCTX_ASET_ID && !MemoryChunkIsExternal(given)))
	{
		AllocSet	owner = ((AllocBlock) MemoryChunkGetBlock(given))->aset;
		MemoryChunk **head = &owner->freelist[MemoryChunkGetValue(given)];

		GetFreeListLink(given)->next = *head;
		*head = given;
	}
	else
		pfree_slow(pointer);
}
""",
    ),
]
_MESSAGE = [Edit(_ASET, r"could not find block containing chunk", "found no block that holds the chunk")]

Series = dict[str, list[Edit]]  # by each patch's title


def for_version(version: int) -> dict[str, Series]:
    """By the name of each series' folder."""
    old = version <= 15
    return {
        "nothing": {"Add a note": [Edit("COPYRIGHT", r"\Z", "No build reads this.\n")]},
        "harmless": {"Add a function that is never called": [_SPARE]},
        "series": {"Tidy up WAL insertion": _TIDY, "Checksum the record header at once": _FOLD},
        "two-percent": {"Plan for longer": [_PLANNER_TWO_PERCENT]},
        "hundred": {"Mark errors as unlikely": _HUNDRED},
        "twenty": {"Plan twice, and mark errors as unlikely": _TWENTY},
        "lock": {"Hold a lock for longer, and mark errors as unlikely": _LONGER_HOLD},
        "out-of-line": {"Zero new nodes out of line": _OUT_OF_LINE_15 if old else _OUT_OF_LINE},
        "less-work": {"Zero new nodes with less work": _LESS_WORK_15 if old else _LESS_WORK},
        "extension": {"Add the alloc_bench extension": _EXTENSION},
        "allocator": {
            "Give palloc and pfree a fast path": _FAST_PATH_15 if old else _FAST_PATH,
            "Reword an allocator error": _MESSAGE,
        },
    }


def write(repo: Path, name: str, series: Series) -> None:
    """Leaves the series in the folder `name`, and the checkout where it was."""
    base = git(repo, "rev-parse", "HEAD").strip()
    (repo / ".git/info").mkdir(exist_ok=True)
    (repo / ".git/info/exclude").write_text("/*/*.patch\n/*.yaml\n/*.psql\n/*.sql\n")
    try:
        for title, edits in series.items():
            for edit in edits:
                path, text = repo / edit.path, edit.text
                if edit.pattern:
                    text, count = re.subn(edit.pattern, edit.text, path.read_text(), count=1)
                    if not count:
                        raise SystemExit(f"{edit.path} has no {edit.pattern!r}; the series do not fit this version.")
                path.parent.mkdir(exist_ok=True)
                path.write_text(text)
            commit(repo, title)
        shutil.rmtree(repo / name, ignore_errors=True)
        git(repo, "format-patch", "--quiet", "--output-directory", name, base)
    finally:
        git(repo, "reset", "--quiet", "--hard", base)
