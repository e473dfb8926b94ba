"""One of 16 hunks makes a server do its housekeeping in batches: the mean stays, and p99 grows. Needs wrk."""

import argparse

from benchmarks.common import commit, scratch, show

_CONFIG = """build: cc -O2 server.c -o server
scenarios:
  pages:
    setup: ./server $ABTEST_PORT &
    run: wrk -t1 -c1 http://127.0.0.1:$ABTEST_PORT/
    metric: [wrk, p99]
"""
_STAGES, _BATCH = 15, 50
# A request takes about a millisecond. With much less, its p99 would be the time that an idle core takes to wake.
_STEPS_OF_A_REQUEST = 600_000


def _server(salt: int, batch: int, work: int) -> dict[str, str]:
    """Another `salt` rewrites each stage at no cost."""
    gap = "\n" * 8
    stages = gap.join(
        f"__attribute__((noinline)) void stage{number}(void) {{ state ^= {100_000 + salt + number}; }}"
        for number in range(_STAGES)
    )
    source = rf"""#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

unsigned long state, pending;
{gap}{stages}{gap}
__attribute__((noinline)) void tidy_up(void)
{{
	if (++pending < {batch})
		return;
	for (; pending; pending--)
		for (int step = 0; step < {work}; step++)
			state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9;
}}
{gap}
int main(int count, char **words)
{{
	const char *page = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
	struct sockaddr_in address = {{AF_INET, htons(atoi(words[1])), {{htonl(INADDR_LOOPBACK)}}}};
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	char request[1024];

	if (bind(listener, (struct sockaddr *) &address, sizeof address) || listen(listener, 8))
		return 1;
	for (int client; (client = accept(listener, 0, 0)) >= 0; close(client))
		while (read(client, request, sizeof request) > 0) {{
			{" ".join(f"stage{number}();" for number in range(_STAGES))}
			for (int step = 0; step < {_STEPS_OF_A_REQUEST}; step++)
				state = (state ^ state >> 31) * 0x94d049bb133111eb;
			tidy_up();
			send(client, page, strlen(page), MSG_NOSIGNAL);
		}}
}}
"""
    return {"server.c": source}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to abtest.")
    parser.add_argument("--work", type=int, default=32_000, help="steps of housekeeping for each request")
    arguments, others = parser.parse_known_args()
    with scratch() as repo:
        commit(repo, "Start", {"abtest.yaml": _CONFIG, **_server(0, 1, arguments.work)})
        commit(repo, "Tidy up in batches", _server(100, _BATCH, arguments.work))
        show(repo, "bisect", "HEAD~..", "--metric", "p99", "--until", "found", *others)
        show(
            repo, "compare", "HEAD~..", "--metric", "wrk", "--no-layouts", "--threshold", "5", "--budget", "1m", *others
        )
