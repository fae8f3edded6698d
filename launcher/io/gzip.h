// The two libraries that can do gzip's work. ISA-L is several times as fast, but has no static build and is not on
// every platform; zlib is always linked in.
#pragma once

#include "io/filter.h"

#define GZIP_CUT_OFF "the gzip data ends too early; the file is cut off or still being written"
#define GZIP_DAMAGED "the gzip data is damaged, or is not gzip; get the file again"

// The decoder of one member. It sets `done` at the member's end, whatever follows; its next step starts another.
// Both are NULL if ISA-L is not installed.
Filter *isal_member_decoder(void);
Filter *isal_encoder(void);
