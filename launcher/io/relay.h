// Standing between a program and whoever launched us, without either noticing: it gets our environment, descriptors
// and signals, and we see its stderr on the way. For one program in the life of a process.
#pragma once

#include "base/arena.h"

typedef struct {
    int exit_code;       // As a shell gives it: 126 or 127 if it could not start, 128 and the number of a signal.
    int signal;          // That ended it, or 0.
    const char *message; // How it failed, then the end of its stderr: printable and free of secrets. May be NULL.
} RelayResult;

// With `heed_stop`, a stop request ends the program. A signal that comes after its end leaves the process two seconds.
void relay_run(Strings program, bool heed_stop, Arena *arena, RelayResult *result);

// Ends the process by the program's signal, or returns its exit code.
int relay_imitate(const RelayResult *result);
