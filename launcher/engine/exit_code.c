#include "engine/exit_code.h"

int exit_code_of_stop(StopReason reason) {
    static const int codes[] = {
        [STOP_NONE] = 143, // The job's own flow has stopped it.
        [STOP_INTERRUPT] = 130, [STOP_TERMINATE] = 143, [STOP_TIMEOUT] = 1, [STOP_TAKEN] = 4,
    };
    return codes[reason];
}

int exit_code_of_error(const Error *error) {
    static const int codes[] = {
        [ERROR_ENVIRONMENT] = 1, [ERROR_TRANSIENT] = 1, [ERROR_USAGE] = 2, [ERROR_DATA] = 3, [ERROR_BUSY] = 4,
    };
    return error->kind == ERROR_STOPPED ? exit_code_of_stop(stop_reason()) : codes[error->kind];
}

int exit_code_mapped(const JobPlan *job, const char *exit_status, int code) {
    for (size_t i = 0; i < job->exit_code_count; i++)
        if (strcmp(job->exit_codes[i].status, exit_status) == 0)
            return job->exit_codes[i].code;
    return code;
}
