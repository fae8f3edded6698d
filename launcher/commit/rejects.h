// The skipped records of a checkpoint. They commit together with their neighbours.
#pragma once

#include "db/db.h"

typedef struct {
    const char *file;
    int64_t line;
    const char *phase; // "read", "process" or "write"
    const char *field; // May be NULL.
    const char *cause;
    const char *raw; // NUL and bytes that are not UTF-8 are written \xNN.
} SkippedRecord;

// Adds records in the open transaction. `first` is how many the checkpoint has so far.
MUST_CHECK bool rejects_insert(Db *db, const char *checkpoint, int64_t first, const SkippedRecord *records,
                               size_t count, Error *error);

// Removes all but the first `kept`.
MUST_CHECK bool rejects_trim(Db *db, const char *checkpoint, int64_t kept, Error *error);

typedef bool (*RejectVisitor)(void *context, const SkippedRecord *record, Error *error);

// Visits each in the order of the input, in bounded memory, with no transaction open.
MUST_CHECK bool rejects_visit(Db *db, const char *checkpoint, RejectVisitor visit, void *context, Error *error);

// Appends a record as one line of JSON.
void rejects_print_json(const SkippedRecord *record, Buffer *out);

// Appends `file:line: field "name": cause`.
void rejects_print_text(const SkippedRecord *record, Buffer *out);
