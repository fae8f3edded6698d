// Layers that turn one stream of bytes into another: compression and encodings.
#pragma once

#include "io/stream.h"

// A step takes what it can off `in` and moves `out` past what it makes.
typedef struct {
    Text in;
    bool ending; // Nothing follows `in`.
    char *out;
    size_t room;
    bool done; // Set by the step, when `ending`, once all is out and the stream is whole.
} Flow;

typedef struct Filter {
    // Its errors do not name the place. One that gets nowhere when `ending` has met a stream that is cut off.
    bool (*step)(struct Filter *filter, Flow *flow, Error *error);
    void (*destroy)(struct Filter *filter);
    const char *cut_off; // The message for that.
} Filter;

INLINE void flow_advance(Flow *flow, size_t taken, size_t made) {
    flow->in = (Text){flow->in.bytes + taken, flow->in.length - taken};
    flow->out += made;
    flow->room -= made;
}

// The same, for a library that moves pointers.
INLINE void flow_reach(Flow *flow, const void *in, const void *out) {
    flow_advance(flow, (size_t)((const char *)in - flow->in.bytes), (size_t)((const char *)out - flow->out));
}

// As much of a length as a library with 32-bit counts can take.
INLINE uint32_t flow_portion(size_t length) {
    return (uint32_t)LESSER(length, 1024 * MIB);
}

// Both take the filter over. The input yields what precedes any damage, then the error.
Input *filter_input(Filter *filter, Input *below, const char *place);
Output *filter_output(Filter *filter, Output *below, const char *place);

// From an encoding to UTF-8, and back. ERROR_USAGE for a name that iconv lacks.
MUST_CHECK bool encoding_decoder(const char *encoding, Filter **filter, Error *error);
MUST_CHECK bool encoding_encoder(const char *encoding, Filter **filter, Error *error);

// False for NULL and UTF-8.
bool encoding_converts(const char *encoding);
