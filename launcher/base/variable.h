// The process's environment variables.
#pragma once

#include "base/base.h"

#include <stdlib.h>

// NULL if the variable is not set, or empty.
INLINE const char *variable_get(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
