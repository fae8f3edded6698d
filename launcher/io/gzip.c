#include "io/gzip.h"

#include "base/memory.h"
#include "io/compression.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS
};

typedef struct {
    Filter filter;
    z_stream stream;
} Zlib;

static int run_zlib(z_stream *stream, int (*call)(z_streamp, int), int flush, Flow *flow) {
    stream->next_in = (Bytef *)flow->in.bytes;
    stream->avail_in = flow_portion(flow->in.length);
    stream->next_out = (Bytef *)flow->out;
    stream->avail_out = flow_portion(flow->room);
    int status = call(stream, flush);
    if (status == Z_MEM_ERROR)
        memory_exhausted();
    flow_reach(flow, stream->next_in, stream->next_out);
    flow->done = status == Z_STREAM_END;
    return status == Z_STREAM_END || status == Z_BUF_ERROR ? Z_OK : status;
}

static bool zlib_decode(Filter *filter, Flow *flow, Error *error) {
    z_stream *stream = &((Zlib *)filter)->stream;
    if (run_zlib(stream, inflate, Z_NO_FLUSH, flow) != Z_OK)
        return error_set(error, ERROR_DATA, GZIP_DAMAGED);
    if (flow->done)
        inflateReset(stream);
    return true;
}

static bool zlib_encode(Filter *filter, Flow *flow, Error *error) {
    int status = run_zlib(&((Zlib *)filter)->stream, deflate, flow->ending ? Z_FINISH : Z_NO_FLUSH, flow);
    return status == Z_OK || error_set(error, ERROR_ENVIRONMENT, "zlib cannot compress it (%d)", status);
}

static void zlib_destroy(Filter *filter) {
    (filter->step == zlib_decode ? inflateEnd : deflateEnd)(&((Zlib *)filter)->stream);
    free(filter);
}

static Filter *zlib_create(bool decoding) {
    Zlib *self = memory_allocate(sizeof *self);
    self->filter = (Filter){decoding ? zlib_decode : zlib_encode, zlib_destroy, GZIP_CUT_OFF};
    int status = decoding ? inflateInit2(&self->stream, GZIP_WINDOW_BITS)
                          : deflateInit2(&self->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8, 0);
    if (status != Z_OK)
        memory_exhausted();
    return &self->filter;
}

// A file is one member or several, perhaps padded with zeros.
typedef struct {
    Filter filter;
    Filter *member;
    bool between;
} Members;

static bool decode_members(Filter *filter, Flow *flow, Error *error) {
    Members *self = (Members *)filter;
    while (self->between && flow->in.length && !flow->in.bytes[0])
        flow_advance(flow, 1, 0);
    if (!self->between || flow->in.length) {
        if (!self->member->step(self->member, flow, error))
            return false;
        self->between = flow->done;
    }
    flow->done = self->between && flow->ending && !flow->in.length;
    return true;
}

static void destroy_members(Filter *filter) {
    Filter *member = ((Members *)filter)->member;
    member->destroy(member);
    free(filter);
}

static bool unpack(const char *place, UNUSED const PlaceAccess *access, Input **input, UNUSED Error *error) {
    Members *self = memory_allocate(sizeof *self);
    Filter *fast = isal_member_decoder();
    *self = (Members){{decode_members, destroy_members, GZIP_CUT_OFF}, .member = fast ? fast : zlib_create(true)};
    *input = filter_input(&self->filter, *input, place);
    return true;
}

static bool pack(const char *place, UNUSED const PlaceAccess *access, Output *below, Output **output,
                 UNUSED Error *error) {
    Filter *fast = isal_encoder();
    *output = filter_output(fast ? fast : zlib_create(false), below, place);
    return true;
}

const Compression gzip_compression = {".gz", 640 * KIB, unpack, pack};
