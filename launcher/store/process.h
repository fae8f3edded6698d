// Names a process so that another one on the same machine can tell whether it is still there.
#pragma once

#include "base/base.h"

typedef struct {
    char space[100]; // The kernel's boot and the namespaces in which `id` and `start` mean something; empty if unknown.
    int64_t id;
    int64_t start;
} Process;

typedef enum {
    PRESENCE_UNKNOWN,
    PRESENCE_THERE,
    PRESENCE_GONE,
} Presence;

Process process_self(void);

Presence process_presence(const Process *process);
