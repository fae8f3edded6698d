#include "data/batch.h"

void batch_start(Batch *batch, size_t width, size_t rows) {
    batch->count = batch->dropped_count = 0;
    batch->width = width;
    batch->columns = arena_take(batch->arena, width * sizeof(Value *));
    for (size_t i = 0; i < width; i++)
        batch->columns[i] = arena_take(batch->arena, rows * sizeof(Value));
    batch->origins = arena_take(batch->arena, rows * sizeof(Origin));
    batch->dropped = ARENA_ARRAY(batch->arena, bool, rows);
}

void verdicts_reject(Verdicts *verdicts, Origin origin, const char *field, const char *cause) {
    Reject reject = {origin, verdicts->phase, field ? arena_string(verdicts->arena, text_of(field)) : NULL,
                     arena_string(verdicts->arena, text_of(cause))};
    BUFFER_PUSH(&verdicts->rejects, reject);
}

void batch_drop(Batch *batch, size_t row) {
    batch->dropped_count += !batch->dropped[row];
    batch->dropped[row] = true;
}

void batch_reject(Batch *batch, size_t row, const char *field, const char *cause) {
    if (!batch->dropped[row])
        verdicts_reject(batch->verdicts, batch->origins[row], field, cause);
    batch_drop(batch, row);
}

void batch_filter(Batch *batch, size_t row) {
    batch->verdicts->filtered += !batch->dropped[row];
    batch_drop(batch, row);
}

Batch batch_select(const Batch *batch, const uint32_t *rows, size_t count) {
    Batch selected = *batch;
    batch_start(&selected, batch->width, count);
    selected.count = count;
    for (size_t column = 0; column < batch->width; column++) {
        const Value *from = batch->columns[column];
        Value *to = selected.columns[column];
        for (size_t i = 0; i < count; i++)
            to[i] = from[rows[i]];
    }
    for (size_t i = 0; i < count; i++)
        selected.origins[i] = batch->origins[rows[i]];
    return selected;
}

void batch_compact(Batch *batch) {
    if (!batch->dropped_count)
        return;
    uint32_t *rows = arena_take(batch->arena, batch->count * sizeof *rows);
    size_t kept = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        rows[kept] = row;
        kept += !batch->dropped[row];
    }
    *batch = batch_select(batch, rows, kept);
}
