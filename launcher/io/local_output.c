// Writing local files, so that the real name only ever shows a whole one.
#include "base/clock.h"
#include "base/fault.h"
#include "base/memory.h"
#include "base/stop.h"
#include "io/descriptor.h"
#include "io/draft.h"
#include "io/local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// The disk starts on each such stretch while the next is made, which leaves little for the final sync.
#define WRITE_BACK_SIZE ((off_t)(8 * MIB))

enum {
    MOST_HELD_DESCRIPTORS = 64,
    MOST_SINGLE_SYNCS = 64 // For more files, one sync of the whole file system costs less.
};

static atomic_int open_files;

typedef struct {
    Output output;
    const char *place;
    char *path; // Where `place` leads.
    char *draft;
    int descriptor;
    bool held; // The descriptor stays open between calls.
    bool published;
    int mode; // Of the file that is replaced, or -1.
    off_t size, written_back;
} LocalFile;

static bool take_descriptor(LocalFile *file, Error *error) {
    if (file->descriptor < 0)
        file->descriptor = open(file->draft, O_WRONLY | O_APPEND | O_CLOEXEC);
    return file->descriptor >= 0 || descriptor_write_failed(file->place, error);
}

// Network file systems report failed writes at the close.
static bool rest(LocalFile *file, Error *error) {
    if (file->held)
        return true;
    int descriptor = file->descriptor;
    file->descriptor = -1;
    return close(descriptor) == 0 || descriptor_write_failed(file->place, error);
}

static void write_back(LocalFile *file) {
    sync_file_range(file->descriptor, file->written_back, file->size - file->written_back, SYNC_FILE_RANGE_WRITE);
    file->written_back = file->size;
}

static bool file_write(Output *output, Text bytes, Error *error) {
    LocalFile *file = (LocalFile *)output;
    if (!take_descriptor(file, error) || !descriptor_write(file->descriptor, bytes, file->place, error))
        return false;
    file->size += (off_t)bytes.length;
    if (file->size - file->written_back >= WRITE_BACK_SIZE)
        write_back(file);
    return rest(file, error);
}

static bool file_seal(Output *output, Error *error) {
    LocalFile *file = (LocalFile *)output;
    if (!take_descriptor(file, error))
        return false;
    write_back(file);
    return rest(file, error);
}

static bool make_durable(int descriptor, Publication *publication) {
    struct stat status;
    if (publication->count <= MOST_SINGLE_SYNCS || fstat(descriptor, &status) != 0)
        return fsync(descriptor) == 0;
    if (!publication->synced || publication->device != status.st_dev)
        publication->synced = syncfs(descriptor) == 0;
    publication->device = status.st_dev;
    return publication->synced;
}

static bool file_publish(Output *output, Publication *publication, Error *error) {
    LocalFile *file = (LocalFile *)output;
    if (!take_descriptor(file, error))
        return false;
    // Some file systems have no modes.
    if (file->mode >= 0)
        fchmod(file->descriptor, (mode_t)file->mode);
    if (fault_point("place.sync") ? (errno = EIO, true) : !make_durable(file->descriptor, publication))
        return descriptor_write_failed(file->place, error);
    if (!rest(file, error))
        return false;
    if (fault_point("place.publish") ? (errno = EIO, true) : rename(file->draft, file->path) != 0)
        return descriptor_write_failed(file->place, error);
    file->published = true;
    fault_point("place.published");
    return (publication->more_in_folder && strcmp(file->path, file->place) == 0) ||
           local_sync_parent(file->path, error);
}

static void file_close(Output *output) {
    LocalFile *file = (LocalFile *)output;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->draft && !file->published)
        unlink(file->draft);
    open_files -= file->held;
    free(file->path);
    free(file->draft);
    free(file);
}

static char *copy_string(const char *string) {
    size_t size = strlen(string) + 1;
    return memcpy(memory_allocate(size), string, size);
}

// The draft is never open to more people than the file that it replaces.
static bool create_draft(LocalFile *file, const char *draft, const struct stat *old, Error *error) {
    mode_t mode = old ? 0600 : 0666;
    file->descriptor = open(draft, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file->descriptor < 0 && errno == EEXIST)
        return error_set(error, ERROR_USAGE, "%s is written twice in one step; give each writer a file of its own",
                         file->place);
    if (file->descriptor < 0)
        return descriptor_write_failed(file->place, error);
    file->draft = copy_string(draft);
    if (old) {
        bool same_group = fchown(file->descriptor, old->st_uid, old->st_gid) == 0 ||
                          fchown(file->descriptor, (uid_t)-1, old->st_gid) == 0;
        mode = old->st_mode & 0777;
        file->mode = (int)(same_group ? mode : (mode & 0707) | (mode & 07) << 3);
    }
    return rest(file, error);
}

static bool create_file(const char *place, const PlaceAccess *access, const char *token, const struct stat *old,
                        Output **output, Error *error) {
    LocalFile *file = memory_allocate(sizeof *file);
    *file = (LocalFile){{file_write, file_seal, file_publish, file_close}, place, .descriptor = -1, .mode = -1};
    file->held = ++open_files <= MOST_HELD_DESCRIPTORS;
    open_files -= !file->held;
    struct stat link;
    if (old && lstat(place, &link) == 0 && S_ISLNK(link.st_mode))
        file->path = realpath(place, NULL);
    if (!file->path)
        file->path = copy_string(place);
    Arena arena = {0};
    bool ok = (old || local_make_parents(file->path, error)) &&
              create_draft(file, draft_begin(&local_kind, file->path, access, token, &arena), old, error);
    arena_free(&arena);
    if (ok)
        *output = &file->output;
    else
        file_close(&file->output);
    return ok;
}

// A FIFO cannot be opened until it has a reader.
static bool create_stream(const char *place, int own, bool fifo, Output **output, Error *error) {
    int descriptor;
    while ((descriptor = own >= 0 ? descriptor_share(own) : open(place, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0) {
        if (!fifo || errno != ENXIO)
            return descriptor_write_failed(place, error);
        if (!stop_sleep(20 * MILLISECOND, error))
            return false;
    }
    *output = descriptor_output(descriptor, place);
    return true;
}

bool local_create(const char *place, const PlaceAccess *access, const char *token, Output **output, Error *error) {
    int own = descriptor_named(place, STDOUT_FILENO);
    if (own >= 0)
        return create_stream(place, own, false, output, error);
    struct stat old;
    if (stat(place, &old) != 0)
        return create_file(place, access, token, NULL, output, error);
    if (S_ISDIR(old.st_mode))
        return error_set(error, ERROR_USAGE, "cannot write %s: it is a folder; name a file in it", place);
    return S_ISREG(old.st_mode) ? create_file(place, access, token, &old, output, error)
                                : create_stream(place, -1, S_ISFIFO(old.st_mode), output, error);
}
