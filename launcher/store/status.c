#include "store/status.h"

#include <string.h>

static const char *const names[] = {"COMPLETED", "STARTING", "STARTED",   "STOPPING",
                                    "STOPPED",   "FAILED",   "ABANDONED", "UNKNOWN"};

const char *status_name(Status status) {
    return names[status];
}

Status status_parse(const char *name) {
    Status status = STATUS_COMPLETED;
    while (status < STATUS_UNKNOWN && !(name && strcmp(name, names[status]) == 0))
        status++;
    return status;
}
