#include "io/filter.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <stdlib.h>

#define PIECE_SIZE (128 * KIB)

// A step may need room for a whole character.
enum {
    LEAST_ROOM = 32
};

typedef struct {
    Input input;
    Filter *filter;
    Input *below;
    const char *place;
    Flow flow;
    char *piece;
    char spare[LEAST_ROOM];
    Text spared; // Made for a caller with too little room.
    Error failure;
} FilterInput;

static bool refill(FilterInput *self, Error *error) {
    size_t kept = self->flow.in.length, length;
    memmove(self->piece, self->flow.in.bytes, kept);
    if (!input_read(self->below, self->piece + kept, PIECE_SIZE - kept, &length, error))
        return false;
    self->flow.in = (Text){self->piece, kept + length};
    self->flow.ending = !length;
    return true;
}

static bool advance(FilterInput *self, Error *error) {
    Flow *flow = &self->flow, before = *flow;
    if (!self->filter->step(self->filter, flow, error))
        return error_prefix(error, "%s", self->place);
    if (flow->done || flow->room != before.room || flow->in.length != before.in.length)
        return true;
    return flow->ending ? error_set(error, ERROR_DATA, "%s: %s", self->place, self->filter->cut_off)
                        : refill(self, error);
}

static bool produce(FilterInput *self, char *bytes, size_t capacity, size_t *length, Error *error) {
    self->flow.out = bytes;
    self->flow.room = capacity;
    while (self->flow.room == capacity && !self->flow.done && self->failure.kind == ERROR_NONE)
        if (!advance(self, error))
            self->failure = *error;
    *length = capacity - self->flow.room;
    if (*length || self->failure.kind == ERROR_NONE)
        return true;
    *error = self->failure;
    return false;
}

static bool read_filtered(Input *input, char *bytes, size_t capacity, size_t *length, Error *error) {
    FilterInput *self = (FilterInput *)input;
    if (!self->spared.length) {
        if (capacity >= LEAST_ROOM)
            return produce(self, bytes, capacity, length, error);
        self->spared.bytes = self->spare;
        if (!produce(self, self->spare, LEAST_ROOM, &self->spared.length, error))
            return false;
    }
    *length = LESSER(capacity, self->spared.length);
    memcpy(bytes, self->spared.bytes, *length);
    self->spared = (Text){self->spared.bytes + *length, self->spared.length - *length};
    return true;
}

static void close_input(Input *input) {
    FilterInput *self = (FilterInput *)input;
    self->filter->destroy(self->filter);
    self->below->close(self->below);
    free(self->piece);
    free(self);
}

Input *filter_input(Filter *filter, Input *below, const char *place) {
    FilterInput *self = memory_allocate(sizeof *self);
    *self = (FilterInput){{.read = read_filtered, .close = close_input}, filter, below, place, .flow.in = TEXT(""),
                          .piece = memory_resize(NULL, PIECE_SIZE)};
    return &self->input;
}

typedef struct {
    Output output;
    Filter *filter;
    Output *below;
    const char *place;
    char *piece;
    size_t length;
    Buffer carried; // The start of a character whose end is yet to be written.
} FilterOutput;

static bool flush(FilterOutput *self, Error *error) {
    Text made = {self->piece, self->length};
    self->length = 0;
    return !made.length || self->below->write(self->below, made, error);
}

// Steps until the filter gets no further.
static bool run(FilterOutput *self, Flow *flow, Error *error) {
    for (bool moved = true; moved && !flow->done && (flow->in.length || flow->ending);) {
        if (self->length > PIECE_SIZE / 2 && !flush(self, error))
            return false;
        flow->out = self->piece + self->length;
        flow->room = PIECE_SIZE - self->length;
        Flow before = *flow;
        if (!self->filter->step(self->filter, flow, error))
            return error_prefix(error, "%s", self->place);
        self->length = PIECE_SIZE - flow->room;
        moved = flow->room != before.room || flow->in.length != before.in.length;
    }
    return true;
}

static bool write_filtered(Output *output, Text bytes, Error *error) {
    FilterOutput *self = (FilterOutput *)output;
    Buffer joined = self->carried;
    self->carried = (Buffer){0};
    if (joined.length)
        buffer_append(&joined, bytes);
    Flow flow = {.in = joined.length ? buffer_text(&joined) : bytes};
    bool ok = run(self, &flow, error);
    if (ok)
        buffer_append(&self->carried, flow.in);
    buffer_free(&joined);
    return ok;
}

static bool seal_filtered(Output *output, Error *error) {
    FilterOutput *self = (FilterOutput *)output;
    Flow flow = {.in = buffer_text(&self->carried), .ending = true};
    return run(self, &flow, error) &&
           (flow.done || error_set(error, ERROR_DATA, "%s: %s", self->place, self->filter->cut_off)) &&
           flush(self, error);
}

static void close_output(Output *output) {
    FilterOutput *self = (FilterOutput *)output;
    self->filter->destroy(self->filter);
    buffer_free(&self->carried);
    free(self->piece);
    free(self);
}

Output *filter_output(Filter *filter, Output *below, const char *place) {
    FilterOutput *self = memory_allocate(sizeof *self);
    *self = (FilterOutput){{.write = write_filtered, .seal = seal_filtered, .close = close_output},
                           filter,
                           below,
                           place,
                           .piece = memory_resize(NULL, PIECE_SIZE)};
    return &self->output;
}
