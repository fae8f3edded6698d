#include "base/memory.h"
#include "io/compression.h"
#include "io/filter.h"

#include <stdlib.h>
#include <zstd.h>

#define CUT_OFF "the zstd data ends too early; the file is cut off or still being written"

typedef struct {
    Filter filter;
    ZSTD_DCtx *decoder;
    ZSTD_CCtx *encoder;
    bool between_frames;
} Zstd;

static bool decode(Filter *filter, Flow *flow, Error *error) {
    Zstd *self = (Zstd *)filter;
    if (!self->between_frames || flow->in.length) {
        ZSTD_inBuffer in = {flow->in.bytes, flow->in.length, 0};
        ZSTD_outBuffer out = {flow->out, flow->room, 0};
        size_t status = ZSTD_decompressStream(self->decoder, &out, &in);
        flow_advance(flow, in.pos, out.pos);
        if (ZSTD_isError(status))
            return error_set(error, ERROR_DATA, "the zstd data is damaged, or is not zstd (%s); get the file again",
                             ZSTD_getErrorName(status));
        self->between_frames = status == 0;
    }
    flow->done = self->between_frames && flow->ending && !flow->in.length;
    return true;
}

static bool encode(Filter *filter, Flow *flow, Error *error) {
    ZSTD_inBuffer in = {flow->in.bytes, flow->in.length, 0};
    ZSTD_outBuffer out = {flow->out, flow->room, 0};
    size_t left =
        ZSTD_compressStream2(((Zstd *)filter)->encoder, &out, &in, flow->ending ? ZSTD_e_end : ZSTD_e_continue);
    flow_advance(flow, in.pos, out.pos);
    flow->done = flow->ending && left == 0;
    return !ZSTD_isError(left) ||
           error_set(error, ERROR_ENVIRONMENT, "zstd cannot compress it: %s", ZSTD_getErrorName(left));
}

static void destroy(Filter *filter) {
    ZSTD_freeDCtx(((Zstd *)filter)->decoder);
    ZSTD_freeCCtx(((Zstd *)filter)->encoder);
    free(filter);
}

static bool unpack(const char *place, UNUSED const PlaceAccess *access, Input **input, UNUSED Error *error) {
    Zstd *self = memory_allocate(sizeof *self);
    *self = (Zstd){{decode, destroy, CUT_OFF}, .decoder = ZSTD_createDCtx()};
    if (!self->decoder)
        memory_exhausted();
    *input = filter_input(&self->filter, *input, place);
    return true;
}

static bool pack(const char *place, UNUSED const PlaceAccess *access, Output *below, Output **output,
                 UNUSED Error *error) {
    Zstd *self = memory_allocate(sizeof *self);
    *self = (Zstd){{encode, destroy, CUT_OFF}, .encoder = ZSTD_createCCtx()};
    if (!self->encoder)
        memory_exhausted();
    ZSTD_CCtx_setParameter(self->encoder, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(self->encoder, ZSTD_c_checksumFlag, 1);
    *output = filter_output(&self->filter, below, place);
    return true;
}

const Compression zstd_compression = {".zst", 1536 * KIB, unpack, pack};
