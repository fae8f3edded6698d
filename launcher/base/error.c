#include "base/error.h"

#include "base/buffer.h"
#include "base/path.h"
#include "base/secret.h"

#include <errno.h>
#include <string.h>

#define APPEND_ARGUMENTS(buffer, format)                                                                               \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        buffer_format_list(buffer, format, arguments);                                                                 \
        va_end(arguments);                                                                                             \
    } while (0)

// Secrets go before the cut, which could otherwise leave half of one behind.
static void take_message(Error *error, Buffer *message) {
    Buffer clean = {0};
    secret_redact(message);
    path_shorten_all(message);
    buffer_append_printable(&clean, buffer_text(message));
    Text kept = text_clip(buffer_text(&clean), sizeof error->message - 1);
    memcpy(error->message, kept.bytes, kept.length);
    error->message[kept.length] = '\0';
    buffer_free(&clean);
    buffer_free(message);
}

void error_format(Error *error, ErrorKind kind, const char *format, ...) {
    Buffer message = {0};
    APPEND_ARGUMENTS(&message, format);
    error->kind = kind;
    error->code[0] = '\0';
    take_message(error, &message);
}

void error_format_errno(Error *error, const char *format, ...) {
    char space[128];
    const char *reason = strerror_r(errno, space, sizeof space);
    Buffer message = {0};
    APPEND_ARGUMENTS(&message, format);
    error_format(error, ERROR_ENVIRONMENT, "%s: %s", buffer_string(&message), reason);
    buffer_free(&message);
}

void error_format_prefix(Error *error, const char *format, ...) {
    Buffer message = {0};
    APPEND_ARGUMENTS(&message, format);
    buffer_format(&message, ": %s", error->message);
    take_message(error, &message);
}

void error_format_suffix(Error *error, const char *format, ...) {
    Buffer message = {0};
    buffer_format(&message, "%s; ", error->message);
    APPEND_ARGUMENTS(&message, format);
    take_message(error, &message);
}
