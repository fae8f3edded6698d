#include "base/fault.h"
#include "base/library.h"
#include "base/memory.h"
#include "io/gzip.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#define CALLS(X)                                                                                                       \
    X(isal_inflate_init)                                                                                               \
    X(isal_inflate) X(isal_gzip_header_init) X(isal_read_gzip_header) X(isal_deflate_init) X(isal_deflate)

static struct { CALLS(LIBRARY_POINTER) } isal;
static const char *const names[] = {CALLS(LIBRARY_NAME) NULL};
static Library library = {.file = "libisal.so.2", .package = "libisal2", .names = names, .pointers = &isal};

static bool installed(void) {
    Error ignored;
    return !fault_point("gzip.isal") && library_load(&library, &ignored);
}

static void destroy(Filter *filter) {
    free(filter);
}

typedef struct {
    Filter filter;
    enum {
        BEFORE_MEMBER,
        IN_HEADER,
        IN_BODY
    } stage;
    struct isal_gzip_header header;
    struct inflate_state state;
} Decoder;

// isal_inflate can read the header too, but forgets its flags if the input ends within it.
static int decode_some(Decoder *self) {
    if (self->stage == IN_HEADER) {
        int status = isal.isal_read_gzip_header(&self->state, &self->header);
        if (status != ISAL_DECOMP_OK)
            return status == ISAL_END_INPUT ? ISAL_DECOMP_OK : status;
        self->stage = IN_BODY;
        self->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    }
    return isal.isal_inflate(&self->state);
}

static bool decode(Filter *filter, Flow *flow, Error *error) {
    Decoder *self = (Decoder *)filter;
    struct inflate_state *state = &self->state;
    if (self->stage == BEFORE_MEMBER) {
        isal.isal_inflate_init(state);
        isal.isal_gzip_header_init(&self->header);
        self->stage = IN_HEADER;
    }
    state->next_in = (uint8_t *)flow->in.bytes;
    state->avail_in = flow_portion(flow->in.length);
    state->next_out = (uint8_t *)flow->out;
    state->avail_out = flow_portion(flow->room);
    int status = decode_some(self);
    flow_reach(flow, state->next_in, state->next_out);
    flow->done = state->block_state == ISAL_BLOCK_FINISH;
    if (flow->done)
        self->stage = BEFORE_MEMBER;
    return status == ISAL_DECOMP_OK || error_set(error, ERROR_DATA, GZIP_DAMAGED);
}

Filter *isal_member_decoder(void) {
    if (!installed())
        return NULL;
    Decoder *self = memory_allocate(sizeof *self);
    self->filter = (Filter){decode, destroy, GZIP_CUT_OFF};
    return &self->filter;
}

typedef struct {
    Filter filter;
    struct isal_zstream stream;
    _Alignas(16) uint8_t work[ISAL_DEF_LVL2_DEFAULT];
} Encoder;

static bool encode(Filter *filter, Flow *flow, Error *error) {
    struct isal_zstream *stream = &((Encoder *)filter)->stream;
    stream->next_in = (uint8_t *)flow->in.bytes;
    stream->avail_in = flow_portion(flow->in.length);
    stream->next_out = (uint8_t *)flow->out;
    stream->avail_out = flow_portion(flow->room);
    stream->end_of_stream = flow->ending;
    int status = isal.isal_deflate(stream);
    flow_reach(flow, stream->next_in, stream->next_out);
    flow->done = stream->internal_state.state == ZSTATE_END;
    return status == COMP_OK || error_set(error, ERROR_ENVIRONMENT, "ISA-L cannot compress it (%d)", status);
}

Filter *isal_encoder(void) {
    if (!installed())
        return NULL;
    Encoder *self = memory_allocate(sizeof *self);
    self->filter = (Filter){encode, destroy, GZIP_CUT_OFF};
    isal.isal_deflate_init(&self->stream);
    self->stream.gzip_flag = IGZIP_GZIP;
    self->stream.level = 2;
    self->stream.level_buf = self->work;
    self->stream.level_buf_size = sizeof self->work;
    return &self->filter;
}
