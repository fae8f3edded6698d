#include "base/log.h"
#include "component/tasklet.h"

typedef struct {
    const char *message;
    int level;
} Settings;

// In the order of LogLevel.
static const char *const levels[] = {"debug", "info", "warn", "error", NULL};

static const Option options[] = {
    {"log", OPTION_TEXT, offsetof(Settings, message), .help = "The message.", .required = true},
    {"level", OPTION_CHOICE, offsetof(Settings, level), .help = "Its level. No level fails the step.",
     .fallback = "info", .choices = levels},
    {0},
};

static bool log_message(const void *object, UNUSED const Host *host, UNUSED TaskletRun *run, UNUSED Error *error) {
    const Settings *settings = object;
    log_write((LogLevel)settings->level, NULL, "%s", settings->message ? settings->message : "");
    return true;
}

const Component log_tasklet = {
    .kind = COMPONENT_TASKLET,
    .name = "log",
    .summary = "Writes a message to the log.",
    .example = "log: ${steps.load.skipped} orders were rejected\nlevel: warn",
    .options = options,
    .settings_size = sizeof(Settings),
    .tasklet = &(const TaskletClass){.run = log_message},
};
