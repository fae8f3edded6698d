// What text comes to in a file's `encoding:`, so that one record can be refused before the sink refuses the file.
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <iconv.h>

// Start from {.name = encoding}; NULL is UTF-8. One thread uses it at a time.
typedef struct {
    const char *name;
    iconv_t converter;
} Charset;

// The text's size in bytes, with one for each ASCII character. The ERROR_DATA for a character that the encoding lacks
// goes on a sentence that starts with the text.
MUST_CHECK bool charset_measure(Charset *charset, Text text, size_t *size, Error *error);

void charset_close(Charset *charset);

// Whether it takes more than a byte for ASCII characters, as UTF-16 does.
bool charset_is_wide(const char *name);

// Whether it has a byte order mark, which iconv does not add by itself.
bool charset_needs_mark(const char *name);
