#include "db/postgres/idle.h"

// An index entry may be refused from about 2,700 bytes on.
#define SURELY_SMALL_ROW 2000

// The columns of judges.sql.
enum {
    JUDGE_ID,
    JUDGE_CONDITION,
    JUDGE_COLUMN
};

struct IdleRules {
    const PostgresLoader *loader;
    // For each value: only the server can tell whether it is accepted, unless the key's row before had the same.
    bool *judged;
    bool drops_first;  // A key's first row, too, leaves no trace.
    const char *trial; // Takes an array for each value, and gives a row if a CHECK refuses one. May be NULL.
};

// The value that goes to the column of this name, or the number of values.
static size_t value_named(const PostgresLoader *loader, Text name) {
    size_t value = 0;
    while (value < loader->plan->count && !text_equal(name, text_of(loader_column(loader, value)->name)))
        value++;
    return value;
}

// Whether it is sent as the very type that its column has.
static bool is_exact(const PostgresColumn *column) {
    return (column->type || column->is_enum) && !column->is_domain;
}

// Takes the rows of one judge. A CHECK on nothing but values that are written can be tried apart from the table.
static void take_judge(IdleRules *rules, Indexes used, size_t first, size_t end, Buffer *refusals) {
    const PostgresLoader *loader = rules->loader;
    const Rows *judges = &loader->table->judges;
    const Value *condition = &rows_at(judges, first)[JUDGE_CONDITION];
    bool tried = !condition->null;
    for (size_t i = first; tried && i < end; i++) {
        size_t value = value_named(loader, rows_at(judges, i)[JUDGE_COLUMN].text);
        tried = indexes_contain(used, value) && is_exact(loader_own_column(loader, value));
    }
    if (tried)
        buffer_format(refusals, " or (%s) is false", condition->text.bytes);
    for (size_t i = first; !tried && i < end; i++)
        rules->judged[value_named(loader, rows_at(judges, i)[JUDGE_COLUMN].text)] = true;
}

static bool sees_every_row(const PostgresLoader *loader) {
    const Table *table = loader->plan->table;
    bool sees = table->ordered;
    for (size_t i = 0; i < table->column_count; i++)
        sees |= table->columns[i].computed && !table->columns[i].counter;
    for (size_t i = 0; i < loader->table->judges.count; i++)
        sees |= rows_at(&loader->table->judges, i)[JUDGE_COLUMN].null;
    return sees;
}

// Merely taking the values in has the server check JSON, an enum's labels, and text against its encoding.
static const char *trial_sql(const PostgresLoader *loader, const char *refusals, Arena *arena) {
    Buffer sql = {0};
    buffer_append(&sql, TEXT("select from (select "));
    loader_print_unnest(loader, loader->all, &sql);
    buffer_append(&sql, TEXT(") given ("));
    loader_print_columns(loader, loader->all, &sql);
    buffer_format(&sql, ") where random() < 0%s limit 1", refusals);
    return arena_adopt(arena, &sql);
}

const IdleRules *idle_prepare(const PostgresLoader *loader, Indexes used, bool in_order, Arena *arena) {
    const LoadPlan *plan = loader->plan;
    const Rows *judges = &loader->table->judges;
    if (!plan->update.count || sees_every_row(loader))
        return NULL;
    IdleRules *rules = ARENA_NEW(arena, IdleRules);
    *rules =
        (IdleRules){loader, ARENA_ARRAY(arena, bool, plan->count + 1), !in_order && used.count == plan->count, NULL};
    Buffer refusals = {0};
    for (size_t first = 0, end = 0; first < judges->count; first = end) {
        while (end < judges->count &&
               rows_at(judges, end)[JUDGE_ID].integer == rows_at(judges, first)[JUDGE_ID].integer)
            end++;
        take_judge(rules, used, first, end, &refusals);
    }
    bool tries = loader->table->judges_values;
    for (size_t i = 0; i < plan->count; i++) {
        const PostgresColumn *column = loader_own_column(loader, i);
        rules->judged[i] = (rules->judged[i] || !is_exact(column)) && !indexes_contain(plan->key, i);
        rules->drops_first &= !rules->judged[i];
        tries |= column->is_enum || plan->types[i].kind == TYPE_JSON;
    }
    const char *conditions = arena_adopt(arena, &refusals);
    rules->trial = tries ? trial_sql(loader, conditions, arena) : NULL;
    return rules;
}

// A partition may have a NOT NULL of its own, so there a null is judged too.
static bool is_idle(const IdleRules *rules, RowSet rows, size_t index, Repeat repeat) {
    const PostgresLoader *loader = rules->loader;
    bool first = repeat.previous == REPEAT_NONE;
    if (repeat.next == REPEAT_NONE || (first && !rules->drops_first))
        return false;
    const char *start = row_set_fields(rows, index), *field = start;
    const char *before = row_set_fields(rows, first ? index : repeat.previous);
    for (size_t i = 0; i < loader->plan->count; i++) {
        Text own = {field, binary_field_size(field)}, other = {before, binary_field_size(before)};
        bool null = binary_field_is_null(field);
        if ((null && loader_column(loader, i)->not_null) ||
            ((rules->judged[i] || (null && loader->table->has_children)) && (first || !text_equal(own, other))))
            return false;
        field += own.length;
        before += other.length;
    }
    return field - start < SURELY_SMALL_ROW;
}

static bool take_refusal(UNUSED void *context, UNUSED size_t index, PGresult *result, Error *error) {
    if (!pq.PQntuples(result))
        return true;
    error_format(error, ERROR_DATA, "a row violates a check constraint");
    return db_classify(error, "23514");
}

bool idle_find(const IdleRules *rules, PostgresSession *session, RowSet rows, const Repeat *repeats, bool *idle,
               Error *error) {
    arena_reset(&session->arena);
    uint32_t *list = arena_take(&session->arena, rows.count * sizeof *list);
    RowSet found = {.payload = rows.payload, .list = list};
    for (size_t i = 0; i < rows.count; i++)
        if ((idle[i] = is_idle(rules, rows, i, repeats[i])))
            list[found.count++] = (uint32_t)row_set_at(rows, i);
    if (!found.count || !rules->trial)
        return true;
    Arguments arguments = loader_arrays(rules->loader, found, rules->loader->all, 0, &session->arena);
    postgres_pipeline_start(session);
    postgres_pipeline_add(session, rules->trial, &arguments, false);
    return postgres_pipeline_finish(session, &(ResultSink){.take = take_refusal}, error);
}
