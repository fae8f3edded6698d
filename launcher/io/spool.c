#include "io/spool.h"

#include "base/memory.h"
#include "base/stop.h"
#include "io/descriptor.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define REPLAY_SIZE (256 * KIB)

typedef struct {
    off_t start;
    size_t length;
} Extent;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1; // Open while any spool has bytes.
static size_t users;

static bool append(Spool *spool, Text bytes, const char *place, Error *error) {
    if (file < 0 && !descriptor_temporary(place, &file, error))
        return false;
    Extent extent = {lseek(file, 0, SEEK_END), bytes.length};
    users += !spool->extents.length;
    BUFFER_PUSH(&spool->extents, extent);
    spool->size += (int64_t)bytes.length;
    return descriptor_write(file, bytes, "a temporary file in TMPDIR", error) || error_prefix(error, "%s", place);
}

bool spool_write(Spool *spool, Text bytes, const char *place, Error *error) {
    pthread_mutex_lock(&lock);
    bool ok = append(spool, bytes, place, error);
    pthread_mutex_unlock(&lock);
    return ok;
}

ssize_t spool_read(SpoolCursor *cursor, char *bytes, size_t capacity) {
    if (cursor->extent == BUFFER_COUNT(&cursor->spool->extents, Extent))
        return 0;
    Extent extent = BUFFER_ITEMS(&cursor->spool->extents, Extent)[cursor->extent];
    ssize_t count =
        pread(file, bytes, LESSER(capacity, extent.length - cursor->offset), extent.start + (off_t)cursor->offset);
    if (count <= 0)
        return -1;
    cursor->offset += (size_t)count;
    if (cursor->offset == extent.length)
        *cursor = (SpoolCursor){cursor->spool, cursor->extent + 1, 0};
    return count;
}

bool spool_replay(const Spool *spool, Output *output, const char *place, Error *error) {
    char *piece = memory_resize(NULL, REPLAY_SIZE);
    SpoolCursor cursor = {.spool = spool};
    bool ok = true;
    for (ssize_t count; ok && (count = spool_read(&cursor, piece, REPLAY_SIZE));)
        ok = (count > 0 || error_set_errno(error, "%s: cannot read a temporary file back", place)) &&
             stop_check(error) && output->write(output, (Text){piece, (size_t)count}, error);
    free(piece);
    return ok;
}

void spool_free(Spool *spool) {
    pthread_mutex_lock(&lock);
    if (spool->extents.length && --users == 0) {
        close(file);
        file = -1;
    }
    pthread_mutex_unlock(&lock);
    buffer_free(&spool->extents);
    spool->size = 0;
}
