// Preloaded into compilers and make, this notes the files that they read or look for, so that the tracer need not stop them.
// agent/tracing/notes.py says how. A call that is not noted here is traced as usual, so none can go unseen.
// It includes no header of the C library, which would rename these functions, and binds to whichever one is there.

#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <stdarg.h>

long syscall(long number, ...);
int snprintf(char *text, unsigned long size, const char *format, ...);
char *getenv(const char *name);
int unsetenv(const char *name);

#define LONGEST_PATH 4096
// The kernel ignores the upper half of a descriptor, but the tracer's filter lets a call pass for it.
#define ALREADY_NOTED ((long)MARK << 32 | (unsigned)AT_FDCWD)

// make's commands are any programs at all, and some refuse a preloaded library. So they do not inherit it.
__attribute__((constructor)) static void keep_from_children(void)
{
	if (getenv(NOT_INHERITED)) {
		unsetenv(NOT_INHERITED);
		unsetenv("LD_PRELOAD");
	}
}

// Returns the descriptor with which the call on this path is to be made.
static long noted(char kind, const char *path)
{
	char folder[LONGEST_PATH], note[2 * LONGEST_PATH], notes[LONGEST_PATH];
	folder[0] = 0;
	if (!path || (path[0] != '/' && syscall(__NR_getcwd, folder, sizeof folder) < 0))
		return AT_FDCWD;
	long size = 1 + snprintf(note, sizeof note, "%c%s%s%s", kind, folder, folder[0] ? "/" : "", path);
	snprintf(notes, sizeof notes, "%s/%ld", NOTES, syscall(__NR_getpid));
	long file = syscall(__NR_openat, ALREADY_NOTED, notes, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (file < 0)
		return AT_FDCWD;
	int is_written = size <= (long)sizeof note && syscall(__NR_write, file, note, size) == size;
	syscall(__NR_close, file);
	return is_written ? ALREADY_NOTED : AT_FDCWD;
}

int open(const char *path, int flags, ...)
{
	va_list arguments;
	va_start(arguments, flags);
	int mode = va_arg(arguments, int);
	va_end(arguments);
	int only_reads = !(flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC));
	return syscall(__NR_openat, only_reads ? noted('r', path) : AT_FDCWD, path, flags, mode);
}

int stat(const char *path, void *status)
{
	return syscall(__NR_newfstatat, noted('p', path), path, status, 0);
}

int lstat(const char *path, void *status)
{
	return syscall(__NR_newfstatat, noted('p', path), path, status, AT_SYMLINK_NOFOLLOW);
}

// Programs that were built with a glibc before 2.33 call these instead.
int __xstat(int version, const char *path, void *status)
{
	return syscall(__NR_newfstatat, noted('p', path), path, status, 0);
}

int __lxstat(int version, const char *path, void *status)
{
	return syscall(__NR_newfstatat, noted('p', path), path, status, AT_SYMLINK_NOFOLLOW);
}

int open64(const char *, int, ...) __attribute__((alias("open")));
int stat64(const char *, void *) __attribute__((alias("stat")));
int lstat64(const char *, void *) __attribute__((alias("lstat")));
