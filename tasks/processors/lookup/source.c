#include "tasks/processors/lookup/source.h"

#include "db/sql_lexer.h"
#include "db/sql_text.h"

#define FETCH_SIZE (128 * KIB)

bool lookup_source_is_query(const char *text) {
    SqlLexer lexer = {.dialect = DIALECT_POSTGRES, .at = text};
    return sql_token_is(sql_next_solid_token(&lexer), "select with values");
}

static bool begin_reading(const LookupSource *source, Db **db, Error *error) {
    *db = NULL;
    return db_acquire(source->connection, db, error) &&
           db_begin(*db, (Transaction){.read_only = true, .stable = true, .zone = source->zone}, error);
}

static bool describe(LookupSource *source, Arena *arena, Error *error) {
    Db *db;
    bool described = begin_reading(source, &db, error) &&
                     scan_describe(db, source->query, source->zone, arena, &source->format, error);
    db_release(db);
    return described;
}

static bool select_table(const char *text, LookupSource *source, Arena *arena, Error *error) {
    TableName name;
    const Table *table;
    Db *db = NULL;
    bool described = table_name_parse(text, arena, &name, error) && db_acquire(source->connection, &db, error) &&
                     table_describe(db, name, arena, &table, error);
    db_release(db);
    if (!described)
        return false;
    if (!table)
        return error_set(error, ERROR_USAGE, "there is no table %s in %s", text, connection_label(source->connection));
    source->query.sql = arena_format(arena, "select * from %s", table->sql);
    return true;
}

bool lookup_source_open(const char *text, const char *connection, const Host *host, LookupSource *source,
                        Error *error) {
    *source = (LookupSource){.zone = host->zone};
    if (!host_connection(host, connection, &source->connection, error))
        return false;
    Dialect dialect = connection_dialect(source->connection);
    return (lookup_source_is_query(text) ? sql_prepare(dialect, text, host->scope, host->arena, &source->query, error)
                                         : select_table(text, source, host->arena, error)) &&
           describe(source, host->arena, error);
}

static void append_column(const LookupSource *source, size_t column, Buffer *sql) {
    db_quote_name(connection_dialect(source->connection), source->format.schema.fields[column].name, sql);
}

bool lookup_source_narrow(LookupSource *source, Indexes columns, size_t key_width, Arena *arena, Error *error) {
    Buffer sql = {0};
    for (size_t i = 0; i < columns.count; i++) {
        buffer_append(&sql, i ? TEXT(", ") : TEXT("select "));
        append_column(source, columns.items[i], &sql);
    }
    // The line end closes a comment that the query may end with.
    buffer_format(&sql, " from (%s\n) stint_lookup", source->query.sql);
    source->query.sql = arena_adopt(arena, &sql);
    source->query.from_user = true;
    if (!describe(source, arena, error))
        return false;
    TypeKind *kinds = ARENA_ARRAY(arena, TypeKind, key_width);
    for (size_t i = 0; i < key_width; i++) {
        // A key too great for its column is a miss like any other.
        kinds[i] = source->format.schema.fields[i].type.kind;
        kinds[i] = type_is_integer(kinds[i]) ? TYPE_BIGINT : kinds[i];
    }
    source->key_width = key_width;
    source->key_kinds = kinds;
    return true;
}

Found found_create(const LookupSource *source, Arena *arena) {
    return (Found){.index = {.kinds = source->key_kinds, .width = source->key_width}, .arena = arena};
}

void found_free(Found *found) {
    key_index_free(&found->index);
    buffer_free(&found->values);
    buffer_free(&found->repeated);
}

static void add_row(const LookupSource *source, const Batch *batch, size_t row, Value *key, Found *found) {
    const Field *fields = source->format.schema.fields;
    for (size_t i = 0; i < source->key_width; i++) {
        key[i] = batch->columns[i][row];
        if (key[i].null)
            return;
    }
    uint32_t known = found->index.count, number = key_index_add(&found->index, key, found->arena);
    if (number < known) {
        found->repeated.bytes[number] = true;
        return;
    }
    buffer_append_char(&found->repeated, false);
    for (size_t i = 0; i < batch->width; i++) {
        Value value = batch->columns[i][row];
        // An arena rounds each text up, by up to 16 bytes.
        found->text_size += !value.null && type_holds_text(fields[i].type.kind) ? value.text.length + 16 : 0;
        if (i >= source->key_width) {
            value = value_copy(fields[i].type, value, found->arena);
            BUFFER_PUSH(&found->values, value);
        }
    }
}

static bool add_rows(const LookupSource *source, Text rows, Found *found, Error *error) {
    Arena arena = {0};
    Verdicts verdicts = {.arena = &arena};
    bool good = true;
    for (ScanCursor cursor = {0}; good && cursor.offset < rows.length; arena_reset(&arena)) {
        Batch batch = {.arena = &arena, .verdicts = &verdicts};
        scan_decode(&source->format, rows, &cursor, &batch);
        const Reject *reject = BUFFER_ITEMS(&verdicts.rejects, Reject);
        good = !verdicts.rejects.length || error_set(error, ERROR_DATA, "lookup: column \"%s\": %s",
                                                     reject->field ? reject->field : "", reject->cause);
        Value *key = ARENA_ARRAY(&arena, Value, source->key_width);
        for (size_t row = 0; good && row < batch.count; row++)
            add_row(source, &batch, row, key, found);
    }
    buffer_free(&verdicts.rejects);
    arena_free(&arena);
    return good;
}

static bool exceeds(const Found *found, size_t limit) {
    return key_index_size(&found->index) + found->values.length + found->repeated.length + found->text_size > limit;
}

static bool read_rows(const LookupSource *source, Db *db, Statement query, size_t limit, Found *found, Error *error) {
    Buffer rows = {0};
    bool good = scan_start(db, &source->format, query, error);
    for (Fetched fetched = {0}; good && !fetched.finished && !exceeds(found, limit); rows.length = 0)
        good = scan_fetch(db, (FetchLimit){FETCH_SIZE, UINT32_MAX}, &rows, &fetched, error) &&
               add_rows(source, buffer_text(&rows), found, error);
    buffer_free(&rows);
    return good;
}

bool lookup_source_read_all(const LookupSource *source, size_t limit, Found *found, bool *fits, Error *error) {
    Db *db;
    bool read = begin_reading(source, &db, error) && read_rows(source, db, source->query, limit, found, error);
    db_release(db);
    *fits = !exceeds(found, limit);
    return read;
}

static Statement select_keys(const LookupSource *source, const Value *keys, size_t count, Arena *arena) {
    Statement statement = source->query;
    size_t width = source->key_width;
    Datum *arguments = ARENA_ARRAY(arena, Datum, statement.argument_count + count * width);
    for (size_t i = 0; i < statement.argument_count; i++)
        arguments[i] = statement.arguments[i];
    Buffer sql = {0};
    buffer_format(&sql, "%s where ", statement.sql);
    for (size_t i = 0; i < count * width; i++) {
        arguments[statement.argument_count++] = (Datum){{.kind = source->key_kinds[i % width]}, keys[i]};
        buffer_append(&sql, !i ? TEXT("") : width == 1 ? TEXT(",") : i % width ? TEXT(" and ") : TEXT(" or "));
        if (!i || width > 1) {
            append_column(source, i % width, &sql);
            buffer_append(&sql, width > 1 ? TEXT(" = ") : TEXT(" in ("));
        }
        buffer_format(&sql, "$%zu", statement.argument_count);
    }
    buffer_append(&sql, width > 1 ? TEXT("") : TEXT(")"));
    statement.sql = arena_adopt(arena, &sql);
    statement.arguments = arguments;
    return statement;
}

bool lookup_source_read_keys(const LookupSource *source, const KeyIndex *keys, Found *found, Error *error) {
    Db *db;
    Statement statement = select_keys(source, BUFFER_ITEMS(&keys->keys, Value), keys->count, found->arena);
    bool read = begin_reading(source, &db, error) && read_rows(source, db, statement, SIZE_MAX, found, error);
    db_release(db);
    return read;
}
