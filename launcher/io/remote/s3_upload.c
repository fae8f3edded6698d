// Writes an object: a small one with one PUT, a large one in parts, some on their way while the next is filled.
#include "base/clock.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/memory.h"
#include "io/remote/s3.h"

#include <pthread.h>
#include <stdlib.h>

// S3 takes no smaller part and no more parts. Past the first ones, half as many slots hold parts of twice the size.
#define PART_SIZE (5 * MIB)

enum {
    MOST_PARTS = 10000,
    SMALL_PARTS = 4000,
    SLOT_COUNT = S3_UPLOAD_MEMORY / PART_SIZE
};

// What sealed uploads hold back for their one PUT. Past the size of a part, they too go as parts.
static atomic_size_t held_back;

// While it is `busy`, it belongs to its thread.
typedef struct {
    const struct Upload *upload;
    int number;
    Buffer bytes;
    bool busy;
    pthread_t thread;
    LogContext context;
    Buffer receipt; // Its entry in the manifest.
    Error failure;
} Slot;

typedef struct Upload {
    Output output;
    Arena arena;
    const S3Object *object;
    const char *id; // Escaped. Set from the start of a multipart upload until it is complete.
    size_t held;
    int started, finished; // Counts of parts.
    Slot *slots;           // Until it is sealed.
    Buffer body;           // Of the request that publishes: the manifest, or a small object itself.
} Upload;

static bool call(const Upload *self, const char *method, const char *query, Text body, Arena *arena, HttpReply *reply,
                 Error *error) {
    HttpRequest request = s3_request(self->object, method, false, query, arena);
    request.body = body;
    return s3_call(&request, arena, reply, error);
}

// One short attempt, which also serves while the launch is stopping.
static void abort_upload(Upload *self, const char *id) {
    const char *query = arena_format(&self->arena, "uploadId=%s", id);
    HttpRequest request = s3_request(self->object, "DELETE", false, query, &self->arena);
    request.ignore_stop = true;
    request.timeout = 700 * MILLISECOND;
    HttpReply reply;
    Error error;
    if (!http_attempt(&request, &self->arena, &reply, &error))
        log_debug("%s", error.message);
}

typedef struct {
    Upload *upload;
    bool same_key;
    const char *id;
} Unfinished;

static void visit_unfinished(void *context, const char *name, const char *text) {
    Unfinished *found = context;
    if (strcmp(name, "Key") == 0)
        found->same_key = strcmp(text, found->upload->object->key) == 0;
    else if (strcmp(name, "UploadId") == 0)
        found->id = s3_escape(text, &found->upload->arena);
    else if (strcmp(name, "Upload") == 0 && found->same_key && found->id)
        abort_upload(found->upload, found->id);
}

// The parts that a killed launch sent are invisible, but billed. The credentials need not allow listing them.
static void abort_leftovers(Upload *self) {
    const char *query = arena_format(&self->arena, "prefix=%s&uploads=", s3_escape(self->object->key, &self->arena));
    HttpRequest request = s3_request(self->object, "GET", true, query, &self->arena);
    HttpReply reply;
    Error ignored;
    if (http_attempt(&request, &self->arena, &reply, &ignored))
        s3_scan_xml(reply.body, visit_unfinished, &(Unfinished){.upload = self});
}

static bool begin_parts(Upload *self, Arena *arena, Error *error) {
    HttpReply reply;
    abort_leftovers(self);
    if (!call(self, "POST", "uploads=", TEXT(""), arena, &reply, error))
        return false;
    const char *id = s3_element(reply.body, "UploadId", arena);
    if (!id)
        return error_set(error, ERROR_ENVIRONMENT, "%s: the reply has no upload id; check the endpoint",
                         self->object->place);
    self->id = s3_escape(id, &self->arena);
    buffer_append(&self->body, TEXT("<CompleteMultipartUpload>"));
    return true;
}

static void *send_part(void *argument) {
    Slot *slot = argument;
    Arena arena = {0};
    HttpReply reply;
    Error error;
    log_enter(slot->context);
    const char *query = arena_format(&arena, "partNumber=%d&uploadId=%s", slot->number, slot->upload->id);
    if (call(slot->upload, "PUT", query, buffer_text(&slot->bytes), &arena, &reply, &error))
        buffer_format(&slot->receipt, "<Part><PartNumber>%d</PartNumber><ETag>%.*s</ETag></Part>", slot->number,
                      TEXT_ARGUMENTS(http_header(&reply, "ETag")));
    else
        slot->failure = error;
    fault_point("s3.part.sent");
    arena_free(&arena);
    return NULL;
}

// `part` counts from 0.
static int slots_for(int part) {
    return part < SMALL_PARTS ? SLOT_COUNT : SLOT_COUNT / 2;
}

static Slot *slot_of(const Upload *self, int part) {
    return &self->slots[part % slots_for(part)];
}

// Waits, in order, until only so many parts are on their way.
static bool await_parts(Upload *self, int left, Error *error) {
    for (; self->started - self->finished > left; self->finished++) {
        Slot *slot = slot_of(self, self->finished);
        if (slot->busy)
            pthread_join(slot->thread, NULL);
        slot->busy = false;
        if (slot->failure.kind != ERROR_NONE) {
            *error = slot->failure;
            return false;
        }
        buffer_append(&self->body, buffer_text(&slot->receipt));
        slot->bytes.length = slot->receipt.length = 0;
    }
    return true;
}

static void empty_slots(Upload *self) {
    for (Slot *slot = self->slots; slot && slot < self->slots + SLOT_COUNT; slot++) {
        if (slot->busy)
            pthread_join(slot->thread, NULL);
        slot->busy = false;
        buffer_free(&slot->bytes);
        buffer_free(&slot->receipt);
    }
}

static bool start_part(Upload *self, Error *error) {
    if (self->started == MOST_PARTS)
        return error_set(error, ERROR_USAGE, "%s: an object can have %zu GiB at most; write several",
                         self->object->place, (2 * MOST_PARTS - SMALL_PARTS) * PART_SIZE / (1024 * MIB));
    if (!self->id && !begin_parts(self, &self->arena, error))
        return false;
    Slot *slot = slot_of(self, self->started);
    slot->upload = self;
    slot->number = ++self->started;
    slot->context = log_context();
    slot->busy = pthread_create(&slot->thread, NULL, send_part, slot) == 0;
    if (!slot->busy)
        send_part(slot);
    if (self->started != SMALL_PARTS)
        return await_parts(self, slots_for(self->started) - 1, error);
    bool ok = await_parts(self, 0, error);
    empty_slots(self);
    return ok;
}

static bool upload_write(Output *output, Text bytes, Error *error) {
    Upload *self = (Upload *)output;
    while (bytes.length) {
        Buffer *filling = &slot_of(self, self->started)->bytes;
        size_t room = S3_UPLOAD_MEMORY / (size_t)slots_for(self->started) - filling->length;
        size_t length = LESSER(bytes.length, room);
        buffer_append_bytes(filling, bytes.bytes, length);
        bytes = (Text){bytes.bytes + length, bytes.length - length};
        if (!room && !start_part(self, error))
            return false;
    }
    return true;
}

static bool upload_seal(Output *output, Error *error) {
    Upload *self = (Upload *)output;
    Text first = self->started ? TEXT("") : buffer_text(&self->slots->bytes);
    if (!self->started && (!first.length || held_back + first.length <= PART_SIZE)) {
        held_back += self->held = first.length;
        buffer_append(&self->body, first);
    } else if (start_part(self, error) && await_parts(self, 0, error)) {
        buffer_append(&self->body, TEXT("</CompleteMultipartUpload>"));
    } else {
        return false;
    }
    empty_slots(self);
    free(self->slots);
    self->slots = NULL;
    return true;
}

static bool upload_publish(Output *output, UNUSED Publication *publication, Error *error) {
    Upload *self = (Upload *)output;
    Arena arena = {0};
    HttpReply reply;
    fault_point("place.publish");
    const char *query = self->id ? arena_format(&arena, "uploadId=%s", self->id) : "";
    bool ok = call(self, self->id ? "POST" : "PUT", query, buffer_text(&self->body), &arena, &reply, error);
    if (ok && self->id && !s3_element(reply.body, "CompleteMultipartUploadResult", &arena))
        ok = error_set(error, ERROR_ENVIRONMENT, "%s: the store did not confirm the upload", self->object->place);
    if (ok)
        self->id = NULL;
    arena_free(&arena);
    return ok;
}

static void upload_close(Output *output) {
    Upload *self = (Upload *)output;
    empty_slots(self);
    if (self->id)
        abort_upload(self, self->id);
    held_back -= self->held;
    free(self->slots);
    buffer_free(&self->body);
    arena_free(&self->arena);
    free(self);
}

bool s3_create(const char *place, const PlaceAccess *access, UNUSED const char *token, Output **output, Error *error) {
    Upload *self = memory_allocate(sizeof *self);
    self->output = (Output){upload_write, upload_seal, upload_publish, upload_close};
    self->slots = memory_allocate(SLOT_COUNT * sizeof(Slot));
    if (!s3_locate(place, access, &self->arena, &self->object, error)) {
        upload_close(&self->output);
        return false;
    }
    *output = &self->output;
    return true;
}
