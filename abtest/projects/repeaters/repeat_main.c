/* Preloaded into a test program, this calls its main() ABTEST_REPEATS times, or until that fails. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);
static main_function *real_main;

static int repeated_main(int argc, char **argv, char **env)
{
    const char *wanted = getenv("ABTEST_REPEATS");
    long left = wanted ? atol(wanted) : 1;
    int status;
    unsetenv("ABTEST_REPEATS"); /* the programs that it starts run once */
    do {
        optind = 1; /* getopt() starts over */
        status = real_main(argc, argv, env);
    } while (status == 0 && --left > 0);
    return status;
}

int __libc_start_main(main_function *program, int argc, char **argv, void *init, void *fini, void *unload, void *stack)
{
    start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    real_main = program;
    return start(repeated_main, argc, argv, init, fini, unload, stack);
}
