// A file's header or trailer line: a record of its own, whose fields are expressions over the file's totals.
#pragma once

#include "expr/totals.h"
#include "tasks/writers/file/layout.h"

typedef struct {
    const Host *host;
    const Schema *schema;
    const Layout *records;
    Strings sources;        // The header's expressions, then the trailer's.
    Totals *gatherer;       // Each file counts in a copy of these. NULL if there is neither line.
    bool header_has_totals; // So it cannot be written before the records are known.
} Lines;

// Everything lasts as long as the host's arena.
MUST_CHECK bool lines_create(Lines *lines, const Host *host, const Schema *schema, const Layout *records, Error *error);

// These append all that comes before a file's records, and all that comes after.
MUST_CHECK bool lines_print_start(const Lines *lines, const Totals *totals, Buffer *out, Error *error);
MUST_CHECK bool lines_print_end(const Lines *lines, const Totals *totals, Buffer *out, Error *error);
