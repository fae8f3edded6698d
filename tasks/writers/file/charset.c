#include "tasks/writers/file/charset.h"

#include "base/memory.h"
#include "data/utf8.h"

#include <errno.h>
#include <strings.h>

bool charset_measure(Charset *charset, Text text, size_t *size, Error *error) {
    *size = text.length;
    if (!charset->name || utf8_is_ascii(text))
        return true;
    if (!charset->converter) {
        iconv_t converter = iconv_open(charset->name, "UTF-8");
        if ((intptr_t)converter == -1 && errno == ENOMEM)
            memory_exhausted();
        if ((intptr_t)converter == -1)
            return error_set(error, ERROR_DATA, "cannot be written in the unknown encoding %s", charset->name);
        charset->converter = converter;
    }
    char *in = (char *)text.bytes;
    for (*size = 0; text.length;) {
        char encoded[256], *out = encoded;
        size_t room = sizeof encoded;
        if (iconv(charset->converter, &in, &text.length, &out, &room) == (size_t)-1 && errno != E2BIG)
            return error_set(error, ERROR_DATA, "has the character \"%.*s\", which %s lacks; choose another encoding:",
                             (int)utf8_offset((Text){in, text.length}, 1), in, charset->name);
        *size += sizeof encoded - room;
    }
    return true;
}

void charset_close(Charset *charset) {
    if (charset->converter)
        iconv_close(charset->converter);
}

bool charset_is_wide(const char *name) {
    return name && (strncasecmp(name, "UTF", 3) == 0 || strncasecmp(name, "UCS", 3) == 0) && !strchr(name, '8');
}

bool charset_needs_mark(const char *name) {
    return !name || (strncasecmp(name, "UTF", 3) == 0 && strpbrk(name, "8Ee"));
}
