// JSON arrays as values for array columns.
#pragma once

#include "data/batch.h"
#include "db/postgres/catalog.h"

// For an array column, a copy of the texts in which each JSON array is in the server's spelling. Else `texts`.
Value *postgres_spell_arrays(const PostgresColumn *column, Value *texts, const Batch *batch);
