#include "commit/rejects.h"

#include "base/path.h"
#include "data/print.h"

#include <inttypes.h>

enum {
    COLUMNS = 8,
    ROWS_A_STATEMENT = 100,
    ROWS_A_PAGE = 500,
};

static bool insert_some(Db *db, const char *checkpoint, int64_t first, const SkippedRecord *records, size_t count,
                        Error *error) {
    Buffer sql = {0}, arguments = {0};
    buffer_append(&sql, TEXT("INSERT INTO stint_reject (checkpoint_id, ordinal, file_name, line_number, phase, "
                             "field_name, cause, raw_text) VALUES "));
    for (size_t i = 0; i < count; i++) {
        const SkippedRecord *record = &records[i];
        Datum row[COLUMNS] = {datum_string(checkpoint),    datum_integer(first + (int64_t)i),
                              datum_string(record->file),  datum_integer(record->line),
                              datum_string(record->phase), datum_string(record->field),
                              datum_string(record->cause), datum_string(record->raw)};
        BUFFER_PUSH(&arguments, row);
        for (size_t column = 0; column < COLUMNS; column++)
            buffer_format(&sql, "%s$%zu", column ? ", " : i ? "), (" : "(", i * COLUMNS + column + 1);
    }
    buffer_append_char(&sql, ')');
    bool inserted = db_run(db,
                           (Statement){.sql = buffer_string(&sql),
                                       .arguments = BUFFER_ITEMS(&arguments, Datum),
                                       .argument_count = count * COLUMNS},
                           NULL, NULL, error);
    buffer_free(&sql);
    buffer_free(&arguments);
    return inserted;
}

bool rejects_insert(Db *db, const char *checkpoint, int64_t first, const SkippedRecord *records, size_t count,
                    Error *error) {
    for (size_t at = 0; at < count; at += ROWS_A_STATEMENT)
        if (!insert_some(db, checkpoint, first + (int64_t)at, records + at, LESSER(count - at, ROWS_A_STATEMENT),
                         error))
            return false;
    return true;
}

bool rejects_trim(Db *db, const char *checkpoint, int64_t kept, Error *error) {
    return db_run(db,
                  STATEMENT("DELETE FROM stint_reject WHERE checkpoint_id = $1 AND ordinal >= $2",
                            datum_string(checkpoint), datum_integer(kept)),
                  NULL, NULL, error);
}

bool rejects_visit(Db *db, const char *checkpoint, RejectVisitor visit, void *context, Error *error) {
    Arena arena = {0};
    Rows rows = {.count = ROWS_A_PAGE};
    bool fine = true;
    for (int64_t first = 0; fine && rows.count == ROWS_A_PAGE; first += ROWS_A_PAGE) {
        arena_reset(&arena);
        fine = db_run(db,
                      STATEMENT("SELECT file_name, line_number, phase, field_name, cause, raw_text FROM stint_reject "
                                "WHERE checkpoint_id = $1 AND ordinal >= $2 AND ordinal < $3 ORDER BY ordinal",
                                datum_string(checkpoint), datum_integer(first), datum_integer(first + ROWS_A_PAGE)),
                      &arena, &rows, error);
        for (size_t i = 0; fine && i < rows.count; i++) {
            const Value *row = rows_at(&rows, i);
            SkippedRecord record = {row[0].text.bytes, row[1].integer,
                                    row[2].text.bytes, row[3].null ? NULL : row[3].text.bytes,
                                    row[4].text.bytes, row[5].text.bytes};
            fine = visit(context, &record, error);
        }
    }
    arena_free(&arena);
    return fine;
}

static void print_member(const char *before, const char *value, Buffer *out) {
    buffer_append(out, text_of(before));
    if (value)
        json_print_string(text_of(value), out);
    else
        buffer_append(out, TEXT("null"));
}

void rejects_print_json(const SkippedRecord *record, Buffer *out) {
    print_member("{\"file\":", record->file, out);
    buffer_format(out, ",\"line\":%" PRId64, record->line);
    print_member(",\"phase\":", record->phase, out);
    print_member(",\"field\":", record->field, out);
    print_member(",\"cause\":", record->cause, out);
    print_member(",\"raw\":", record->raw, out);
    buffer_append(out, TEXT("}\n"));
}

void rejects_print_text(const SkippedRecord *record, Buffer *out) {
    buffer_format(out, "%s:%" PRId64 ": ", path_shown(record->file), record->line);
    if (record->field)
        buffer_format(out, "field \"%s\": ", record->field);
    buffer_append(out, text_of(record->cause));
}
