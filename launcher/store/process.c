#include "store/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_small_file(const char *path, char *text, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[GREATER(length, 0)] = '\0';
    return length > 0;
}

typedef struct {
    int64_t id;
    char state;
    int64_t start;
} ProcessStatus;

// See proc(5): the state is the first field after the command's name, and the start time the twentieth.
static bool read_status(const char *path, ProcessStatus *status) {
    char text[1024];
    const char *field = read_small_file(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!field || !field[1])
        return false;
    status->id = strtoll(text, NULL, 10);
    status->state = field[2];
    for (int i = 0; field && i < 20; i++)
        field = strchr(field + 1, ' ');
    status->start = field ? strtoll(field, NULL, 10) : 0;
    return field != NULL;
}

static uintmax_t inode_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

Process process_self(void) {
    Process self = {.id = getpid()};
    char boot[37];
    ProcessStatus status;
#ifdef STINT_TESTING
    if (getenv("STINT_TEST_ELSEWHERE"))
        return self;
#endif
    uintmax_t processes = inode_of("/proc/self/ns/pid");
    // A /proc that was mounted for another namespace shows other ids.
    if (processes && read_small_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot) &&
        read_status("/proc/self/stat", &status) && status.id == self.id) {
        snprintf(self.space, sizeof self.space, "%s/%ju/%ju", boot, processes, inode_of("/proc/self/ns/time"));
        self.start = status.start;
    }
    return self;
}

Presence process_presence(const Process *process) {
    Process self = process_self();
    if (!self.space[0] || strcmp(self.space, process->space) != 0 || process->id <= 0)
        return PRESENCE_UNKNOWN;
    if (kill((pid_t)process->id, 0) != 0 && errno == ESRCH)
        return PRESENCE_GONE;
    char path[48];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/stat", process->id);
    ProcessStatus status;
    if (!read_status(path, &status))
        return PRESENCE_UNKNOWN;
    return status.state == 'Z' || status.start != process->start ? PRESENCE_GONE : PRESENCE_THERE;
}
