#include "base/log.h"
#include "base/secret.h"
#include "cli/setup.h"
#include "component/credentials.h"
#include "config/document.h"
#include "config/environment.h"

#include <stdio.h>
#include <sys/stat.h>

enum {
    LONGEST_LINE = 240
};

// A line that may hold a password is not shown: in a file that could not be read, nothing has registered it.
static bool is_safe_to_show(Text line) {
    bool has_user = memmem(line.bytes, line.length, "://", 3) && memchr(line.bytes, '@', line.length);
    return line.length && line.length <= LONGEST_LINE && !has_user && !credentials_named(line) &&
           !secret_shows_in(line) && !memmem(line.bytes, line.length, "uthorization", 12) &&
           !memchr(line.bytes, 0, line.length);
}

static void show_line(Location location, Text text, Buffer *out) {
    Text line = document_line(text, location.line);
    if (!is_safe_to_show(line))
        return;
    buffer_format(out, "%5u | ", location.line);
    buffer_append_printable(out, line);
    buffer_format(out, "\n      | ");
    for (size_t i = 0, column = 1; i < line.length && column < location.column; i++) {
        if (text_continues(line.bytes[i]))
            continue;
        buffer_append_char(out, line.bytes[i] == '\t' ? '\t' : ' ');
        column++;
    }
    buffer_format(out, "^\n");
}

// Empty for a pipe, which cannot be read again.
static Text read_again(const char *file, Arena *arena) {
    struct stat status;
    Text text;
    Error error;
    return stat(file, &status) == 0 && S_ISREG(status.st_mode) && document_read(file, arena, &text, &error) ? text
                                                                                                            : TEXT("");
}

void setup_report(const Problems *problems) {
    const char *file = "";
    Text text = TEXT("");
    for (const Problem *problem = problems->items; problem < problems->items + problems->count; problem++) {
        Location at = problem->location;
        if (!at.file || environment_logs_json()) {
            if (at.file)
                log_error("%s:%u:%u: %s", at.file, at.line, at.column, problem->message);
            else
                log_error("%s", problem->message);
            continue;
        }
        if (strcmp(file, at.file) != 0)
            text = read_again(file = at.file, problems->arena);
        Buffer out = {0};
        buffer_format(&out, "%s:%u:%u: %s\n", at.file, at.line, at.column, problem->message);
        secret_redact(&out);
        show_line(at, text, &out);
        fputs(buffer_string(&out), stderr);
        buffer_free(&out);
    }
    if (problems->count == PROBLEMS_MOST)
        log_error("there may be more problems than these %d", PROBLEMS_MOST);
}
