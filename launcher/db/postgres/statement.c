#include "db/postgres/statement.h"

#include "base/memory.h"
#include "db/postgres/binary.h"
#include "db/sql_lexer.h"

#include <stdlib.h>

Arguments postgres_arguments_of(PostgresSession *session, Statement statement) {
    Arguments arguments = postgres_arguments_create(statement.argument_count, &session->arena);
    for (size_t i = 0; i < statement.argument_count; i++) {
        const Datum *datum = &statement.arguments[i];
        if (postgres_leaves_untyped(datum->type.kind)) {
            arguments.values[i] = datum->value.null ? NULL : arena_string(&session->arena, datum->value.text);
            continue;
        }
        const PostgresType *type = postgres_type_for(datum->type.kind);
        arguments.types[i] = type->oid;
        if (datum->value.null)
            continue;
        size_t room = BINARY_FIELD_ROOM + (type->wire == WIRE_TEXT ? datum->value.text.length : 0);
        char *field = arena_take(&session->arena, room);
        arguments.values[i] = field + BINARY_FIELD_HEADER;
        arguments.lengths[i] = (int)(binary_encode_field(type->wire, &datum->value, field) - arguments.values[i]);
        arguments.formats[i] = 1;
    }
    return arguments;
}

// A pooler makes up the process id that it reports.
bool postgres_owns_backend(PostgresSession *session, bool *owns, Error *error) {
    if (session->backend == BACKEND_UNKNOWN) {
        Rows rows = {0};
        Statement same = STATEMENT("select 1 where pg_backend_pid() = $1", datum_integer(session->db.id));
        if (!postgres_run_all(&session->db, &same, 1, NULL, &rows, error))
            return false;
        session->backend = rows.count ? BACKEND_OWN : BACKEND_POOLED;
    }
    *owns = session->backend == BACKEND_OWN;
    return true;
}

void postgres_hold_path(PostgresSession *session) {
    const char *schema = connection_settings(session->db.connection)->schema;
    if (schema && session->backend == BACKEND_POOLED)
        postgres_hold(session, "select set_config('search_path', %s, true)",
                      postgres_literal(text_of(schema), &session->arena));
}

// Outside a transaction a pipeline is one of its own, which is how far a local setting lasts.
static void start_pipeline(PostgresSession *session) {
    if (!session->db.in_transaction)
        postgres_hold_path(session);
    postgres_pipeline_start(session);
}

typedef struct {
    Oid *oids;
    size_t count;
    const ResultSink *sink;
} Description;

static bool take_description(void *context, size_t index, PGresult *result, Error *error) {
    const Description *description = context;
    if (index != 1)
        return true;
    for (size_t i = 0; i < description->count; i++)
        description->oids[i] = pq.PQparamtype(result, (int)i);
    return !description->sink || description->sink->take(description->sink->context, 0, result, error);
}

static bool try_types(PostgresSession *session, const char *sql, Description description, Error *error) {
    bool guarded = session->db.in_transaction && description.count;
    if (guarded)
        postgres_hold(session, "savepoint stint_describe");
    start_pipeline(session);
    if (!pq.PQsendPrepare(session->link, "", sql, (int)description.count, description.oids) ||
        !pq.PQsendDescribePrepared(session->link, ""))
        session->db.broken = true;
    bool accepted =
        postgres_pipeline_finish(session, &(ResultSink){.take = take_description, .context = &description}, error);
    if (guarded && !accepted)
        postgres_hold(session, "rollback to stint_describe");
    if (guarded)
        postgres_hold(session, "release stint_describe");
    return accepted;
}

// The index of the argument that the error says the server could not type, or SIZE_MAX.
static size_t named_argument(const Error *error) {
    const char *dollar =
        db_error_is(error, "42P18") || db_error_is(error, "42P08") ? strchr(error->message, '$') : NULL;
    return dollar ? strtoul(dollar + 1, NULL, 10) - 1 : SIZE_MAX;
}

// Gives each argument that the server names as untyped its own type.
static bool settle_types(PostgresSession *session, const char *sql, const Type *types, Description description,
                         Error *error) {
    while (!try_types(session, sql, description, error)) {
        size_t named = named_argument(error);
        if (named >= description.count || description.oids[named])
            return false;
        description.oids[named] = postgres_type_for(types[named].kind)->oid;
    }
    return true;
}

// For an ambiguous operator or a function of any type, the server does not say which argument is at fault. So each in
// turn is tried with its own type, and then all together.
bool postgres_describe(PostgresSession *session, const char *sql, const Type *types, Oid *oids, size_t count,
                       const ResultSink *sink, Error *error) {
    if (settle_types(session, sql, types, (Description){oids, count, sink}, error))
        return true;
    if (!count || (!db_error_is(error, "42725") && !db_error_is(error, "42804")))
        return false;
    Oid *trial = ARENA_ARRAY(&session->arena, Oid, count);
    for (size_t typed = 0; typed <= count; typed++) {
        Error later;
        for (size_t i = 0; i < count; i++)
            trial[i] = !oids[i] && (typed == i || typed == count) ? postgres_type_for(types[i].kind)->oid : oids[i];
        if (settle_types(session, sql, types, (Description){trial, count, sink}, &later)) {
            memcpy(oids, trial, count * sizeof *oids);
            return true;
        }
        if (session->db.broken) {
            *error = later;
            return false;
        }
    }
    return false;
}

static bool type_arguments(PostgresSession *session, Statement statement, Oid *oids, Error *error) {
    Type *types = ARENA_ARRAY(&session->arena, Type, statement.argument_count);
    for (size_t i = 0; i < statement.argument_count; i++)
        types[i] = statement.arguments[i].type;
    return postgres_describe(session, statement.sql, types, oids, statement.argument_count, NULL, error);
}

static Text unescape_bytes(const char *text, Arena *arena) {
    size_t length = 0;
    unsigned char *bytes = pq.PQunescapeBytea((const unsigned char *)text, &length);
    if (!bytes)
        memory_exhausted();
    Text copy = arena_text(arena, (Text){(const char *)bytes, length});
    pq.PQfreemem(bytes);
    return copy;
}

static bool take_column(PGresult *result, int column, Arena *arena, Rows *rows, Error *error) {
    Field *field = &rows->schema.fields[column];
    field->name = arena_string(arena, text_of(pq.PQfname(result, column)));
    postgres_type_find(pq.PQftype(result, column), pq.PQfmod(result, column), &field->type);
    const Parser *parser = NULL;
    if (rows->count && !type_holds_text(field->type.kind) &&
        !parser_create(field->type, NULL, NULL, arena, &parser, error))
        return false;
    for (int row = 0; row < (int)rows->count; row++) {
        Value *value = &rows->values[(size_t)row * rows->schema.count + (size_t)column];
        Text text = {pq.PQgetvalue(result, row, column), (size_t)pq.PQgetlength(result, row, column)};
        if (pq.PQgetisnull(result, row, column))
            value->null = true;
        else if (field->type.kind == TYPE_BYTES)
            value->text = unescape_bytes(text.bytes, arena);
        else if (!parser)
            value->text = arena_text(arena, text);
        else if (!parser_parse(parser, arena_text(arena, text), arena, value, error))
            return error_prefix(error, "column \"%s\"", field->name);
    }
    return true;
}

typedef struct {
    Arena *arena;
    Rows *rows;
} Results;

static bool take_rows(void *context, size_t index, PGresult *result, Error *error) {
    const Results *results = context;
    Rows *rows = &results->rows[index];
    rows->count = (size_t)pq.PQntuples(result);
    if (!pq.PQnfields(result) || !text_starts_with(text_of(pq.PQcmdStatus(result)), TEXT("SELECT")))
        rows->changed = strtoull(pq.PQcmdTuples(result), NULL, 10);
    if (!results->arena)
        return true;
    rows->schema.count = (size_t)pq.PQnfields(result);
    rows->schema.fields = ARENA_ARRAY(results->arena, Field, rows->schema.count);
    rows->values = ARENA_ARRAY(results->arena, Value, rows->count * rows->schema.count);
    for (int column = 0; column < (int)rows->schema.count; column++)
        if (!take_column(result, column, results->arena, rows, error))
            return false;
    return true;
}

// A result with Statement.most_rows, on its way in.
typedef struct {
    PostgresSession *session;
    Results results;
    size_t most_rows;
    PGresult *gathered;
} Gathering;

static bool gather_row(Gathering *gathering, const PGresult *single, Error *error) {
    if (!gathering->gathered && !(gathering->gathered = pq.PQcopyResult(single, PG_COPYRES_ATTRS)))
        memory_exhausted();
    int row = pq.PQntuples(gathering->gathered);
    if (!db_check_row_count((size_t)row + 1, gathering->most_rows, error)) {
        postgres_abandon(gathering->session);
        return false;
    }
    for (int column = 0; column < pq.PQnfields(single); column++) {
        char *value = pq.PQgetisnull(single, 0, column) ? NULL : pq.PQgetvalue(single, 0, column);
        if (!pq.PQsetvalue(gathering->gathered, row, column, value, pq.PQgetlength(single, 0, column)))
            memory_exhausted();
    }
    return true;
}

static bool gather(void *context, size_t index, PGresult *result, Error *error) {
    Gathering *gathering = context;
    if (pq.PQresultStatus(result) == PGRES_SINGLE_TUPLE)
        return gather_row(gathering, result, error);
    Rows *rows = gathering->results.rows;
    if (!take_rows(&gathering->results, index, result, error))
        return false;
    uint64_t changed = rows->changed; // Only the closing result tells it.
    bool taken = !gathering->gathered || take_rows(&gathering->results, index, gathering->gathered, error);
    rows->changed = changed;
    return taken && db_check_row_count(rows->count, gathering->most_rows, error);
}

static bool finish_gathering(Gathering gathering, Error *error) {
    ResultSink sink = {.take = gather, .context = &gathering, .row_by_row = true};
    bool finished = postgres_pipeline_finish(gathering.session, &sink, error);
    pq.PQclear(gathering.gathered);
    return finished;
}

static bool needs_description(Statement statement) {
    for (size_t i = 0; statement.from_user && i < statement.argument_count; i++)
        if (postgres_leaves_untyped(statement.arguments[i].type.kind))
            return true;
    return false;
}

// A server may be set to round the numbers that it prints. A procedure can commit only if nothing comes before it.
static void hold_exact_output(PostgresSession *session, const char *sql) {
    SqlLexer lexer = {.dialect = DIALECT_POSTGRES, .at = sql};
    if (session->db.in_transaction || !sql_token_is(sql_next_solid_token(&lexer), "call"))
        postgres_hold(
            session,
            "select set_config('extra_float_digits', '3', true), set_config('intervalstyle', 'postgres', true)");
}

// Runs the first statement and those after it that need no description, since one may need what an earlier one makes.
static bool run_some(PostgresSession *session, const Statement *statements, size_t *count, Results results,
                     Error *error) {
    Arguments arguments = postgres_arguments_of(session, statements[0]);
    if (needs_description(statements[0]) && !type_arguments(session, statements[0], arguments.types, error))
        return false;
    if (statements[0].from_user && results.arena)
        hold_exact_output(session, statements[0].sql);
    start_pipeline(session);
    postgres_pipeline_add(session, statements[0].sql, &arguments, false);
    if (*count == 1 && statements[0].most_rows && results.rows)
        return finish_gathering((Gathering){session, results, statements[0].most_rows, NULL}, error);
    size_t added = 1;
    for (; added < *count && !needs_description(statements[added]); added++) {
        arguments = postgres_arguments_of(session, statements[added]);
        postgres_pipeline_add(session, statements[added].sql, &arguments, false);
    }
    *count = added;
    return postgres_pipeline_finish(session,
                                    &(ResultSink){.take = results.rows ? take_rows : NULL, .context = &results}, error);
}

bool postgres_run_all(Db *db, const Statement *statements, size_t count, Arena *arena, Rows *rows, Error *error) {
    PostgresSession *session = postgres_session(db);
    for (size_t done = 0, some; done < count; done += some) {
        some = count - done;
        arena_reset(&session->arena);
        if (!run_some(session, statements + done, &some, (Results){arena, rows ? rows + done : NULL}, error))
            return false;
    }
    return true;
}
