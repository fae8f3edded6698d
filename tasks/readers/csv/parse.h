// Turns delimited records into batches.
#pragma once

#include "tasks/readers/csv/header.h"

// A shape that outlives its file.
CsvShape csv_copy_shape(const CsvShape *shape, Arena *arena);

// Starts the batch and fills it with a block's records from the cursor on.
MUST_CHECK bool csv_parse_block(const CsvShape *shape, const Block *block, ScanCursor *cursor, Batch *batch,
                                Error *error);

// Fills the columns of a batch whose count and origins in `bytes` are set. It replaces the origins with others in the
// same order, which its rejects refer to.
MUST_CHECK bool csv_parse_records(const CsvShape *shape, const char *bytes, Batch *batch, Error *error);
