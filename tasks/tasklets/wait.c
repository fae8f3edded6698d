#include "base/clock.h"
#include "base/log.h"
#include "base/path.h"
#include "base/stop.h"
#include "component/tasklet.h"
#include "tasks/place_options.h"
#include "tasks/sql_check.h"
#include "tasks/tasklets/query.h"

typedef struct {
    const char *file;
    Snippet query;
    int64_t timeout;
    int64_t poll;
    int64_t min_age;
    const char *connection;
    PlaceOptions place;
} Settings;

static const Option options[] = {
    {"wait", OPTION_PLACE, offsetof(Settings, file), .help = "A place or a glob. Left empty beside `query`."},
    {"query", OPTION_SQL, offsetof(Settings, query),
     .help = "A query to wait for: until it gives a row whose first value is not null, false or 0."},
    {"timeout", OPTION_DURATION, offsetof(Settings, timeout), .fallback = "1h",
     .help = "Fails the step, with exit 1, after this long."},
    {"poll", OPTION_DURATION, offsetof(Settings, poll), .fallback = "5s", .help = "The pause between looks."},
    {"min_age", OPTION_DURATION, offsetof(Settings, min_age),
     .help = "A file counts once it is unchanged for this long."},
    {"connection", OPTION_TEXT, offsetof(Settings, connection),
     .help = "The query's database, if it is not `default`."},
    {.kind = OPTION_INCLUDE, .offset = offsetof(Settings, place), .members = place_remote_options},
    {0},
};

static bool check_query(const SqlScript *script, UNUSED const void *context, const Host *host, Error *error) {
    Statement statement;
    return (script->count == 1 || error_set(error, ERROR_USAGE, "wait takes one query")) &&
           sql_bind(script->items, host->scope, host->arena, &statement, error);
}

static bool check(const void *object, const Host *host, UNUSED Schema *schema, UNUSED bool *known, Error *error) {
    const Settings *settings = object;
    if (!settings->file == !settings->query.text || (settings->file && strcasestr(settings->file, "select ")))
        return error_set(error, ERROR_USAGE, "give wait: a file, or leave it empty and give query: beside it");
    return settings->file || sql_check(settings->query.text, check_query, NULL, host, error);
}

static bool count_files(const Settings *settings, const Host *host, Arena *arena, uint64_t *count, Error *error) {
    PlaceAccess access = place_access(&settings->place, host);
    PlaceList list;
    if (!place_list(settings->file, &access, arena, &list, error))
        return false;
    for (size_t i = 0; i < list.count; i++)
        *count += !settings->min_age || clock_now() - list.items[i].modified >= settings->min_age;
    return true;
}

static bool is_true(TypeKind kind, const Value *value) {
    if (value->null)
        return false;
    if (kind == TYPE_BOOLEAN || type_is_integer(kind))
        return value->integer != 0;
    return kind == TYPE_DECIMAL ? value->units != 0 : kind != TYPE_DOUBLE || value->real != 0;
}

static bool count_rows(const Settings *settings, const Host *host, Arena *arena, uint64_t *count, Error *error) {
    Rows rows;
    Dialect dialect;
    bool ok = query_look(settings->query.text, settings->connection, host, arena, &rows, &dialect, error);
    for (size_t i = 0; ok && rows.schema.count && i < rows.count; i++)
        *count += is_true(rows.schema.fields[0].type.kind, rows_at(&rows, i));
    return ok;
}

// A transient fault is one more look that found nothing; running the tasklet again would start the timeout anew.
static bool run(const void *object, const Host *host, TaskletRun *tasklet, Error *error) {
    const Settings *settings = object;
    const char *what = settings->file ? settings->file : "the query";
    int64_t deadline = clock_steady() + settings->timeout;
    for (bool first = true;; first = false) {
        Arena arena = {0};
        bool ok = (settings->file ? count_files : count_rows)(settings, host, &arena, &tasklet->rows, error);
        arena_free(&arena);
        if (ok ? tasklet->rows > 0 : error->kind != ERROR_TRANSIENT)
            return ok;
        if (!ok)
            log_warn("%s", error->message);
        int64_t left = deadline - clock_steady();
        if (left <= 0)
            return error_set(error, ERROR_ENVIRONMENT,
                             "waited %g s in vain for %s; run the job again, or raise timeout:",
                             (double)settings->timeout / SECOND, what);
        if (first)
            log_info("waiting for %s", path_shown(what));
        if (!stop_sleep(LESSER(left, settings->poll), error))
            return false;
    }
}

const Component wait_tasklet = {
    .kind = COMPONENT_TASKLET,
    .name = "wait",
    .summary = "Waits until a file is there or a query is true.",
    .example = "wait: inbox/orders-*.csv\ntimeout: 30m",
    .options = options,
    .settings_size = sizeof(Settings),
    .check = check,
    .tasklet = &(const TaskletClass){.run = run},
};
