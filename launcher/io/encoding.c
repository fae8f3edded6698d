// Text encodings, through iconv.
#include "base/memory.h"
#include "io/filter.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    Filter filter;
    iconv_t converter;
    const char *encoding;
    bool decoding;
    uint64_t taken;
    uint64_t line;
} Encoding;

bool encoding_converts(const char *encoding) {
    return encoding && strcasecmp(encoding, "UTF-8") != 0 && strcasecmp(encoding, "UTF8") != 0;
}

static uint64_t count_lines(const char *start, const char *end) {
    uint64_t count = 0;
    for (; (start = memchr(start, '\n', (size_t)(end - start))); start++)
        count++;
    return count;
}

static bool refuse(const Encoding *self, Text rest, Error *error) {
    if (self->decoding)
        return error_set(error, ERROR_DATA,
                         "line %" PRIu64 ": the byte 0x%02X at offset %" PRIu64
                         " is not valid in %s; set encoding: to the one that the file was saved in",
                         self->line, (unsigned char)rest.bytes[0], self->taken, self->encoding);
    int length = 1;
    while ((size_t)length < rest.length && text_continues(rest.bytes[length]))
        length++;
    return error_set(error, ERROR_DATA,
                     "line %" PRIu64 ": %s has no \"%.*s\"; replace it or choose another encoding:", self->line,
                     self->encoding, length, rest.bytes);
}

static bool convert(Filter *filter, Flow *flow, Error *error) {
    Encoding *self = (Encoding *)filter;
    char *in = (char *)flow->in.bytes, *out = flow->out;
    size_t left = flow->in.length, room = flow->room;
    bool closing = flow->ending && !left;
    bool whole = iconv(self->converter, closing ? NULL : &in, &left, &out, &room) != (size_t)-1;
    bool invalid = !whole && errno == EILSEQ;
    self->line += self->decoding ? count_lines(flow->out, out) : count_lines(flow->in.bytes, in);
    self->taken += flow->in.length - left;
    flow_advance(flow, flow->in.length - left, flow->room - room);
    flow->done = closing && whole;
    return !invalid || refuse(self, flow->in, error);
}

static void destroy(Filter *filter) {
    iconv_close(((Encoding *)filter)->converter);
    free(filter);
}

// Suffixes such as //IGNORE would drop characters in silence.
static bool create(const char *encoding, bool decoding, Filter **filter, Error *error) {
    iconv_t converter = NULL;
    bool plain = *encoding && !strchr(encoding, '/');
    if (plain)
        converter = decoding ? iconv_open("UTF-8", encoding) : iconv_open(encoding, "UTF-8");
    if ((intptr_t)converter == -1 && errno == ENOMEM)
        memory_exhausted();
    if (!plain || (intptr_t)converter == -1)
        return error_set(error, ERROR_USAGE,
                         "unknown encoding \"%s\"; use a name that `iconv --list` shows, such as windows-1252, "
                         "ISO-8859-1 or UTF-16",
                         encoding);
    Encoding *self = memory_allocate(sizeof *self);
    *self = (Encoding){{convert, destroy, "it ends in the middle of a character; check encoding:"},
                       converter,
                       encoding,
                       decoding,
                       .line = 1};
    *filter = &self->filter;
    return true;
}

bool encoding_decoder(const char *encoding, Filter **filter, Error *error) {
    return create(encoding, true, filter, error);
}

bool encoding_encoder(const char *encoding, Filter **filter, Error *error) {
    return create(encoding, false, filter, error);
}
