// Zip archives, through minizip. It moves about in the archive, so all but a local one lie in a temporary file.
#include "base/memory.h"
#include "io/compression.h"
#include "io/descriptor.h"
#include "io/kind.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <stdlib.h>
#include <unistd.h>

#define TEMPORARY "a temporary file in TMPDIR"

enum {
    FLAG_ENCRYPTED = 1,
    FLAG_UTF8_NAME = 1 << 11,
    MOST_NAMES_SHOWN = 8
};

static voidpf open_descriptor(UNUSED voidpf opaque, const void *descriptor, int mode) {
    int copy = fcntl(*(const int *)descriptor, F_DUPFD_CLOEXEC, 3);
    return copy < 0 ? NULL : fdopen(copy, mode & ZLIB_FILEFUNC_MODE_WRITE ? "r+b" : "rb");
}

static zlib_filefunc64_def descriptor_functions(void) {
    zlib_filefunc64_def functions;
    fill_fopen64_filefunc(&functions);
    functions.zopen64_file = open_descriptor;
    return functions;
}

typedef struct {
    Input input;
    Input *below;
    const char *place;
    unzFile archive;
    unz_file_info64 member;
    bool ended;
} ZipInput;

static bool damaged(const char *place, Error *error) {
    return error_set(error, ERROR_DATA, "%s: the archive is cut off, damaged or not a zip file; get it again", place);
}

static bool read_member(Input *input, char *bytes, size_t capacity, size_t *length, Error *error) {
    ZipInput *self = (ZipInput *)input;
    if (self->ended)
        return true;
    int count = unzReadCurrentFile(self->archive, bytes, (unsigned)LESSER(capacity, INT_MAX));
    if (count < 0)
        return damaged(self->place, error);
    *length = (size_t)count;
    if (self->below->file)
        self->below->position = lseek(*self->below->file, 0, SEEK_CUR);
    self->ended = count == 0;
    // minizip compares checksums only if the member had its full length.
    return !self->ended ||
           ((uint64_t)input->position == self->member.uncompressed_size &&
            unzCloseCurrentFile(self->archive) == UNZ_OK) ||
           damaged(self->place, error);
}

static void close_input(Input *input) {
    ZipInput *self = (ZipInput *)input;
    if (self->archive)
        unzClose(self->archive);
    self->below->close(self->below);
    free(self);
}

// Folders, and what macOS adds to an archive, are not what anyone means by "the file in it".
static bool is_content(const char *name) {
    const char *file = name + place_folder(name).length;
    return *file && !text_starts_with(text_of(name), TEXT("__MACOSX/")) && strcmp(file, ".DS_Store") != 0;
}

static bool is_wanted(const char *name, const char *wanted) {
    return !wanted || fnmatch(wanted, name, 0) == 0 || strcmp(wanted, name + place_folder(name).length) == 0;
}

static bool choose_member(ZipInput *self, const char *wanted, Error *error) {
    Buffer names = {0};
    size_t files = 0, matches = 0, exact = 0;
    unz64_file_pos chosen;
    int status = unzGoToFirstFile(self->archive);
    for (; status == UNZ_OK; status = unzGoToNextFile(self->archive)) {
        char name[PATH_MAX] = "";
        unzGetCurrentFileInfo64(self->archive, NULL, name, sizeof name - 1, NULL, 0, NULL, 0);
        if (!is_content(name))
            continue;
        if (++files <= MOST_NAMES_SHOWN)
            buffer_format(&names, "%s%s", files > 1 ? ", " : "", name);
        bool same = wanted && strcmp(wanted, name) == 0;
        if (same || (!exact && is_wanted(name, wanted))) {
            matches = same ? ++exact : matches + 1;
            unzGetFilePos64(self->archive, &chosen);
        }
    }
    bool ok = status == UNZ_END_OF_LIST_OF_FILE || damaged(self->place, error);
    if (ok && matches != 1)
        ok = error_set(error, files ? ERROR_USAGE : ERROR_DATA,
                       "%s holds %zu files (%s%s); name exactly one with member:", self->place, files,
                       buffer_string(&names), files > MOST_NAMES_SHOWN ? ", ..." : "");
    buffer_free(&names);
    return ok && (unzGoToFilePos64(self->archive, &chosen) == UNZ_OK || damaged(self->place, error));
}

static bool open_member(ZipInput *self, Error *error) {
    if (unzGetCurrentFileInfo64(self->archive, &self->member, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        return damaged(self->place, error);
    if (self->member.flag & FLAG_ENCRYPTED)
        return error_set(error, ERROR_DATA, "%s is encrypted; unpack it first, as with an exec step", self->place);
    if (self->member.compression_method != 0 && self->member.compression_method != Z_DEFLATED)
        return error_set(error, ERROR_DATA,
                         "%s uses zip method %lu, not Deflate; unpack it first, as with an exec step", self->place,
                         self->member.compression_method);
    return unzOpenCurrentFile(self->archive) == UNZ_OK || damaged(self->place, error);
}

static bool open_archive(ZipInput *self, Error *error) {
    zlib_filefunc64_def functions = descriptor_functions();
    if (self->below->file) {
        self->archive = unzOpen2_64(self->below->file, &functions);
    } else {
        int file;
        if (!descriptor_temporary(self->place, &file, error))
            return false;
        Output *copy = descriptor_output(file, TEMPORARY);
        bool copied = input_drain(self->below, copy, error);
        self->archive = copied ? unzOpen2_64(&file, &functions) : NULL;
        copy->close(copy);
        if (!copied)
            return false;
    }
    return self->archive || damaged(self->place, error);
}

static bool unpack(const char *place, const PlaceAccess *access, Input **input, Error *error) {
    ZipInput *self = memory_allocate(sizeof *self);
    *self = (ZipInput){{.read = read_member, .close = close_input}, .below = *input, .place = place};
    *input = &self->input;
    return open_archive(self, error) && choose_member(self, access->member, error) && open_member(self, error);
}

typedef struct {
    Output output;
    Output *below;
    Input *file; // The archive so far.
    zipFile archive;
} ZipOutput;

static bool write_member(Output *output, Text bytes, Error *error) {
    for (size_t at = 0; at < bytes.length; at += MIB)
        if (zipWriteInFileInZip(((ZipOutput *)output)->archive, bytes.bytes + at,
                                (unsigned)LESSER(bytes.length - at, MIB)) != ZIP_OK)
            return descriptor_write_failed(TEMPORARY, error);
    return true;
}

static bool seal_archive(Output *output, Error *error) {
    ZipOutput *self = (ZipOutput *)output;
    bool whole = zipCloseFileInZip(self->archive) == ZIP_OK;
    whole = zipClose(self->archive, NULL) == ZIP_OK && whole;
    self->archive = NULL;
    if (!whole || lseek(*self->file->file, 0, SEEK_SET) != 0)
        return descriptor_write_failed(TEMPORARY, error);
    return input_drain(self->file, self->below, error);
}

static void close_output(Output *output) {
    ZipOutput *self = (ZipOutput *)output;
    if (self->archive)
        zipClose(self->archive, NULL);
    self->file->close(self->file);
    free(self);
}

// The member's date is fixed, so that the same records always give the same archive.
static bool pack(const char *place, const PlaceAccess *access, Output *below, Output **output, Error *error) {
    int file;
    if (!descriptor_temporary(place, &file, error))
        return false;
    zlib_filefunc64_def functions = descriptor_functions();
    ZipOutput *self = memory_allocate(sizeof *self);
    *self = (ZipOutput){{.write = write_member, .seal = seal_archive, .close = close_output},
                        below,
                        descriptor_input(file, TEMPORARY),
                        zipOpen2_64(&file, APPEND_STATUS_CREATE, NULL, &functions)};
    Arena arena = {0};
    const char *name = place_file_name(place, &arena);
    name = access->member ? access->member : arena_string(&arena, (Text){name, strlen(name) - strlen(".zip")});
    zip_fileinfo dated = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    bool ok = (self->archive &&
               zipOpenNewFileInZip4_64(self->archive, name, &dated, NULL, 0, NULL, 0, NULL, Z_DEFLATED, Z_BEST_SPEED, 0,
                                       -MAX_WBITS, 8, Z_DEFAULT_STRATEGY, NULL, 0, 0, FLAG_UTF8_NAME, 1) == ZIP_OK) ||
              descriptor_write_failed(TEMPORARY, error);
    arena_free(&arena);
    if (ok)
        *output = &self->output;
    else
        close_output(&self->output);
    return ok;
}

const Compression zip_compression = {".zip", MIB, unpack, pack};
