// Finds where a JSON object or array ends, by its brackets alone, in text that may come a piece at a time.
#pragma once

#include "base/text.h"

typedef struct {
    uint64_t depth; // Brackets that are open.
    bool in_string;
    bool escaped;   // The next byte follows a backslash.
    uint64_t lines; // Line feeds passed.
} JsonNesting;

// Goes on until the depth is 0, which it must not be at first, or to the text's end. Returns the bytes passed. The text
// may be read PADDING past its end.
size_t json_nesting_pass(JsonNesting *nesting, Text text);
