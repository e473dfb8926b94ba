// The turn driver for Google Benchmark. The linker leads a program's call of RunSpecifiedBenchmarks() here, and it does
// nothing unless abtest asks for turns. agent/running/harness_turns.py describes its protocol and its stopwatch.
//
// A turn is a run of one benchmark with `--benchmark_min_time=<iterations>x`, which the library has from 1.8 on. Its
// header is not known when a program is linked, so its functions are declared here by their symbols.

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct reporter {
	int (**methods)(void);
	void *fields[16];
};

size_t as_usual(void) __asm__("__real__ZN9benchmark22RunSpecifiedBenchmarksEv");
size_t abtest_take_turns(void) __asm__("__wrap__ZN9benchmark22RunSpecifiedBenchmarksEv");
size_t run_with(struct reporter *) __asm__("_ZN9benchmark22RunSpecifiedBenchmarksEPNS_17BenchmarkReporterE");
void construct(struct reporter *) __asm__("_ZN9benchmark17BenchmarkReporterC2Ev");
void initialize(int *, char **, void (*)(void)) __asm__("_ZN9benchmark10InitializeEPiPPcPFvvE");

// A benchmark with one of these in its name has a length, a clock or threads of its own.
static const char *const OWN_WAYS[] = {"/iterations:", "/min_time:", "/repeats:", "/manual_time", "/threads:"};

// False if the library does not know this option, or this value.
static int set_option(const char *name, const char *value)
{
	char option[strlen(name) + strlen(value) + 16], *arguments[] = {"benchmark", option, NULL};
	int count = 2;

	sprintf(option, "--benchmark_%s=%s", name, value);
	initialize(&count, arguments, NULL);
	return count == 1;
}

static void keep_only(const char *benchmark)
{
	char pattern[3 * strlen(benchmark) + 3], *end = pattern;

	for (*end++ = '^'; *benchmark; benchmark++)
		end += sprintf(end, strchr("^\\", *benchmark) ? "\\%c" : strchr(".[(){}*+?|$", *benchmark) ? "[%c]" : "%c", *benchmark);
	strcpy(end, "$");
	set_option("filter", pattern);
}

static int agree(void)
{
	return 1;
}

// The library frees its own reporter for the console after the first run, so each gets one whose methods do nothing.
static void run_silently(void)
{
	static int (*methods[])(void) = {[0 ... 15] = agree};
	struct reporter reporter;

	construct(&reporter);
	reporter.methods = methods;
	run_with(&reporter);
}

// The JSON of the last run. The caller frees it.
static char *report_in(int file)
{
	size_t size = lseek(file, 0, SEEK_END);
	char *text = calloc(size + 1, 1);

	pread(file, text, size, 0);
	return text;
}

static double number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? atof(found + strlen(key)) : 0;
}

static double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

struct clocks {
	double wall, thread, process, queued, slices;
};

static struct clocks read_clocks(void)
{
	struct clocks now = {seconds_on(CLOCK_MONOTONIC)};
	FILE *file = fopen("/proc/thread-self/schedstat", "re");

	if (file) {
		fscanf(file, "%*f %lf %lf", &now.queued, &now.slices);
		fclose(file);
	}
	now.queued /= 1e9;
	now.thread = seconds_on(CLOCK_THREAD_CPUTIME_ID);
	now.process = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
	return now;
}

static double least(double one, double other)
{
	return one < other ? one : other;
}

// The library reads its clocks itself. But what it has timed took no longer than its CPU time and all the call's sleep.
static void take_turn(const char *benchmark, const char *length, int results, int answers)
{
	set_option("min_time", length);
	struct clocks first = read_clocks();
	run_silently();
	struct clocks last = read_clocks();
	double wall = last.wall - first.wall, thread = last.thread - first.thread, process = last.process - first.process;
	double lacking = wall - least(wall, process);
	double call = wall - (last.slices == first.slices ? lacking : least(lacking, last.queued - first.queued));

	char *report = report_in(results), *unit = strstr(report, "\"time_unit\": \"");
	double iterations = number_after(report, "\"iterations\": "); // more than were asked for, if they come in batches
	if (!unit || !iterations || strstr(report, "\"error_occurred\""))
		exit(1);
	unit += strlen("\"time_unit\": \"");
	double nanoseconds = *unit == 'n' ? 1 : *unit == 'u' ? 1e3 : *unit == 'm' ? 1e6 : 1e9;
	double to_seconds = nanoseconds * iterations / 1e9;
	double real = number_after(report, "\"real_time\": ") * to_seconds;
	double timed = least(real, number_after(report, "\"cpu_time\": ") * to_seconds + call - least(call, thread));
	double of_rates = strstr(benchmark, "/real_time") ? real / timed : 1; // others go by CPU time

	dprintf(answers, "%e %e %e %e %e ns %e items/s %e bytes/s\n", thread, process, call, timed,
		1e9 * timed / iterations, of_rates * number_after(report, "\"items_per_second\": "),
		of_rates * number_after(report, "\"bytes_per_second\": "));
	free(report);
}

static void offer(const char *benchmark, int results, FILE *requests, int answers)
{
	char request[64], length[32];

	for (size_t each = 0; each < sizeof OWN_WAYS / sizeof *OWN_WAYS; each++)
		if (strstr(benchmark, OWN_WAYS[each]))
			return;
	keep_only(benchmark);
	dprintf(answers, "%d %s\n", getpid(), benchmark);
	while (fgets(request, sizeof request, requests) && atol(request)) {
		sprintf(length, "%ldx", atol(request));
		take_turn(benchmark, length, results, answers);
	}
}

static FILE *open_pipe(const char *name, const char *mode)
{
	char path[4096];

	snprintf(path, sizeof path, "%s/%s", getenv("ABTEST_TURNS"), name);
	return fopen(path, mode);
}

size_t abtest_take_turns(void)
{
	if (!getenv("ABTEST_TURNS") || !read_clocks().slices || !set_option("min_time", "1x"))
		return as_usual();
	FILE *requests = open_pipe("requests", "re"), *answers = open_pipe("answers", "we");
	int results = memfd_create("results", MFD_CLOEXEC);
	char path[32];
	size_t count = 0;

	if (!requests || !answers)
		exit(1);
	sprintf(path, "/proc/self/fd/%d", results);
	set_option("out", path);
	set_option("out_format", "json");
	set_option("repetitions", "1");
	run_silently(); // One iteration of each tells their names.
	char *listing = report_in(results);
	for (char *name = listing, *end; (name = strstr(name, "\"run_name\": \"")); name = end + 1, count++) {
		name += strlen("\"run_name\": \"");
		*(end = strstr(name, "\",\n")) = '\0';
		offer(name, results, requests, fileno(answers));
	}
	free(listing);
	fclose(requests);
	fclose(answers);
	return count;
}
