// The files of one attempt at a step: one for each name and each roll, all published together. One thread at a time.
#pragma once

#include "tasks/writers/file/lines.h"

enum {
    OUTPUTS_MOST_FILES = 50000
};

// Encoded records.
typedef struct {
    Buffer bytes;
    Buffer ends;     // Of size_t: 0, then where each record ends.
    Buffer gathered; // What the lines' totals need of them.
} Encoded;

typedef struct Outputs Outputs;

// `lines` must outlive it.
Outputs *outputs_create(const Lines *lines);

// Adds some of the records to the file of this name, which is still to be resolved. With none, it only starts the file.
MUST_CHECK bool outputs_add(Outputs *outputs, Text name, const Encoded *encoded, size_t first, size_t count,
                            Error *error);

// Ends and publishes every file, and lists them in the value `outputs`.
MUST_CHECK bool outputs_publish(Outputs *outputs, Scope *values, Error *error);

// Discards what was not published. NULL is ignored.
void outputs_destroy(Outputs *outputs);
