#include "base/fault.h"

#ifdef STINT_TESTING

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_FAULTS = 8
};

static bool act(const char *action) {
    static const struct {
        const char *name;
        int signal;
    } signals[] = {{"kill", SIGKILL}, {"stop", SIGSTOP}, {"term", SIGTERM}};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        if (strncmp(action, signals[i].name, 4) != 0)
            continue;
        // A signal to the process may let this thread run on for a moment; one to the thread does not.
        if (signals[i].signal == SIGTERM)
            kill(getpid(), SIGTERM);
        else
            raise(signals[i].signal);
        return false;
    }
    return true;
}

bool fault_point(const char *name) {
    static atomic_long passes[MOST_FAULTS];
    const char *fault = getenv("STINT_FAULT");
    size_t length = strlen(name);
    for (size_t i = 0; fault && i < MOST_FAULTS; i++) {
        if (strncmp(fault, name, length) == 0 && fault[length] == ':') {
            char *end;
            long wanted = strtol(fault + length + 1, &end, 10);
            if ((++passes[i] == wanted || wanted == 0) && *end == ':')
                return act(end + 1);
        }
        fault = strchr(fault, ',');
        fault = fault ? fault + 1 : NULL;
    }
    return false;
}

#endif
