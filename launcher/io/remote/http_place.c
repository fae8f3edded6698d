// Files on a web server: read with GET, written with PUT.
#include "base/fault.h"
#include "base/memory.h"
#include "io/kind.h"
#include "io/remote/download.h"
#include "io/remote/transfer.h"

#include <stdlib.h>

static HttpRequest request_for(const char *method, const char *place, const PlaceAccess *access) {
    return (HttpRequest){.method = method, .url = place, .label = place, .access = access};
}

static bool is_gone(const HttpReply *reply) {
    return reply->status == 404 || reply->status == 410;
}

// Many servers refuse HEAD, and a signed link holds for GET alone. Only an empty file has no first byte.
static bool inspect(const char *place, const PlaceAccess *access, Arena *arena, PlaceEntry *entry, bool *found,
                    Error *error) {
    HttpRequest request = request_for("GET", place, access);
    request.headers = (Strings){(const char *[]){"Range: bytes=0-0"}, 1};
    Transfer *transfer;
    HttpReply reply;
    if (!http_open(&request, &(Retry){.policy = access->retry}, &transfer, &reply, error))
        return false;
    *found = !is_gone(&reply) && reply.status != 202;
    bool ok = !*found || reply.status == 416 || http_check(&request, &reply, error);
    if (reply.status == 416)
        entry->size = 0;
    else
        download_describe(&reply, arena, entry);
    transfer_release(transfer);
    return ok;
}

static bool open_input(const char *place, const PlaceAccess *access, Input **input, Error *error) {
    return download_open(request_for("GET", place, access), (Arena){0}, input, error);
}

static bool exchange(const HttpRequest *request, bool may_be_gone, Error *error) {
    Arena arena = {0};
    HttpReply reply;
    bool ok = http_exchange(request, &arena, &reply, error) &&
              ((may_be_gone && is_gone(&reply)) || http_check(request, &reply, error));
    arena_free(&arena);
    return ok;
}

// The whole body is spooled first: a PUT shows at once, must state its length and may have to be repeated.
typedef struct {
    Output output;
    HttpRequest request;
    Spool spool;
} Upload;

static bool upload_write(Output *output, Text bytes, Error *error) {
    Upload *self = (Upload *)output;
    return spool_write(&self->spool, bytes, self->request.label, error);
}

static bool upload_publish(Output *output, UNUSED Publication *publication, Error *error) {
    fault_point("place.publish");
    return exchange(&((Upload *)output)->request, false, error);
}

static void upload_close(Output *output) {
    spool_free(&((Upload *)output)->spool);
    free(output);
}

static bool create(const char *place, const PlaceAccess *access, UNUSED const char *token, Output **output,
                   UNUSED Error *error) {
    Upload *self = memory_allocate(sizeof *self);
    self->output = (Output){.write = upload_write, .publish = upload_publish, .close = upload_close};
    self->request = request_for("PUT", place, access);
    self->request.spool = &self->spool;
    *output = &self->output;
    return true;
}

static bool remove_file(const char *place, const PlaceAccess *access, Error *error) {
    HttpRequest request = request_for("DELETE", place, access);
    return exchange(&request, true, error);
}

const PlaceKind http_kind = {
    .escaped = true, .inspect = inspect, .open = open_input, .create = create, .remove = remove_file};
