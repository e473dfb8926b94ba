"""The gallery's C programs."""

from benchmarks.gallery.case import Case

_TOP = """#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define APART __attribute__((noipa))

APART unsigned long shuffle(unsigned long x, long rounds)
{
	while (rounds--)
		x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
	return x;
}
"""


def _case(cause: str, function: str, functions: str, call: str, times: int, old: str, new: str) -> Case:
    main = f"""
int main(void)
{{
	unsigned long x = shuffle(1, 2000000);

	for (int round = 0; round < {times}; round++)
		x += {call};
	printf("%d\\n", x != 0);
}}
"""
    return Case(cause, function, "main.c", _TOP + functions + main, old, new)


_CHECKSUM = """
APART unsigned checksum(unsigned seed)
{
	for (int i = 0; i < 1000; i++)
		seed = seed * 31 + (seed >> 7);
	return seed;
}

APART unsigned store(unsigned page)
{
	unsigned sum = 0;

	for (int copy = 0; copy < 2; copy++)
		sum += checksum(page + copy);
	return sum;
}
"""
_SCORE = """
int samples[4096];

static inline int weigh(int value) { return value * 3 + 1; }

APART int score(const int *values, int count)
{
	int sum = 0;

#pragma GCC unroll 1
	for (int i = 0; i < count; i++) {
		sum += weigh(values[i]);
		__asm__("" : "+r"(sum));
	}
	return sum;
}
"""
_SUM = """
int samples[4096];

APART int total(const int *values, int count)
{
	int sum = 0;

	for (int i = 0; i < count; i++) {
		sum += values[i];
	}
	return sum;
}
"""
_TABLE = """
enum { SLOTS = 1 << 22 };
unsigned table[SLOTS];
unsigned mask = 1023;

APART unsigned probe(unsigned key)
{
	static int filled;

	if (!filled++)
		memset(table, 1, sizeof table);
	for (int i = 0; i < 20000; i++)
		key = key * 1664525 + 1013904223 + table[key >> 8 & mask];
	return key;
}
"""
_FILTER = """
unsigned limit = 2;
volatile unsigned kept;

APART unsigned filter(unsigned state)
{
	for (int i = 0; i < 20000; i++) {
		state = state * 1664525 + 1013904223;
		if (state >> 24 < limit)
			kept = state;
	}
	return state;
}
"""
_LOG = """
APART unsigned append(unsigned entry)
{
	static int file;
	char line[4096] = {entry};
	int piece = 4096;

	if (!file)
		file = open("/dev/null", O_WRONLY);
	for (int at = 0; at < 4096; at += piece)
		entry += write(file, line + at, piece);
	return entry;
}
"""
_SCRATCH = """
APART unsigned scratch(unsigned seed)
{
	size_t size = 64 << 10;
	volatile char *bytes = malloc(size);

	for (size_t at = 0; at < size; at += size / 512)
		bytes[at] = seed;
	free((char *) bytes);
	return seed;
}
"""
_RETRY = """
APART unsigned acquire(unsigned ticket)
{
	/* The lock is free. */
	return shuffle(ticket, 1000);
}
"""
_BUCKET = """
volatile unsigned long buckets = 1024;

APART unsigned long bucket_of(unsigned long key)
{
	unsigned long count = buckets, mask = count - 1;

	for (int i = 0; i < 10000; i++)
		key = (key + 0x9e3779b97f4a7c15) & mask;
	return key;
}
"""
# Never called, the spares come to put all the hops a page apart, and so into one set of the instruction cache.
_HOPS = """
#define PLACED __attribute__((noipa, aligned(64)))
#define HOP(n) PLACED unsigned hop##n(unsigned x) { return x + n; } \\
	PLACED void spare##n(void) { __asm__(".skip 3930"); }
%s

APART unsigned hops(unsigned x)
{
	for (int i = 0; i < 1000; i++) {
		%s
	}
	return x;
}
""" % (" ".join(f"HOP({n})" for n in range(1, 25)), " ".join(f"x = hop{n}(x);" for n in range(1, 25)))  # noqa: UP031

CASES = {
    "longer unused functions": _case("placement", r"hop\w+", _HOPS, "hops(round)", 100, "3930", "3990"),
    "a longer loop": _case("more_instructions", "checksum", _CHECKSUM, "store(round)", 2000, "i < 1000", "i < 1600"),
    "more copies": _case("more_calls", "checksum", _CHECKSUM, "store(round)", 1000, "copy < 2", "copy < 3"),
    "noinline": _case(
        "not_inlined", "weigh|score", _SCORE, "score(samples, 4096)", 2000, "static inline int", "APART int"
    ),
    "an early exit": _case(
        "not_vectorised",
        "total",
        _SUM,
        "total(samples, 4096)",
        10000,
        "sum += values[i];",
        "if (values[i] < 0)\n\t\t\tbreak;\n\t\tsum += values[i];",
    ),
    "a larger table": _case("cache_misses", "probe", _TABLE, "probe(round)", 20, "mask = 1023", "mask = SLOTS - 1"),
    "a coin toss": _case("branch_misses", "filter", _FILTER, "filter(round)", 150, "limit = 2", "limit = 128"),
    "small writes": _case("system", "append", _LOG, "append(round)", 1000, "piece = 4096", "piece = 32"),
    "fresh pages": _case("system", "scratch", _SCRATCH, "scratch(round)", 30, "64 << 10", "64 << 20"),
    "a back-off": _case("waiting", "acquire", _RETRY, "acquire(round)", 10, "/* The lock is free. */", "usleep(3000);"),
    "a division": _case("unexplained", "bucket_of", _BUCKET, "bucket_of(round)", 300, "& mask", "% count"),
}
