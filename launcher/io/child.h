// Another program, run without a shell. Its stderr goes to the log, a line at a time.
//
// It leads a process group of its own, which a stop request reaches. It is killed if the thread that started it ends,
// and so if the launch is killed. One thread uses a Child at a time.
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <sys/types.h>

typedef struct {
    Strings arguments;   // The first is the program: a path from `folder`, or a name on PATH.
    Strings environment; // NAME=VALUE, added to the launch's own, which is passed on without its credentials.
    const char *folder;
    bool piped_input;  // Else it reads /dev/null.
    bool piped_output; // Else it writes to the launch's stdout.
    // It stands in for the launch: it keeps the launch's process group, environment, descriptors and ignored signals,
    // and its stderr is read with child_pump_errors.
    bool wrapped;
} ChildSettings;

typedef struct Child Child;

// The child must be ended with child_end before the arena is.
MUST_CHECK bool child_start(const ChildSettings *settings, Arena *arena, Child **child, Error *error);

// Waits briefly for anything to happen. Takes off `input` what the child accepts and appends to `output` what it has
// written; either may be NULL if that stream is not piped. Never blocks on a full pipe. Fails on a stop request.
MUST_CHECK bool child_pump(Child *child, Text *input, Buffer *output, Error *error);

// Appends what the child has written already, without waiting.
void child_collect(Child *child, Buffer *output);

// For a wrapped child: waits briefly, and appends what it has written to stderr.
void child_pump_errors(Child *child, Buffer *errors);

pid_t child_process(const Child *child);

// After child_start has failed: whether there is no such program.
bool child_was_missing(const Child *child);

void child_close_input(Child *child);

// Whether a pump has found it ended, and has collected all that it wrote.
bool child_has_ended(const Child *child);

// Of an ended child; -1 if a signal ended it.
int child_exit_code(const Child *child);

// The signal that ended it, or 0.
int child_signal(const Child *child);

// Of an ended child: "exited with code 3", "was ended by signal 9 (KILL)".
const char *child_ending(const Child *child);

// Puts the program's name before the error's message and its last lines of stderr after it. Always false.
bool child_blame(Child *child, Error *error);

// Closes its input and gives it `patience` to end. Then its group gets SIGTERM, and a second later SIGKILL.
void child_end(Child *child, int64_t patience);
