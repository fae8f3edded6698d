// Files on an SFTP server.
#include "io/remote/sftp.h"

#include "base/clock.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/memory.h"
#include "io/draft.h"
#include "io/url.h"

#include <inttypes.h>
#include <stdlib.h>

#define USUAL_MODE 0644

// libcurl gives the size of an empty file as unknown.
static void describe(const Transfer *transfer, PlaceEntry *entry) {
    curl_off_t size = -1, seconds = -1;
    TRANSFER_GET(transfer, CONTENT_LENGTH_DOWNLOAD_T, &size);
    TRANSFER_GET(transfer, FILETIME_T, &seconds);
    entry->size = GREATER(size, 0);
    entry->modified = seconds < 0 ? 0 : (seconds - EPOCH_UNIX_SECONDS) * SECOND;
}

static bool inspect(const char *place, const PlaceAccess *access, UNUSED Arena *arena, PlaceEntry *entry, bool *found,
                    Error *error) {
    Transfer *transfer = NULL;
    if (!text_ends_with(text_of(place), TEXT("/")) &&
        !sftp_run((SftpTask){place, access, .may_be_missing = true}, &transfer, error))
        return false;
    *found = transfer != NULL;
    if (transfer)
        describe(transfer, entry);
    transfer_release(transfer);
    return true;
}

// Only the long listing tells folders from files, but its layout is the server's own, so names come from the short one.
static void visit_listing(Text names, Text lines, FolderVisitor visitor, Arena *arena) {
    for (Text name, line; names.length && text_split(&names, '\n', &name);) {
        bool paired = text_split(&lines, '\n', &line) && line.length > name.length && text_ends_with(line, name);
        bool folder = paired && line.bytes[0] == 'd';
        FolderItem item = {arena_string(arena, name), folder, .link = !folder && !(paired && line.bytes[0] == '-')};
        if (name.length && strcmp(item.name, ".") != 0 && strcmp(item.name, "..") != 0 && !strchr(item.name, '/'))
            visitor.visit(visitor.context, &item);
    }
}

static bool scan(const char *folder, const PlaceAccess *access, FolderVisitor visitor, Error *error) {
    SftpTask task = {folder, access, .limit = SFTP_LISTING_LIMIT, .may_be_missing = true};
    Transfer *lines, *names = NULL;
    bool ok = sftp_run(task, &lines, error);
    task.names_only = true;
    ok = ok && (!lines || sftp_run(task, &names, error));
    if (names)
        visit_listing(buffer_text(&names->received), buffer_text(&lines->received), visitor, &names->arena);
    transfer_release(names);
    transfer_release(lines);
    return ok;
}

typedef struct {
    Input input;
    const char *place;
    const PlaceAccess *access;
    Transfer *transfer;
    PlaceEntry first;
} Download;

// A range, since libcurl with libssh takes a resumed download's offset off its length twice.
static bool request_rest(Download *self, Error *error) {
    int64_t position = self->input.position;
    if (!sftp_connect(self->place, self->access, &self->transfer, error))
        return false;
    if (position)
        TRANSFER_SET(self->transfer, RANGE, arena_format(&self->transfer->arena, "%" PRId64 "-", position));
    if (!transfer_run(self->transfer, error))
        return sftp_explain(self->transfer, error);
    PlaceEntry now;
    describe(self->transfer, position ? &now : &self->first);
    return !position || (now.modified == self->first.modified && position + now.size == self->first.size) ||
           error_set(error, ERROR_ENVIRONMENT, "%s changed while it was being read", self->place);
}

static bool download_read(Input *input, char *bytes, size_t capacity, size_t *length, Error *error) {
    Download *self = (Download *)input;
    Retry retry = {.policy = self->access->retry};
    bool whole = input->position && input->position == self->first.size;
    if (whole && (!self->transfer || self->transfer->done))
        return true;
    while (!(self->transfer || request_rest(self, error)) ||
           !transfer_read(self->transfer, bytes, capacity, length, error)) {
        transfer_release(self->transfer);
        self->transfer = NULL;
        if (whole && error->kind == ERROR_TRANSIENT)
            return true;
        if (!retry_again(&retry, error))
            return false;
    }
    return true;
}

static void download_close(Input *input) {
    transfer_release(((Download *)input)->transfer);
    free(input);
}

static bool open_input(const char *place, const PlaceAccess *access, Input **input, UNUSED Error *error) {
    Download *self = memory_allocate(sizeof *self);
    *self = (Download){{.read = download_read, .close = download_close}, place, .access = access};
    *input = &self->input;
    return true;
}

// Commands run before a transfer, here an empty one of the root folder.
static bool run_commands(SftpTask task, Arena *arena, Error *error) {
    Url url;
    url_split(task.place, &url);
    task.label = task.place;
    task.place = arena_format(arena, "%.*s/", (int)(url.path.bytes - task.place), task.place);
    return sftp_run(task, NULL, error);
}

static bool run_command(const char *place, const PlaceAccess *access, const char *command, Arena *arena, Error *error) {
    return run_commands((SftpTask){place, access, .commands = {&command, 1}}, arena, error);
}

static bool rename_plainly(const char *from, const char *to, const PlaceAccess *access, Arena *arena, Error *error) {
    const char *command =
        arena_format(arena, "rename %s %s", sftp_quote(text_of(from), arena), sftp_quote(text_of(to), arena));
    return run_command(to, access, command, arena, error);
}

static bool exists(const char *place, const PlaceAccess *access, bool *found, Error *error) {
    PlaceEntry entry;
    return inspect(place, access, NULL, &entry, found, error);
}

static bool remove_file(const char *place, const PlaceAccess *access, Error *error) {
    Arena arena = {0};
    const char *command = arena_format(&arena, "rm %s", sftp_quote(text_of(place), &arena));
    Error ignored;
    bool found;
    bool ok = run_command(place, access, command, &arena, error) || (exists(place, access, &found, &ignored) && !found);
    arena_free(&arena);
    return ok;
}

// SFTP's rename refuses a name that is taken. The old file is set aside, not removed, so that it can be put back.
static bool replace(const char *from, const char *to, const PlaceAccess *access, Arena *arena, Error *error) {
    if (rename_plainly(from, to, access, arena, error))
        return true;
    Error other;
    bool found, folder = sftp_run((SftpTask){arena_format(arena, "%s/", to), access, .limit = SFTP_LISTING_LIMIT}, NULL,
                                  &other);
    if (folder)
        return error_set(error, ERROR_USAGE, "cannot write %s: it is a folder; name a file in it", to);
    const char *aside = draft_begin(&sftp_kind, to, access, "old", arena);
    if (!exists(from, access, &found, &other) || !found || !rename_plainly(to, aside, access, arena, &other))
        return false;
    bool ok = rename_plainly(from, to, access, arena, error);
    if (!(ok ? remove_file(aside, access, &other) : rename_plainly(aside, to, access, arena, &other)))
        log_warn("%s", other.message);
    return ok;
}

static bool make_parents(const char *place, const PlaceAccess *access, Arena *arena, Error *error) {
    Url url;
    url_split(place, &url);
    Buffer commands = {0};
    for (const char *slash = url.path.bytes; *slash && (slash = strchr(slash + 1, '/'));) {
        const char *command =
            arena_format(arena, "*mkdir %s", sftp_quote((Text){place, (size_t)(slash - place)}, arena));
        if (strncmp(slash - 2, "/~/", 3) != 0)
            BUFFER_PUSH(&commands, command);
    }
    Strings list = {.count = BUFFER_COUNT(&commands, const char *)};
    list.items = arena_adopt(arena, &commands);
    return run_commands((SftpTask){place, access, .commands = list}, arena, error);
}

static bool rename_file(const char *from, const char *to, const PlaceAccess *access, bool *renamed, Error *error) {
    Url source, target;
    url_split(from, &source);
    url_split(to, &target);
    *renamed = !access->target && url_same_origin(from, to) && text_equal(source.user, target.user);
    Arena arena = {0};
    bool ok = !*renamed || rename_plainly(from, to, access, &arena, error) ||
              (make_parents(to, access, &arena, error) && replace(from, to, access, &arena, error));
    arena_free(&arena);
    return ok;
}

// The contents are spooled, so that an upload can be repeated and no connection idles while they are made.
typedef struct {
    Output output;
    const char *place;
    const PlaceAccess *access;
    const char *draft;
    bool draft_exists;
    Spool spool;
    char names[];
} Upload;

static bool upload_write(Output *output, Text bytes, Error *error) {
    return spool_write(&((Upload *)output)->spool, bytes, ((Upload *)output)->place, error);
}

// libcurl does not report a failure at the close, so the size is checked.
static bool upload_seal(Output *output, Error *error) {
    Upload *self = (Upload *)output;
    PlaceEntry entry;
    Error ignored;
    bool found;
    // A file that is replaced must not open up to more readers.
    long mode =
        exists(self->place, self->access, &found, &ignored) && found ? sftp_mode(self->place, self->access) : -1;
    mode = mode < 0 ? USUAL_MODE : mode;
    self->draft_exists = true;
    if (!sftp_run((SftpTask){self->draft, self->access, self->place, .upload = &self->spool, .mode = mode}, NULL,
                  error))
        return false;
    int64_t size = self->spool.size;
    spool_free(&self->spool);
    // A drop folder may not allow reading.
    return !inspect(self->draft, self->access, NULL, &entry, &found, error) || !found || entry.size == size ||
           error_set(error, ERROR_ENVIRONMENT, "%s: the server kept only a part; its disk may be full", self->place);
}

static bool upload_publish(Output *output, UNUSED Publication *publication, Error *error) {
    Upload *self = (Upload *)output;
    Arena arena = {0};
    fault_point("place.publish");
    self->draft_exists = !replace(self->draft, self->place, self->access, &arena, error);
    arena_free(&arena);
    return !self->draft_exists;
}

static void upload_close(Output *output) {
    Upload *self = (Upload *)output;
    Arena arena = {0};
    Error error;
    const char *command = arena_format(&arena, "*rm %s", sftp_quote(text_of(self->draft), &arena));
    if (self->draft_exists &&
        !run_commands((SftpTask){self->place, self->access, .commands = {&command, 1}, .hurried = true}, &arena,
                      &error))
        log_debug("%s", error.message);
    arena_free(&arena);
    spool_free(&self->spool);
    free(self);
}

// Logs in at once, so that wrong credentials show before the work is done.
static bool create(const char *place, const PlaceAccess *access, const char *token, Output **output, Error *error) {
    Arena arena = {0};
    bool ok = run_commands((SftpTask){place, .access = access}, &arena, error);
    if (ok) {
        const char *draft = draft_begin(&sftp_kind, place, access, token, &arena);
        Upload *self = memory_allocate(sizeof *self + strlen(draft) + 1);
        *self = (Upload){{upload_write, upload_seal, upload_publish, upload_close}, place, .access = access};
        self->draft = memcpy(self->names, draft, strlen(draft) + 1);
        *output = &self->output;
    }
    arena_free(&arena);
    return ok;
}

const PlaceKind sftp_kind = {.escaped = true,
                             .read_ahead = true,
                             .inspect = inspect,
                             .scan = scan,
                             .open = open_input,
                             .create = create,
                             .rename = rename_file,
                             .remove = remove_file};
