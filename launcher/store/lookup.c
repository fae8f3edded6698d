#include "store/lookup.h"

#include "base/clock.h"
#include "data/parse.h"

#include <inttypes.h>
#include <stdlib.h>

#define IDS "{ids}"

enum {
    IDS_A_QUERY = 1000
};

bool lookup(Store *store, Statement query, Arena *arena, Rows *rows, Error *error) {
    if (store_query(store, query, arena, rows, error))
        return true;
    *rows = (Rows){0};
    return db_error_is(error, DB_CODE_NO_TABLE);
}

bool lookup_ids(Store *store, Statement query, Buffer *ids, Error *error) {
    Arena arena = {0};
    Rows rows;
    bool done = lookup(store, query, &arena, &rows, error);
    for (size_t i = 0; i < rows.count; i++)
        if (!rows_at(&rows, i)->null)
            BUFFER_PUSH(ids, rows_at(&rows, i)->integer);
    arena_free(&arena);
    return done;
}

const char *lookup_sql(const char *sql, const int64_t *ids, size_t count, Arena *arena) {
    Buffer out = {0};
    for (const char *mark; (mark = strstr(sql, IDS)); sql = mark + strlen(IDS)) {
        buffer_append_bytes(&out, sql, (size_t)(mark - sql));
        for (size_t i = 0; i < count; i++)
            buffer_format(&out, "%s%" PRId64, i ? "," : "", ids[i]);
    }
    buffer_append(&out, text_of(sql));
    return arena_adopt(arena, &out);
}

// SQLite's driver keeps a timestamp as Unix milliseconds for Spring, so a column there may be of either form or both.
static int64_t instant_of(TypeKind kind, const Value *value) {
    if (value->null)
        return 0;
    if (kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ)
        return value->integer;
    int64_t milliseconds = kind == TYPE_BIGINT ? value->integer : 0;
    if (kind == TYPE_TEXT && strspn(value->text.bytes, "0123456789") == value->text.length) {
        milliseconds = strtoll(value->text.bytes, NULL, 10);
    } else if (kind == TYPE_TEXT) {
        Arena arena = {0};
        Value parsed;
        Error ignored;
        bool known = value_parse(TYPE(TIMESTAMP), value->text, NULL, &arena, &parsed, &ignored) && !parsed.null;
        arena_free(&arena);
        return known ? parsed.integer : 0;
    }
    bool plausible = milliseconds > 0 && milliseconds < INT64_MAX / (4 * MILLISECOND);
    return plausible ? milliseconds * MILLISECOND - EPOCH_UNIX_SECONDS * SECOND : 0;
}

int64_t lookup_instant(const Rows *rows, size_t row, size_t column) {
    return instant_of(rows->schema.fields[column].type.kind, &rows_at(rows, row)[column]);
}

// The parts of one result must agree on their types.
static void settle_times(Rows *rows) {
    for (size_t column = 0; column < rows->schema.count; column++) {
        Field *field = &rows->schema.fields[column];
        if (!strcasestr(field->name, "_time"))
            continue;
        for (size_t row = 0; row < rows->count; row++) {
            int64_t instant = lookup_instant(rows, row, column);
            rows->values[row * rows->schema.count + column] = (Value){.integer = instant, .null = !instant};
        }
        field->type = TYPE(TIMESTAMP);
    }
}

bool lookup_among(Store *store, const char *sql, const Buffer *ids, Arena *arena, Rows *rows, Error *error) {
    Buffer values = {0};
    size_t count = BUFFER_COUNT(ids, int64_t);
    bool done = true;
    *rows = (Rows){0};
    for (size_t at = 0; done && at < count; at += IDS_A_QUERY) {
        const char *filled = lookup_sql(sql, BUFFER_ITEMS(ids, int64_t) + at, LESSER(count - at, IDS_A_QUERY), arena);
        Rows part;
        done = lookup(store, PLAIN_STATEMENT(filled), arena, &part, error);
        settle_times(&part);
        buffer_append_bytes(&values, part.values, part.count * part.schema.count * sizeof(Value));
        rows->count += part.count;
        if (part.count)
            rows->schema = part.schema;
    }
    rows->values = arena_adopt(arena, &values);
    return done;
}

static int compare_ids(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

void lookup_sort_ids(Buffer *ids) {
    int64_t *items = BUFFER_ITEMS(ids, int64_t);
    size_t count = BUFFER_COUNT(ids, int64_t), kept = 0;
    if (count)
        qsort(items, count, sizeof *items, compare_ids);
    for (size_t i = 0; i < count; i++)
        if (!kept || items[kept - 1] != items[i])
            items[kept++] = items[i];
    ids->length = kept * sizeof *items;
}

bool lookup_has_id(const Buffer *ids, int64_t id) {
    return ids->length && bsearch(&id, ids->bytes, BUFFER_COUNT(ids, int64_t), sizeof id, compare_ids);
}

const char *lookup_string(const Value *value, Arena *arena) {
    if (value->null || !value->text.length)
        return "";
    Buffer valid = {0};
    buffer_append_valid(&valid, value->text);
    return arena_adopt(arena, &valid);
}
