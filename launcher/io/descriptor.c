#include "io/descriptor.h"

#include "base/buffer.h"
#include "base/fault.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int descriptor_named(const char *place, int dash) {
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (strcmp(place, standard[i]) == 0)
            return (int)i;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (!text_starts_with(text_of(place), text_of(folders[i])))
            continue;
        char *end;
        const char *digits = place + strlen(folders[i]);
        long number = strtol(digits, &end, 10);
        if (end != digits && !*end && number >= 0 && number <= INT_MAX)
            return (int)number;
    }
    return strcmp(place, "-") == 0 ? dash : -1;
}

static const char *shown(const char *place, const char *dash) {
    return strcmp(place, "-") == 0 ? dash : place;
}

typedef struct {
    Input input;
    int descriptor;
    const char *place;
} DescriptorInput;

static bool read_some(Input *input, char *bytes, size_t capacity, size_t *length, Error *error) {
    DescriptorInput *self = (DescriptorInput *)input;
    for (;;) {
        if (!input->file && !stream_wait(self->descriptor, POLLIN, error))
            return false;
        ssize_t count = fault_point("place.read") ? (errno = EIO, -1) : read(self->descriptor, bytes, capacity);
        if (count >= 0) {
            *length = (size_t)count;
            return true;
        }
        if (errno != EINTR && errno != EAGAIN)
            return error_set_errno(error, "cannot read %s", shown(self->place, "standard input"));
    }
}

static void close_input(Input *input) {
    close(((DescriptorInput *)input)->descriptor);
    free(input);
}

Input *descriptor_input(int descriptor, const char *place) {
    DescriptorInput *self = memory_allocate(sizeof *self);
    *self = (DescriptorInput){{.read = read_some, .close = close_input}, descriptor, place};
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        self->input.file = &self->descriptor;
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    }
    return &self->input;
}

bool descriptor_write_failed(const char *place, Error *error) {
    int cause = errno;
    error_format_errno(error, "cannot write %s", shown(place, "standard output"));
    if (cause == ENOSPC || cause == EDQUOT)
        return error_suffix(error, "the disk is full: make room and run the job again");
    return cause == EPIPE && error_suffix(error, "the program that was reading it has closed the pipe");
}

bool descriptor_write(int descriptor, Text bytes, const char *place, Error *error) {
    while (bytes.length) {
        ssize_t count =
            fault_point("place.write") ? (errno = ENOSPC, -1) : write(descriptor, bytes.bytes, bytes.length);
        if (count >= 0)
            bytes = (Text){bytes.bytes + count, bytes.length - (size_t)count};
        else if (errno != EINTR && errno != EAGAIN)
            return descriptor_write_failed(place, error);
        else if (!stream_wait(descriptor, POLLOUT, error))
            return false;
    }
    return true;
}

// Setting O_NONBLOCK on an inherited pipe would set it for the parent too; opening the pipe anew does not.
int descriptor_share(int descriptor) {
    struct stat status;
    int shared = -1;
    if (fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode)) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        shared = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    }
    return shared >= 0 ? shared : fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
}

typedef struct {
    Output output;
    int descriptor;
    const char *place;
} DescriptorOutput;

static bool write_all(Output *output, Text bytes, Error *error) {
    DescriptorOutput *self = (DescriptorOutput *)output;
    return descriptor_write(self->descriptor, bytes, self->place, error);
}

static void close_output(Output *output) {
    close(((DescriptorOutput *)output)->descriptor);
    free(output);
}

Output *descriptor_output(int descriptor, const char *place) {
    signal(SIGPIPE, SIG_IGN);
    DescriptorOutput *self = memory_allocate(sizeof *self);
    *self = (DescriptorOutput){{.write = write_all, .close = close_output}, descriptor, place};
    return &self->output;
}

bool descriptor_temporary(const char *place, int *descriptor, Error *error) {
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    Buffer path = {0};
    buffer_format(&path, "%s/stint-XXXXXX", folder);
    buffer_string(&path);
    *descriptor = mkostemp(path.bytes, O_CLOEXEC);
    if (*descriptor >= 0)
        unlink(path.bytes);
    else
        error_format_errno(error, "%s needs a temporary file in %s", place, folder);
    buffer_free(&path);
    return *descriptor >= 0 || error_suffix(error, "set TMPDIR to a folder that can be written");
}

static void close_deferred(void *descriptor) {
    close(*(int *)descriptor);
}

bool descriptor_memory_file(Text text, const char *what, Arena *arena, const char **path, Error *error) {
    int *file = ARENA_NEW(arena, int);
    if ((*file = memfd_create(what, MFD_CLOEXEC)) >= 0)
        arena_defer(arena, close_deferred, file);
    if (*file < 0 || fchmod(*file, S_IRUSR | S_IWUSR) != 0)
        return error_set_errno(error, "cannot hold the %s in memory", what);
    *path = arena_format(arena, "/proc/self/fd/%d", *file);
    return descriptor_write(*file, text, what, error);
}
