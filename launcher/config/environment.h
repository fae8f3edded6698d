// What the machine and the platform tell a launch.
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    unsigned threads; // The CPUs that the process may use; a fraction counts as a whole one.
    size_t memory;    // 0 if unlimited.
} Resources;

// The tightest limits of the process's cgroups, v1 or v2, and their ancestors. `root` stands before /proc and /sys.
Resources environment_resources(const char *root);

// The platform's name for this launch: a Cloud Foundry task's guid or a pod's name. NULL elsewhere.
const char *environment_external_id(Arena *arena);

// The instant in STINT_SCHEDULED_FOR: a timestamp, or the name of a Job that a Kubernetes CronJob made, which ends in
// Unix minutes. 0 if it is not set, or names any other Job.
MUST_CHECK bool environment_scheduled(Arena *arena, int64_t *instant, Error *error);

// ERROR_USAGE in a long-running Cloud Foundry process, which the platform would restart for ever.
MUST_CHECK bool environment_check_is_task(Error *error);

// Sets the log's level and format from these flags, each of which may be NULL, or else from their variables.
MUST_CHECK bool environment_configure_log(const char *level, const char *format, Error *error);

// Whether that chose JSON.
bool environment_logs_json(void);
