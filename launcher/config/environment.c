#include "config/environment.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/variable.h"
#include "component/option_value.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

// cgroup v1 writes "no limit" as a number near 2^63.
#define NO_MEMORY_LIMIT 1e18

// Cloud Foundry limits a task's memory but shows it every CPU of its host.
#define MEMORY_A_THREAD (2 * MIB)

// A CronJob ends its Jobs' names in minutes since 1970. Fewer than these are a date typed by hand, as in load-20240301.
#define FIRST_CRON_MINUTE 26000000

static bool logs_json;

// The start of a small file; empty if there is none.
static Text read_start(const char *folder, const char *name, char *bytes, size_t capacity) {
    char path[PATH_MAX];
    int descriptor =
        snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, bytes, capacity - 1);
    if (descriptor >= 0)
        close(descriptor);
    bytes[GREATER(length, 0)] = '\0';
    return text_of(bytes);
}

// The file's first number, divided by its second if it has one. Infinite for "max", -1 or no file.
static double read_limit(const char *folder, const char *name) {
    char bytes[64], *rest;
    double first = strtod(read_start(folder, name, bytes, sizeof bytes).bytes, &rest), second = strtod(rest, NULL);
    return first <= 0 ? INFINITY : second > 0 ? first / second : first;
}

typedef struct {
    double cpus;
    double memory;
} Limits;

static void read_unified(const char *folder, Limits *limits) {
    limits->cpus = fmin(limits->cpus, read_limit(folder, "cpu.max"));
    limits->memory = fmin(limits->memory, read_limit(folder, "memory.max"));
}

static void read_cpu(const char *folder, Limits *limits) {
    double quota = read_limit(folder, "cpu.cfs_quota_us");
    if (isfinite(quota))
        limits->cpus = fmin(limits->cpus, quota / fmin(read_limit(folder, "cpu.cfs_period_us"), 1e6));
}

static void read_memory(const char *folder, Limits *limits) {
    limits->memory = fmin(limits->memory, read_limit(folder, "memory.limit_in_bytes"));
}

// In a container the mount's top is often the process's own group, whatever path the kernel reports.
static void read_upwards(const char *root, const char *mount, Text group, void (*read_group)(const char *, Limits *),
                         Limits *limits) {
    for (;;) {
        char folder[PATH_MAX];
        while (text_ends_with(group, TEXT("/")))
            group.length--;
        if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%.*s", root, mount, TEXT_ARGUMENTS(group)) < PATH_MAX)
            read_group(folder, limits);
        if (!group.length)
            return;
        while (group.length && !text_ends_with(group, TEXT("/")))
            group.length--;
    }
}

Resources environment_resources(const char *root) {
    cpu_set_t allowed;
    Limits limits = {sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                         : (double)sysconf(_SC_NPROCESSORS_ONLN),
                     INFINITY};
    char bytes[8 * KIB];
    // Each line is ID:CONTROLLERS:PATH, and v2's has no controllers.
    for (Text lines = read_start(root, "proc/self/cgroup", bytes, sizeof bytes), group, id, controllers;
         text_split(&lines, '\n', &group) && text_split(&group, ':', &id) && text_split(&group, ':', &controllers);) {
        if (!controllers.length)
            read_upwards(root, "", group, read_unified, &limits);
        for (Text controller; text_split(&controllers, ',', &controller);) {
            if (text_equal(controller, TEXT("cpu")))
                read_upwards(root, "/cpu", group, read_cpu, &limits);
            else if (text_equal(controller, TEXT("memory")))
                read_upwards(root, "/memory", group, read_memory, &limits);
        }
    }
    return (Resources){(unsigned)fmax(1, fmin(ceil(limits.cpus), limits.memory / MEMORY_A_THREAD)),
                       limits.memory < NO_MEMORY_LIMIT ? (size_t)limits.memory : 0};
}

const char *environment_external_id(Arena *arena) {
    char name[HOST_NAME_MAX + 1] = "";
    if ((!variable_get("VCAP_APPLICATION") && !variable_get("KUBERNETES_SERVICE_HOST")) ||
        gethostname(name, HOST_NAME_MAX) != 0)
        return NULL;
    return arena_string(arena, text_of(name));
}

bool environment_scheduled(Arena *arena, int64_t *instant, Error *error) {
    const char *text = variable_get("STINT_SCHEDULED_FOR"), *dash = text ? strrchr(text, '-') : NULL;
    Value value;
    *instant = 0;
    if (!text)
        return true;
    if (dash && strlen(dash + 1) == 8 && strspn(dash + 1, "0123456789") == 8) {
        int64_t minutes = strtoll(dash + 1, NULL, 10), scheduled = minutes * MINUTE - EPOCH_UNIX_SECONDS * SECOND;
        if (minutes >= FIRST_CRON_MINUTE && scheduled <= clock_now() + DAY)
            *instant = scheduled;
        return true;
    }
    bool is_name =
        strpbrk(text, "abcdefghijklmnopqrstuvwxyz") && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.")];
    if (is_name)
        return true;
    if (!value_parse(TYPE(TIMESTAMPTZ), arena_text(arena, text_of(text)), NULL, arena, &value, error))
        return error_set(error, ERROR_USAGE, "STINT_SCHEDULED_FOR: %s", error->message);
    *instant = value.null ? 0 : value.integer;
    return true;
}

bool environment_check_is_task(Error *error) {
    return !variable_get("CF_INSTANCE_INDEX") ||
           error_set(
               error, ERROR_USAGE,
               "this is a long-running Cloud Foundry process (CF_INSTANCE_INDEX is set), which the platform would "
               "restart for ever; push with `cf push --task` and start the job with `cf run-task`");
}

static bool choose(const char *flag, const char *flag_name, const char *variable, const char *const *choices,
                   int *index, Error *error) {
    const char *text = flag ? flag : variable_get(variable);
    if (text && strcasecmp(text, "warning") == 0)
        text = "warn";
    return !text || option_store(&(Option){.kind = OPTION_CHOICE, .choices = choices}, text, NULL, index, error) ||
           error_prefix(error, "%s", flag ? flag_name : variable);
}

bool environment_configure_log(const char *level, const char *format, Error *error) {
    static const char *const levels[] = {"debug", "info", "warn", "error", NULL}, *const formats[] = {"text", "json",
                                                                                                      NULL};
    int chosen_level = LOG_INFO, chosen_format = LOG_TEXT;
    bool good = choose(format, "--log-format", "STINT_LOG_FORMAT", formats, &chosen_format, error) &&
                choose(level, "--log-level", "STINT_LOG_LEVEL", levels, &chosen_level, error);
    log_configure((LogLevel)chosen_level, (LogFormat)chosen_format);
    logs_json = chosen_format == LOG_JSON;
    return good;
}

bool environment_logs_json(void) {
    return logs_json;
}
