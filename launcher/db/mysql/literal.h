// Values as the server reads them. Instants are written as wall-clock time at the session's `offset`.
#pragma once

#include "data/batch.h"
#include "db/db.h"

// Appends an SQL literal that means the same under every sql_mode and connection character set.
void maria_append_literal(Type type, const Value *value, int64_t offset, Buffer *out);

// Appends one of the batch's rows in LOAD DATA's default format.
void maria_append_line(const Type *types, const Batch *batch, size_t row, int64_t offset, Buffer *out);

// The statement with its arguments as literals.
const char *maria_render(Statement statement, int64_t offset, Arena *arena);
