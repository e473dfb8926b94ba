"""Small C programs whose cost is known."""

BUILD = "cc -O2 *.c -o app"


def spinner(rounds: int, extra: str = "") -> dict[str, str]:
    """Its time is proportional to `rounds`, of which a million take about 3 ms."""
    return {
        "main.c": f"""#include <stdio.h>
{extra}
__attribute__((noinline)) unsigned long stir(unsigned long x, long rounds)
{{
	for (long i = 0; i < rounds; i++)
		x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + i, x = (x ^ x >> 31) * 0x94d049bb133111eb;
	return x;
}}

int main(int count, char **words)
{{
	printf("%lu\\n", stir(count, {rounds}));
}}
"""
    }


def stages(salt: int, weights: list[int], rounds: int = 100) -> dict[str, str]:
    """One function for each weight, each a hunk of its own. Another `salt` rewrites them all at no cost."""
    functions = "".join(
        f"""
__attribute__((noinline)) unsigned long stage{number}(unsigned long x)
{{
	for (long i = 0; i < {rounds * weight}; i++) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + {1000 + salt + number};
	return x;
}}
"""
        + "\n" * 4
        for number, weight in enumerate(weights, 1)
    )
    calls = "".join(f"\tx = stage{number}(x);\n" for number in range(1, len(weights) + 1))
    main = f'int main(int count, char **words)\n{{\n\tunsigned long x = count;\n{calls}\tprintf("%lu\\n", x);\n}}\n'
    return {"main.c": f"#include <stdio.h>\n{functions}{main}"}
