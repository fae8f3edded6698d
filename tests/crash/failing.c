// Preloaded into a launch, this makes one allocation or one I/O call fail, in stint or in any of its libraries.
//
// FAILING is `memory` or `io`, and FAILING_AT counts those calls from 1. With FAILING_AT=0 nothing fails, and each call
// is listed in the file FAILING_LIST by its name, the file and function of its caller and a hash of its stack.
// Otherwise the one that fails is.
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef enum {
    NOTHING,
    MEMORY,
    IO
} Kind;

static Kind failing;
static long wanted, list;
static atomic_long calls;
static _Thread_local bool exempt __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void start(void) {
    const char *kind = getenv("FAILING"), *at = getenv("FAILING_AT");
    if (!kind || !at)
        return;
    void *frame;
    backtrace(&frame, 1); // Its first call allocates.
    wanted = strtol(at, NULL, 10);
    list = syscall(SYS_openat, AT_FDCWD, getenv("FAILING_LIST"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    failing = strcmp(kind, "io") == 0 ? IO : MEMORY;
}

static void note(const char *name, const void *caller) {
    void *frames[10];
    unsigned long hash = 0;
    for (int i = backtrace(frames, sizeof frames / sizeof *frames); i--;)
        hash = hash * 1000003 + (unsigned long)frames[i];
    Dl_info from = {0};
    const char *file = dladdr(caller, &from) ? basename(from.dli_fname) : "?";
    char line[512];
    syscall(SYS_write, list, line,
            snprintf(line, sizeof line, "%s %s %s %lx\n", name, file, from.dli_sname ? from.dli_sname : "?", hash));
}

static bool fails(Kind kind, const char *name, int number, const void *caller) {
    if (!kind || exempt || kind != failing || (wanted && ++calls != wanted))
        return false;
    note(name, caller);
    if (wanted)
        errno = number;
    return wanted;
}

// The sanitizer calls this for each thread, and aborts if it cannot allocate.
int exempt_attributes(long thread, void *attributes) __asm__("pthread_getattr_np");

int exempt_attributes(long thread, void *attributes) {
    exempt = true;
    __typeof__(exempt_attributes) *real = dlsym(RTLD_NEXT, "pthread_getattr_np");
    int result = real(thread, attributes);
    exempt = false;
    return result;
}

// Defines a function under another name in C, so that the system's declaration of it need not be matched.
#define REPLACE(kind, number, type, failure, name, parameters, arguments)                                              \
    type failing_##name parameters __asm__(#name);                                                                     \
    type failing_##name parameters {                                                                                   \
        static __typeof__(failing_##name) *real;                                                                       \
        if (!real)                                                                                                     \
            real = dlsym(RTLD_NEXT, #name);                                                                            \
        return fails(kind, #name, number, __builtin_return_address(0)) ? (failure) : real arguments;                   \
    }

// Every argument of these calls is an integer or a pointer, and travels in a register of its own.
#define WORDS (long a, long b, long c, long d, long e, long f)
#define CALL(name, number) REPLACE(IO, number, long, -1, name, WORDS, (a, b, c, d, e, f))
// A connection that was reset is dead in both directions. After a failed send, libpq waits to read just that.
#define TRANSFER(name) REPLACE(IO, ECONNRESET, long, (shutdown((int)a, SHUT_RDWR), -1), name, WORDS, (a, b, c, d, e, f))
#define OPENER(name) REPLACE(IO, EMFILE, void *, NULL, name, (long a, long b), (a, b))

REPLACE(MEMORY, ENOMEM, void *, NULL, malloc, (size_t size), (size))
REPLACE(MEMORY, ENOMEM, void *, NULL, calloc, (size_t count, size_t size), (count, size))
REPLACE(MEMORY, ENOMEM, void *, NULL, realloc, (void *memory, size_t size), (memory, size))
REPLACE(MEMORY, EAGAIN, int, EAGAIN, pthread_create, (long a, long b, long c, long d), (a, b, c, d))

// Taking a lock can fail. Releasing one cannot, and SQLite relies on that.
#define TAKES_LOCK (b == F_SETLK && ((const struct flock *)c)->l_type != F_UNLCK)
REPLACE(TAKES_LOCK ? IO : NOTHING, ENOLCK, int, -1, fcntl64, (int a, int b, void *c), (a, b, c))

// clang-format off
OPENER(fopen) OPENER(fopen64) OPENER(opendir) OPENER(readdir) OPENER(realpath) OPENER(getcwd)
CALL(open, EMFILE) CALL(open64, EMFILE) CALL(mkostemp, EMFILE) CALL(pipe2, EMFILE) CALL(eventfd, EMFILE)
CALL(read, EIO) CALL(pread, EIO) CALL(pread64, EIO) CALL(lseek, EIO) CALL(scandir, EIO) CALL(close, EIO)
CALL(stat, EIO) CALL(stat64, EIO) CALL(lstat, EIO) CALL(lstat64, EIO) CALL(fstat, EIO) CALL(fstat64, EIO)
CALL(fstatat, EIO) CALL(access, EIO) CALL(eaccess, EIO) CALL(readlink, EIO)
CALL(write, ENOSPC) CALL(pwrite64, ENOSPC) CALL(ftruncate64, EIO) CALL(mkdir, ENOSPC) CALL(fchmod, EIO)
CALL(fsync, EIO) CALL(fdatasync, EIO) CALL(syncfs, EIO) CALL(rename, EIO) CALL(unlink, EIO) CALL(rmdir, EIO)
CALL(poll, ENOMEM) CALL(ppoll, ENOMEM)
CALL(socket, EMFILE) CALL(connect, ENETUNREACH) TRANSFER(send) TRANSFER(recv)
    // clang-format on
