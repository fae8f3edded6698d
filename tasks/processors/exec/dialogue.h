// A running program that answers each line with one line. Threads take turns with it.
#pragma once

#include "tasks/program.h"

typedef struct Dialogue Dialogue;

// `timeout` is how long one answer may take; 0 is for ever.
MUST_CHECK bool dialogue_open(const ProgramSettings *program, int64_t timeout, const Host *host, Dialogue **dialogue,
                              Error *error);

// Takes one answer. The error goes on a sentence that starts with the program's name.
typedef bool Listener(void *context, size_t index, Text answer, Error *error);

// Sends `count` lines and hands each answer to the listener. After a failure the answers can no longer be matched to
// the lines, so every later call fails in the same way.
MUST_CHECK bool dialogue_exchange(Dialogue *dialogue, Text lines, size_t count, Listener *listener, void *context,
                                  Error *error);

// Ends the program's input and waits for it to end. Fails if it ends badly; one that lingers is left to dialogue_close.
MUST_CHECK bool dialogue_finish(Dialogue *dialogue, Error *error);

// Starts the program anew if it was finished.
MUST_CHECK bool dialogue_resume(Dialogue *dialogue, Error *error);

void dialogue_close(Dialogue *dialogue);
