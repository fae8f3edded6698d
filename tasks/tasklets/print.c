#include "base/fault.h"
#include "base/secret.h"
#include "component/tasklet.h"

#include <stdio.h>

typedef struct {
    const char *text;
} Settings;

static const Option options[] = {
    {"print", OPTION_TEXT, offsetof(Settings, text), .help = "The text. A line end is added unless it has one.",
     .required = true},
    {0},
};

static bool print_line(const void *object, UNUSED const Host *host, UNUSED TaskletRun *run, Error *error) {
    const Settings *settings = object;
    Buffer line = {0};
    buffer_append(&line, text_of(settings->text));
    // Platforms keep stdout in the same log as stderr.
    secret_redact(&line);
    if (!text_ends_with(buffer_text(&line), TEXT("\n")))
        buffer_append_char(&line, '\n');
    bool printed =
        !fault_point("print.write") && fwrite(line.bytes, 1, line.length, stdout) == line.length && fflush(stdout) == 0;
    if (!printed)
        error_format_errno(error, "cannot write to stdout");
    buffer_free(&line);
    return printed;
}

const Component print_tasklet = {
    .kind = COMPONENT_TASKLET,
    .name = "print",
    .summary = "Writes a line to stdout.",
    .example = "print: Hello, ${who}!",
    .options = options,
    .settings_size = sizeof(Settings),
    .tasklet = &(const TaskletClass){.run = print_line},
};
