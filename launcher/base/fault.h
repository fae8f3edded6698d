// Named points at which tests inject faults. They exist in the test builds only.
//
// STINT_FAULT=NAME:N:ACTION acts when the process passes NAME for the Nth time, or every time if N is 0. ACTION is
// `kill` (SIGKILL), `stop` (SIGSTOP), `term` (SIGTERM) or `fail`, which makes fault_point true so that the caller
// fails as the system would. Several are separated by commas.
#pragma once

#include "base/base.h"

#ifdef STINT_TESTING
bool fault_point(const char *name);
#else
INLINE bool fault_point(UNUSED const char *name) {
    return false;
}
#endif
