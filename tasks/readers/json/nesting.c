#include "tasks/readers/json/nesting.h"

#include "tasks/readers/masks.h"

INLINE size_t pass_with(MaskSet set, JsonNesting *nesting, Text text) {
    for (size_t at = 0; at < text.length; at += 64) {
        const char *bytes = text.bytes + at;
        uint64_t valid = mask_below(text.length - at), last = valid ^ valid >> 1, escaped = nesting->escaped;
        nesting->escaped = false;
        for (uint64_t slashes = set.equal(bytes, '\\') & valid & ~escaped; slashes;
             slashes &= ~((slashes & -slashes) * 3)) {
            escaped |= (slashes & -slashes) << 1;
            nesting->escaped = (slashes & -slashes) == last;
        }
        uint64_t inside = set.parity(set.equal(bytes, '"') & ~escaped) ^ -(uint64_t)nesting->in_string;
        uint64_t opening = set.equal(bytes, '{') | set.equal(bytes, '['),
                 closing = set.equal(bytes, '}') | set.equal(bytes, ']');
        uint64_t feeds = set.equal(bytes, '\n') & valid;
        nesting->in_string = (inside & last) != 0;
        for (uint64_t brackets = (opening | closing) & valid & ~inside; brackets; brackets &= brackets - 1) {
            uint64_t bracket = brackets & -brackets;
            nesting->depth += opening & bracket ? 1 : UINT64_MAX;
            if (!nesting->depth) {
                *nesting = (JsonNesting){.lines = nesting->lines + mask_count(feeds & (bracket - 1))};
                return at + mask_first(bracket) + 1;
            }
        }
        nesting->lines += mask_count(feeds);
    }
    return text.length;
}

MASKS_PORTABLE_FUNCTION static size_t pass_portable(JsonNesting *nesting, Text text) {
    return pass_with(MASKS_PORTABLE, nesting, text);
}

MASKS_VECTOR_FUNCTION static size_t pass_vector(JsonNesting *nesting, Text text) {
    return pass_with(MASKS_VECTOR, nesting, text);
}

size_t json_nesting_pass(JsonNesting *nesting, Text text) {
    return masks_have_vectors() ? pass_vector(nesting, text) : pass_portable(nesting, text);
}
