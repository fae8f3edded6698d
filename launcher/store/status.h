// Spring Batch's statuses, in their order of rank.
#pragma once

#include "base/base.h"

typedef enum {
    STATUS_COMPLETED,
    STATUS_STARTING,
    STATUS_STARTED,
    STATUS_STOPPING,
    STATUS_STOPPED,
    STATUS_FAILED,
    STATUS_ABANDONED,
    STATUS_UNKNOWN,
} Status;

#define EXIT_STATUS_NOOP "NOOP"
#define EXIT_STATUS_WITH_SKIPS "COMPLETED_WITH_SKIPS"

enum {
    LONGEST_NAME = 100,    // Characters of a job's, step's, task's or parameter's name in Spring's tables.
    LONGEST_MESSAGE = 2500 // Of a message or a value.
};

const char *status_name(Status status);

// STATUS_UNKNOWN for any other text.
Status status_parse(const char *name);

INLINE bool status_is_running(Status status) {
    return status >= STATUS_STARTING && status <= STATUS_STOPPING;
}

// How a step or a job ended.
typedef struct {
    Status status;
    const char *exit_status; // Spring's EXIT_CODE.
    const char *message;     // May be NULL.
} Ending;
