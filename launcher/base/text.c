#include "base/text.h"

#include <ctype.h>

Text text_trim(Text text) {
    while (text.length && isspace((unsigned char)text.bytes[0]))
        text = (Text){text.bytes + 1, text.length - 1};
    while (text.length && isspace((unsigned char)text.bytes[text.length - 1]))
        text.length--;
    return text;
}

Text text_clip(Text text, size_t most) {
    if (text.length <= most)
        return text;
    while (most && text_continues(text.bytes[most]))
        most--;
    return (Text){text.bytes, most};
}

bool text_split(Text *rest, char separator, Text *part) {
    if (!rest->length)
        return false;
    const char *end = memchr(rest->bytes, separator, rest->length);
    *part = (Text){rest->bytes, end ? (size_t)(end - rest->bytes) : rest->length};
    size_t taken = part->length + (end != NULL);
    *rest = (Text){rest->bytes + taken, rest->length - taken};
    return true;
}

enum {
    LONGEST_NAME = 64
};

// Edits between two names, ignoring case; swapping neighbours is one edit.
static size_t edit_distance(Text a, Text b) {
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a.bytes[i - 1]) != tolower((unsigned char)b.bytes[j - 1]);
            cost[i][j] = LESSER(cost[i - 1][j - 1] + differ, LESSER(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.bytes[i - 1] == b.bytes[j - 2] && a.bytes[i - 2] == b.bytes[j - 1])
                cost[i][j] = LESSER(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.length][b.length];
}

void nearest_offer(Nearest *nearest, const char *candidate) {
    Text wanted = text_clip(text_of(nearest->wanted), LONGEST_NAME);
    size_t distance = edit_distance(wanted, text_clip(text_of(candidate), LONGEST_NAME));
    if (distance <= GREATER(1, (wanted.length + 1) / 3) && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
