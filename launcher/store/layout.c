#include "store/layout.h"

#include "db/sql_build.h"

#include <strings.h>

extern const char store_batch_sql[], store_task_sql[], store_own_sql[];
extern const char store_batch_indexes_sql[], store_task_indexes_sql[];

typedef struct {
    const char *create;
    const char *draw[2];
} SequenceForm;

typedef struct {
    const char *id, *timestamp, *text, *options, *now;
    bool indexes_foreign_keys;
    SequenceForm table, sequence; // A database whose sequences stint does not create has `table.create`.
} DialectWords;

static const DialectWords dialects[] = {
    [DIALECT_POSTGRES] =
        {
            .id = "BIGINT NOT NULL PRIMARY KEY",
            .timestamp = "TIMESTAMP",
            .text = "TEXT",
            .options = "",
            .now = "cast(date_part('epoch', clock_timestamp()) * cast('1000' as float8) as bigint)",
            .sequence = {"CREATE SEQUENCE IF NOT EXISTS {sequence} MAXVALUE 9223372036854775807 NO CYCLE;\n",
                         {"select nextval('{sequence}'){series}"}},
        },
    [DIALECT_SQLITE] =
        {
            .id = "INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT",
            .timestamp = "TIMESTAMP",
            .text = "TEXT",
            .options = "",
            .now = "cast((julianday('now') - 2440587.5) * 86400000 as integer)",
            .table = {"CREATE TABLE IF NOT EXISTS {sequence} (ID INTEGER PRIMARY KEY AUTOINCREMENT);\n",
                      {"insert into {sequence} select coalesce(max(ID), 0) + {count} from {sequence} returning ID",
                       "delete from {sequence} where ID < last_insert_rowid()"}},
        },
    [DIALECT_MYSQL] =
        {
            .id = "BIGINT NOT NULL PRIMARY KEY",
            .timestamp = "DATETIME(6)",
            .text = "LONGTEXT",
            .options = " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin",
            .now = "(timestampdiff(microsecond, '1970-01-01', utc_timestamp(6)) div 1000)",
            .indexes_foreign_keys = true,
            .table = {"CREATE TABLE IF NOT EXISTS {sequence} (\n    ID BIGINT NOT NULL,\n"
                      "    UNIQUE_KEY CHAR(1) NOT NULL,\n    CONSTRAINT UNIQUE_KEY_UN UNIQUE (UNIQUE_KEY)\n"
                      "){options};\nINSERT IGNORE INTO {sequence} (ID, UNIQUE_KEY) VALUES (0, '0');\n",
                      {"update {sequence} set ID = ID + {count}", "select ID from {sequence}"}},
            .sequence = {NULL, {"select nextval({sequence}) from seq_1_to_{count}"}},
        },
};

// "ops.BOOT3_BATCH_" without "BATCH_".
static const char *without_ending(const char *prefix, const char *ending, Arena *arena) {
    Text text = text_of(prefix);
    if (text.length >= strlen(ending) && strcasecmp(prefix + text.length - strlen(ending), ending) == 0)
        text.length -= strlen(ending);
    return arena_string(arena, text);
}

static const char *without_schema(const char *name) {
    const char *dot = strchr(name, '.');
    return dot ? dot + 1 : name;
}

Layout layout_prepare(Dialect dialect, const char *batch_prefix, const char *task_prefix, Arena *arena) {
    const char *batch = batch_prefix ? batch_prefix : "BATCH_", *task = task_prefix ? task_prefix : "TASK_";
    const char *stem = without_ending(batch, "BATCH_", arena);
    bool sequences = dialects[dialect].table.create == NULL;
    return (Layout){
        .dialect = dialect,
        .batch = batch,
        .task = task,
        .stint = arena_format(arena, "%sstint_", stem),
        .batch_stem = without_schema(stem),
        .task_stem = without_schema(without_ending(task, "TASK_", arena)),
        .batch_version = 5,
        .batch_sequences = sequences,
        .task_sequences = sequences,
    };
}

typedef struct {
    const char *sequence, *count, *series;
} SequenceWords;

static void expand(const Layout *layout, const SequenceWords *extra, const char *sql, Buffer *out) {
    const DialectWords *dialect = &dialects[layout->dialect];
    const char *const words[][2] = {
        {"{batch}", layout->batch},
        {"{stint}", layout->stint},
        {"{task}", layout->task},
        {"{now}", dialect->now},
        {"{id}", dialect->id},
        {"{batch_stem}", layout->batch_stem},
        {"{task_stem}", layout->task_stem},
        {"{timestamp}", dialect->timestamp},
        {"{text}", dialect->text},
        {"{options}", dialect->options},
        {"{sequence}", extra->sequence},
        {"{count}", extra->count},
        {"{series}", extra->series},
    };
    sql_append_expanded(sql, words, COUNT_OF(words), out);
}

static const char *expanded(const Layout *layout, SequenceWords extra, const char *sql, Arena *arena) {
    Buffer out = {0};
    expand(layout, &extra, sql, &out);
    return arena_adopt(arena, &out);
}

const char *layout_expand(const Layout *layout, const char *sql, Arena *arena) {
    return expanded(layout, (SequenceWords){0}, sql, arena);
}

const char *layout_sequence_name(const Layout *layout, Sequence sequence) {
    static const char *const names[] = {"{task}SEQ", "{batch}JOB_SEQ", "{batch}JOB_EXECUTION_SEQ",
                                        "{batch}STEP_EXECUTION_SEQ"};
    return sequence == SEQUENCE_INSTANCE && layout->batch_version >= 6 ? "{batch}JOB_INSTANCE_SEQ" : names[sequence];
}

const char *layout_definition(const Layout *layout, TableGroup group, Arena *arena) {
    if (group == TABLES_OWN)
        return layout_expand(layout, store_own_sql, arena);
    const DialectWords *dialect = &dialects[layout->dialect];
    bool batch = group == TABLES_BATCH;
    Buffer out = {0};
    SequenceWords words = {0};
    for (Sequence each = batch ? SEQUENCE_INSTANCE : SEQUENCE_TASK; each <= (batch ? SEQUENCE_STEP : SEQUENCE_TASK);
         each++) {
        words.sequence = layout_expand(layout, layout_sequence_name(layout, each), arena);
        expand(layout, &words, dialect->table.create ? dialect->table.create : dialect->sequence.create, &out);
    }
    buffer_append_char(&out, '\n');
    expand(layout, &words, batch ? store_batch_sql : store_task_sql, &out);
    if (!dialect->indexes_foreign_keys) {
        buffer_append_char(&out, '\n');
        expand(layout, &words, batch ? store_batch_indexes_sql : store_task_indexes_sql, &out);
    }
    return arena_adopt(arena, &out);
}

Strings layout_draw(const Layout *layout, Sequence sequence, size_t count, Arena *arena) {
    const DialectWords *dialect = &dialects[layout->dialect];
    bool real = sequence == SEQUENCE_TASK ? layout->task_sequences : layout->batch_sequences;
    const SequenceForm *form = real ? &dialect->sequence : &dialect->table;
    SequenceWords words = {
        .sequence = layout_expand(layout, layout_sequence_name(layout, sequence), arena),
        .count = arena_format(arena, "%zu", count),
        .series = count > 1 ? arena_format(arena, " from generate_series(1, %zu)", count) : "",
    };
    Strings statements = {ARENA_ARRAY(arena, const char *, COUNT_OF(form->draw)), 0};
    for (size_t i = 0; i < COUNT_OF(form->draw) && form->draw[i]; i++)
        statements.items[statements.count++] = expanded(layout, words, form->draw[i], arena);
    return statements;
}
