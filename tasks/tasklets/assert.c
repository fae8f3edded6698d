#include "component/tasklet.h"
#include "db/sql_lexer.h"
#include "tasks/sql_check.h"
#include "tasks/tasklets/query.h"

typedef struct {
    Snippet condition;
    const char *message;
    const char *connection;
} Settings;

static const Option options[] = {
    {"assert", OPTION_SQL, offsetof(Settings, condition), .required = true,
     .help = "An expression, or a query that starts with SELECT or WITH. Every value that it gives must be true."},
    {"message", OPTION_TEXT, offsetof(Settings, message), .help = "What the error says when the assertion fails."},
    {"connection", OPTION_TEXT, offsetof(Settings, connection),
     .help = "The query's database, if it is not `default`."},
    {0},
};

static bool is_query(const char *source) {
    SqlLexer lexer = {.dialect = DIALECT_POSTGRES, .at = source};
    return sql_token_is(sql_next_solid_token(&lexer), "select with");
}

static bool check_query(const SqlScript *script, UNUSED const void *context, const Host *host, Error *error) {
    Statement statement;
    if (script->count > 1)
        return error_set(error, ERROR_USAGE, "assert takes one query; give it a column for each condition");
    return sql_bind(script->items, host->scope, host->arena, &statement, error);
}

static bool check(const void *object, const Host *host, UNUSED Schema *schema, UNUSED bool *known, Error *error) {
    const char *source = ((const Settings *)object)->condition.text;
    if (is_query(source))
        return sql_check(source, check_query, NULL, host, error);
    // The types of values that earlier steps set are not known yet.
    return expr_check_syntax(source, error);
}

static bool fail(const Settings *settings, const char *finding, Error *error) {
    Text condition = text_clip(text_trim(text_of(settings->condition.text)), 500);
    return error_set(error, ERROR_DATA, "%s: %.*s: %s", settings->message ? settings->message : "assertion failed",
                     TEXT_ARGUMENTS(condition), finding);
}

// SQLite and MySQL give conditions as 0 and 1.
static bool is_truth_value(Dialect dialect, TypeKind kind, const Value *value) {
    bool integer = kind == TYPE_SMALLINT || kind == TYPE_INT || kind == TYPE_BIGINT;
    return value->null || kind == TYPE_BOOLEAN ||
           (dialect != DIALECT_POSTGRES && integer && (uint64_t)value->integer <= 1);
}

static bool judge_rows(const Settings *settings, Dialect dialect, const Rows *rows, Arena *arena, Error *error) {
    size_t width = rows->schema.count;
    if (!rows->count || !width)
        return fail(settings, "the query gave no row", error);
    for (size_t i = 0; i < rows->count * width; i++) {
        const Field *field = &rows->schema.fields[i % width];
        const Value *value = &rows->values[i];
        if (!is_truth_value(dialect, field->type.kind, value))
            return error_set(error, ERROR_USAGE,
                             "column \"%s\" of the assertion is not a condition; compare it, as in count(*) > 0",
                             field->name);
        if (!value->null && value->integer)
            continue;
        const char *what = width > 1 ? arena_format(arena, "column %zu (%s)", i % width + 1, field->name) : "it";
        const char *where = rows->count > 1 ? arena_format(arena, " in row %zu", i / width + 1) : "";
        return fail(settings, arena_format(arena, "%s is %s%s", what, value->null ? "null" : "false", where), error);
    }
    return true;
}

static bool assert_query(const Settings *settings, const Host *host, Arena *arena, Error *error) {
    Rows rows;
    Dialect dialect;
    return query_look(settings->condition.text, settings->connection, host, arena, &rows, &dialect, error) &&
           judge_rows(settings, dialect, &rows, arena, error);
}

static bool assert_expression(const Settings *settings, const Host *host, Arena *arena, Error *error) {
    ExprContext context = host_expr_context(host, NULL);
    Datum result;
    if (!expr_compute(settings->condition.text, &context, arena, &result, error))
        return false;
    if (result.value.null)
        return fail(settings, "it is null", error);
    if (result.type.kind != TYPE_BOOLEAN)
        return error_set(error, ERROR_USAGE, "the assertion gives %s, not a condition; compare it with something",
                         type_kind_name(result.type.kind));
    return result.value.integer || fail(settings, "it is false", error);
}

static bool run(const void *object, const Host *host, UNUSED TaskletRun *tasklet, Error *error) {
    const Settings *settings = object;
    Arena arena = {0};
    bool holds = (is_query(settings->condition.text) ? assert_query : assert_expression)(settings, host, &arena, error);
    arena_free(&arena);
    return holds;
}

const Component assert_tasklet = {
    .kind = COMPONENT_TASKLET,
    .name = "assert",
    .summary = "Fails the job with exit 3 unless a query or an expression is true.",
    .example = "assert: select count(*) > 0 from orders where day = :day\nmessage: no orders arrived",
    .options = options,
    .settings_size = sizeof(Settings),
    .check = check,
    .tasklet = &(const TaskletClass){.run = run},
};
