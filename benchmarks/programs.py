"""Small C programs whose cost is known."""

BUILD = "cc -O2 *.c -o app"
_LARGE = 100_000  # some processors add a small constant in no time


def stages(salt: int, weights: list[int], rounds: int = 100) -> dict[str, str]:
    """One function for each weight, each a hunk of its own. Another `salt` rewrites them all at no cost."""
    functions = "".join(
        f"""
__attribute__((noinline)) unsigned long stage{number}(unsigned long x)
{{
	for (long i = 0; i < {rounds * weight}; i++) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + {_LARGE + salt + number};
	return x;
}}
"""
        + "\n" * 4
        for number, weight in enumerate(weights, 1)
    )
    calls = "".join(f"\tx = stage{number}(x);\n" for number in range(1, len(weights) + 1))
    main = f'int main(int count, char **words)\n{{\n\tunsigned long x = count;\n{calls}\tprintf("%lu\\n", x);\n}}\n'
    return {"main.c": f"#include <stdio.h>\n{functions}{main}"}


def sorter(rounds: int, extra: str = "") -> dict[str, str]:
    """Sorts records with qsort. Its time is proportional to `rounds`, of which 100 take about 25 ms."""
    return {
        "main.c": f"""#include <stdio.h>
#include <stdlib.h>
#include <string.h>
{extra}
struct record {{ unsigned key; char name[12]; }};

static int by_key_then_name(const void *first, const void *second)
{{
	const struct record *a = first, *b = second;

	return a->key != b->key ? (a->key < b->key ? -1 : 1) : strcmp(a->name, b->name);
}}

unsigned long fill(struct record *records, int count, unsigned long state)
{{
	for (int i = 0; i < count; i++) {{
		state = state * 6364136223846793005 + 1442695040888963407;
		records[i].key = state >> 54;
		for (int letter = 0; letter < 11; letter++)
			records[i].name[letter] = 'a' + (state >> 4 * letter & 15);
		records[i].name[11] = 0;
	}}
	return state;
}}

int main(void)
{{
	enum {{ COUNT = 2000 }};
	struct record *records = malloc(COUNT * sizeof *records);
	unsigned long state = 1, sum = 0;

	for (int round = 0; round < {rounds}; round++) {{
		state = fill(records, COUNT, state);
		qsort(records, COUNT, sizeof *records, by_key_then_name);
		sum += records[round % COUNT].key;
	}}
	printf("%lu\\n", sum);
}}
"""
    }


def interpreter(rounds: int, extra: str = "") -> dict[str, str]:
    """A stack machine that counts Collatz steps with recursive calls. 100 `rounds` take about 25 ms."""
    return {
        "value.h": """enum kind { NUMBER, TRUTH };
struct value { enum kind kind; long number; };
struct value add(struct value, struct value), multiply(struct value, struct value), halve(struct value);
struct value is_odd(struct value), is_less(struct value, struct value);
""",
        "arithmetic.c": f"""#include <stdlib.h>
#include "value.h"
{extra}
static long number(struct value v) {{ if (v.kind != NUMBER) abort(); return v.number; }}
struct value add(struct value a, struct value b) {{ return (struct value) {{NUMBER, number(a) + number(b)}}; }}
struct value multiply(struct value a, struct value b) {{ return (struct value) {{NUMBER, number(a) * number(b)}}; }}
struct value halve(struct value a) {{ return (struct value) {{NUMBER, number(a) / 2}}; }}
struct value is_odd(struct value a) {{ return (struct value) {{TRUTH, number(a) & 1}}; }}
struct value is_less(struct value a, struct value b) {{ return (struct value) {{TRUTH, number(a) < number(b)}}; }}
""",
        "main.c": f"""#include <stdio.h>
#include "value.h"

enum {{ PUSH, ARGUMENT, ADD, MULTIPLY, HALVE, ODD, LESS, UNLESS, JUMP, CALL, RETURN }};

/* steps(n) is 0 if n < 2, else 1 + steps(3n + 1 or n / 2). */
static int code[] = {{
	ARGUMENT, PUSH, 2, LESS, UNLESS, 9, PUSH, 0, RETURN,
	ARGUMENT, ODD, UNLESS, 22, ARGUMENT, PUSH, 3, MULTIPLY, PUSH, 1, ADD, JUMP, 24,
	ARGUMENT, HALVE, CALL, PUSH, 1, ADD, RETURN,
}};

struct value run(const int *code, struct value argument)
{{
	struct value stack[8], *top = stack;

	for (int at = 0;;)
		switch (code[at++]) {{
		case PUSH: *top++ = (struct value) {{NUMBER, code[at++]}}; break;
		case ARGUMENT: *top++ = argument; break;
		case ADD: top--, top[-1] = add(top[-1], *top); break;
		case MULTIPLY: top--, top[-1] = multiply(top[-1], *top); break;
		case HALVE: top[-1] = halve(top[-1]); break;
		case ODD: top[-1] = is_odd(top[-1]); break;
		case LESS: top--, top[-1] = is_less(top[-1], *top); break;
		case UNLESS: at = (--top)->number ? at + 1 : code[at]; break;
		case JUMP: at = code[at]; break;
		case CALL: top[-1] = run(code, top[-1]); break;
		case RETURN: return top[-1];
		}}
}}

int main(void)
{{
	long steps = 0;

	for (int round = 0; round < {rounds}; round++)
		for (long n = 1000 + round % 50 * 40, last = n + 40; n < last; n++)
			steps += run(code, (struct value) {{NUMBER, n}}).number;
	printf("%ld\\n", steps);
}}
""",
    }


ORDINARY = {"interpreter": interpreter, "qsort": sorter}
HARMLESS = "int spare(int x) { return 3 * x; }"
