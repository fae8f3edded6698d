#include "store/task.h"

#include "store/status.h"

#include <inttypes.h>

static bool check_adoptable(Store *store, int64_t id, Arena *arena, Error *error) {
    Rows rows;
    Statement query = STATEMENT("select END_TIME from {task}EXECUTION where TASK_EXECUTION_ID = $1", datum_integer(id));
    if (!store_query(store, query, arena, &rows, error))
        return false;
    if (rows.count && rows.values->null)
        return true;
    return error_set(error, ERROR_USAGE,
                     "the task execution %" PRId64 " %s %sEXECUTION; check spring.cloud.task.executionid and the "
                     "table prefix",
                     id, rows.count ? "has ended already in" : "is not in", store_layout(store)->task);
}

static void queue_start(Store *store, const TaskStart *start, int64_t id, Arena *arena) {
    const char *adopt = "update {task}EXECUTION set START_TIME = coalesce(START_TIME, $2), LAST_UPDATED = $2, "
                        "TASK_NAME = $3, EXTERNAL_EXECUTION_ID = coalesce(EXTERNAL_EXECUTION_ID, $4), "
                        "PARENT_EXECUTION_ID = coalesce($5, PARENT_EXECUTION_ID) where TASK_EXECUTION_ID = $1";
    const char *insert = "insert into {task}EXECUTION (TASK_EXECUTION_ID, START_TIME, LAST_UPDATED, TASK_NAME, "
                         "EXTERNAL_EXECUTION_ID, PARENT_EXECUTION_ID) values ($1, $2, $2, $3, $4, $5)";
    store_group_begin(store);
    store_queue(store,
                STATEMENT(start->adopted_id ? adopt : insert, datum_integer(id), store_time(start->started),
                          store_text(start->name, LONGEST_NAME, arena), store_text(start->external_id, 255, arena),
                          start->parent_id ? datum_integer(start->parent_id) : datum_null(TYPE(BIGINT))));
    Buffer arguments = {0};
    for (size_t i = 0; i < start->arguments.count; i++) {
        Datum row[] = {datum_integer(id), store_text(start->arguments.items[i], LONGEST_MESSAGE, arena)};
        BUFFER_PUSH(&arguments, row);
    }
    store_queue_rows(store, "insert into {task}EXECUTION_PARAMS (TASK_EXECUTION_ID, TASK_PARAM)",
                     arena_adopt(arena, &arguments), 2, start->arguments.count);
    store_group_end(store);
}

bool task_reserve(Store *store, const TaskStart *start, int64_t *id, Error *error) {
    Arena arena = {0};
    *id = start->adopted_id;
    bool done = *id ? check_adoptable(store, *id, &arena, error) : store_draw_ids(store, SEQUENCE_TASK, 1, id, error);
    arena_free(&arena);
    return done;
}

void task_begin(Store *store, const TaskStart *start, int64_t id) {
    Arena arena = {0};
    queue_start(store, start, id, &arena);
    arena_free(&arena);
}

#define END_TASK                                                                                                       \
    "update {task}EXECUTION set END_TIME = $1, LAST_UPDATED = $1, EXIT_CODE = $2, ERROR_MESSAGE = $3 where "           \
    "TASK_EXECUTION_ID = $4"

static void queue_end(Store *store, const char *sql, int64_t id, int exit_code, const char *error_message) {
    Arena arena = {0};
    store_queue(store, STATEMENT(sql, store_now(), datum_integer(exit_code),
                                 store_text(error_message, LONGEST_MESSAGE, &arena), datum_integer(id)));
    arena_free(&arena);
}

void task_end(Store *store, int64_t id, int exit_code, const char *error_message) {
    queue_end(store, END_TASK, id, exit_code, error_message);
}

void task_end_dead(Store *store, int64_t id) {
    queue_end(store, END_TASK " and END_TIME is null", id, 1, DEAD_LAUNCH_MESSAGE);
}
