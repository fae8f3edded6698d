#include "db/postgres/upsert.h"

// Reading a stretch of an index costs about this many times less for each entry than looking one up.
#define SCAN_ADVANTAGE 4
// Below this, a further statement costs more than it saves.
#define FEWEST_ROWS_TO_SCAN 256

static bool take_places(void *found, UNUSED size_t index, PGresult *result, UNUSED Error *error) {
    enum {
        ARRAY_HEADER = 20,
        ELEMENT = 8
    };
    const char *array = pq.PQgetvalue(result, 0, 0);
    for (int at = ARRAY_HEADER, end = pq.PQgetlength(result, 0, 0); at < end; at += ELEMENT)
        ((bool *)found)[binary_get32(array + at + BINARY_FIELD_HEADER)] = true;
    return true;
}

static RowSet rows_marked(RowSet rows, const bool *marks, bool wanted, Arena *arena) {
    uint32_t *list = arena_take(arena, rows.count * sizeof *list);
    RowSet marked = {.payload = rows.payload, .list = list};
    for (size_t i = 0; i < rows.count; i++) {
        list[marked.count] = (uint32_t)row_set_at(rows, i);
        marked.count += marks[i] == wanted;
    }
    return marked;
}

// Runs a query that returns places, and marks them. The planner is kept from one further way besides reading the table.
static bool mark_places(PostgresSession *session, const char *sql, const Arguments *arguments, const char *way,
                        bool *marks, Error *error) {
    const char *shunned[] = {"jit", "enable_seqscan", way};
    for (size_t i = 0; i < COUNT_OF(shunned); i++)
        postgres_hold(session, "set local %s = 0", shunned[i]);
    postgres_pipeline_start(session);
    postgres_pipeline_add(session, sql, arguments, true);
    if (!postgres_pipeline_finish(session, &(ResultSink){.take = take_places, .context = marks}, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(shunned); i++)
        postgres_hold(session, "set local %s to default", shunned[i]);
    return true;
}

typedef struct {
    int64_t least;
    int64_t greatest;
} Span;

static int64_t integer_key(const PostgresLoader *loader, RowSet rows, size_t index) {
    size_t key = loader->plan->key.items[0];
    const char *at = row_set_field(rows, index, key).bytes + BINARY_FIELD_HEADER;
    return loader->wires[key] == WIRE_INT64 ? (int64_t)binary_get64(at) : (int32_t)binary_get32(at);
}

// Whether the keys lie so close together that the table can have few rows between them, as numbered records' do.
static bool keys_are_dense(const PostgresLoader *loader, RowSet rows, Span *span) {
    if (!loader->upsert->list_between || rows.count < FEWEST_ROWS_TO_SCAN)
        return false;
    *span = (Span){INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < rows.count; i++) {
        int64_t key = integer_key(loader, rows, i);
        *span = (Span){LESSER(span->least, key), GREATER(span->greatest, key)};
    }
    return (uint64_t)span->greatest - (uint64_t)span->least < SCAN_ADVANTAGE * rows.count;
}

static void bind_span(const Span *span, const char **values, Arena *arena) {
    values[0] = arena_format(arena, "%lld", (long long)span->least);
    values[1] = arena_format(arena, "%lld", (long long)span->greatest);
}

static Arguments arrays_and_places(const PostgresLoader *loader, PostgresSession *session, RowSet rows, Indexes values,
                                   size_t spare) {
    arena_reset(&session->arena);
    Arguments arguments = loader_arrays(loader, rows, values, 1 + spare, &session->arena);
    arguments.values[values.count] = arena_format(&session->arena, "%zu", rows.count - 1);
    return arguments;
}

static bool find_each(const PostgresLoader *loader, PostgresSession *session, RowSet rows, bool updates, bool *found,
                      Error *error) {
    const Upsert *upsert = loader->upsert;
    Arguments arguments = arrays_and_places(loader, session, rows, updates ? upsert->used : upsert->key, 0);
    return mark_places(session, updates ? upsert->find_each : upsert->look_up, &arguments, "enable_bitmapscan", found,
                       error);
}

// Listing the keys first spares the server the values of the rows that it does not have.
static bool find_dense(const PostgresLoader *loader, PostgresSession *session, RowSet rows, const Span *span,
                       bool *found, Arena *arena, Error *error) {
    bool *exists = ARENA_ARRAY(arena, bool, (size_t)(span->greatest - span->least) + 1);
    Arguments arguments = postgres_arguments_create(2, arena);
    bind_span(span, arguments.values, arena);
    if (!mark_places(session, loader->upsert->list_between, &arguments, "max_parallel_workers_per_gather", exists,
                     error))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        found[i] = exists[integer_key(loader, rows, i) - span->least];
    RowSet listed = rows_marked(rows, found, true, arena);
    bool *updated = ARENA_ARRAY(arena, bool, listed.count);
    if (!loader->plan->update.count || !listed.count)
        return true;
    arguments = arrays_and_places(loader, session, listed, loader->upsert->used, 2);
    bind_span(span, arguments.values + loader->upsert->used.count + 1, arena);
    if (!mark_places(session, loader->upsert->find_between, &arguments, "enable_nestloop", updated, error))
        return false;
    // Another writer may have deleted some meanwhile.
    for (size_t i = 0, place = 0; i < rows.count; i++)
        found[i] = found[i] && updated[place++];
    return true;
}

// No two of the rows have keys of the same bytes. Of two keys that only the server takes for equal, at most one is
// found, so the other fails to be inserted.
static bool update_then_insert(const PostgresLoader *loader, PostgresSession *session, RowSet rows, LoadRange *range,
                               Arena *arena, Error *error) {
    bool *found = ARENA_ARRAY(arena, bool, rows.count);
    Span span;
    if (keys_are_dense(loader, rows, &span) ? !find_dense(loader, session, rows, &span, found, arena, error)
                                            : !find_each(loader, session, rows, true, found, error))
        return false;
    RowSet missing = rows_marked(rows, found, false, arena);
    if (!missing.count)
        return true;
    // A row that fails alone is rejected, which it must not be for losing a race.
    if (range->count == 1 && loader->upsert->on_conflict)
        return loader_send_arrays(loader, session, loader->upsert->on_conflict, missing, error);
    return loader_insert(loader, session, missing, &range->culprit, error);
}

// The first row from this one on, among those of its key, that is not idle.
static uint32_t next_to_send(const Repeat *repeats, const bool *idle, uint32_t row) {
    while (row != REPEAT_NONE && idle[row])
        row = repeats[row].next;
    return row;
}

// Round N holds the Nth row of each key, not counting idle ones.
static bool send_rounds(const PostgresLoader *loader, PostgresSession *session, RowSet rows, const Repeat *repeats,
                        const bool *idle, LoadRange *range, Arena *arena, Error *error) {
    uint32_t *current = arena_take(arena, rows.count * sizeof *current);
    size_t count = 0;
    for (uint32_t i = 0; i < rows.count; i++)
        if (repeats[i].previous == REPEAT_NONE)
            current[count++] = (uint32_t)rows.first + next_to_send(repeats, idle, i);
    // Look-ups then touch neighbouring pages, and blocks with keys in common take their locks in the same order.
    if (!loader->upsert->numbers_rows)
        rows_sort_by_key(loader, rows.payload, current, count, arena);
    while (count) {
        if (!update_then_insert(loader, session, (RowSet){rows.payload, 0, count, current}, range, arena, error))
            return false;
        size_t kept = 0;
        for (size_t i = 0; loader->plan->update.count && i < count; i++) {
            uint32_t next = next_to_send(repeats, idle, repeats[current[i] - rows.first].next);
            if (next != REPEAT_NONE)
                current[kept++] = (uint32_t)rows.first + next;
        }
        count = kept;
    }
    return true;
}

// One statement cannot update a row twice, so a new one starts wherever a key comes again.
static bool send_on_conflict(const PostgresLoader *loader, PostgresSession *session, RowSet rows, const Repeat *repeats,
                             Error *error) {
    for (size_t start = 0, end = 1; start < rows.count; start = end++) {
        while (end < rows.count && (!loader->plan->update.count || !repeats_since(repeats[end], start)))
            end++;
        RowSet run = {rows.payload, 0, end - start, rows.list + start};
        if (!loader_send_arrays(loader, session, loader->upsert->on_conflict, run, error))
            return false;
    }
    return true;
}

// Updates go before inserts, so a stretch ends where a key comes again, or where an existing one follows a new one.
static bool send_stretches(const PostgresLoader *loader, PostgresSession *session, RowSet rows, const Repeat *repeats,
                           LoadRange *range, Arena *arena, Error *error) {
    bool *exists = ARENA_ARRAY(arena, bool, rows.count);
    if (!find_each(loader, session, rows, false, exists, error))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        exists[i] |= repeats[i].previous != REPEAT_NONE;
    for (size_t start = 0, end = 1; start < rows.count; start = end++) {
        while (end < rows.count && !repeats_since(repeats[end], start) && (exists[end - 1] || !exists[end]))
            end++;
        RowSet stretch = {rows.payload, 0, end - start, rows.list + start};
        if (!update_then_insert(loader, session, stretch, range, arena, error))
            return false;
    }
    return true;
}

// `rows` has a list.
static bool send_in_order(const PostgresLoader *loader, PostgresSession *session, RowSet rows, LoadRange *range,
                          Arena *arena, Error *error) {
    const Repeat *repeats = repeats_find(loader, rows, arena);
    return loader->upsert->on_conflict ? send_on_conflict(loader, session, rows, repeats, error)
                                       : send_stretches(loader, session, rows, repeats, range, arena, error);
}

bool upsert_send(const PostgresLoader *loader, PostgresSession *session, RowSet rows, LoadRange *range, Error *error) {
    const Upsert *upsert = loader->upsert;
    Arena arena = {0};
    const Repeat *repeats = repeats_find(loader, rows, &arena);
    bool *idle = ARENA_ARRAY(&arena, bool, rows.count);
    bool sent =
        (!upsert->idle || idle_find(upsert->idle, session, rows, repeats, idle, error)) &&
        (upsert->in_order ? send_in_order(loader, session, rows_marked(rows, idle, false, &arena), range, &arena, error)
                          : send_rounds(loader, session, rows, repeats, idle, range, &arena, error));
    arena_free(&arena);
    return sent;
}
