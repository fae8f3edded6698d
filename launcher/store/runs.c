// Choosing the runs to show. Each query is bounded by a limit or by a list of ids, however much is stored.
#include "store/lookup.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    OVERVIEW_INSTANCES = 5000, // Shared among the jobs.
    OVERVIEW_TASKS = 2000,
    OVERVIEW_UNFINISHED = 100,  // Of one job.
    SCANNED_FOR_ONE_JOINED = 2, // About so many rows of a scan cost as much as one that is looked up.
};

// Buffers of int64_t.
typedef struct {
    Buffer executions, tasks;
} Choice;

static int compare_newest_first(const void *a, const void *b) {
    const Run *left = a, *right = b;
    // A launch starts before its executions, but one that is listed itself has failed after them.
    if (left->task_id && right->task_id && left->task_id != right->task_id)
        return left->task_id < right->task_id ? 1 : -1;
    if (left->is_task != right->is_task)
        return left->task_id == right->task_id || left->started > right->started ? -1 : 1;
    return (left->id < right->id) - (left->id > right->id);
}

// Each kind keeps the order of its ids, since the clocks of different machines may disagree.
static Runs merge(const Run *executions, size_t execution_count, const Run *tasks, size_t task_count, Arena *arena) {
    Runs runs = {ARENA_ARRAY(arena, Run, execution_count + task_count), 0};
    while (execution_count || task_count) {
        bool task_first =
            task_count &&
            (!execution_count || compare_newest_first(&tasks[task_count - 1], &executions[execution_count - 1]) < 0);
        runs.items[runs.count++] = task_first ? tasks[--task_count] : executions[--execution_count];
    }
    return runs;
}

// Frees the choice.
static bool load(Store *store, Choice *choice, bool chosen, Arena *arena, Runs *runs, Error *error) {
    Buffer executions = {0}, tasks = {0};
    bool done = chosen && lookup_executions(store, &choice->executions, arena, &executions, error) &&
                lookup_tasks(store, &choice->tasks, arena, &tasks, error);
    *runs = merge(BUFFER_ITEMS(&executions, Run), BUFFER_COUNT(&executions, Run), BUFFER_ITEMS(&tasks, Run),
                  BUFFER_COUNT(&tasks, Run), arena);
    Buffer *all[] = {&executions, &tasks, &choice->executions, &choice->tasks};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        buffer_free(all[i]);
    return done;
}

// Drops the tasks whose executions say all there is to say. One that failed although they completed has more to tell.
static bool drop_told_tasks(Store *store, Buffer *tasks, Arena *arena, Error *error) {
    Rows told;
    lookup_sort_ids(tasks);
    if (!lookup_among(store,
                      "select b.TASK_EXECUTION_ID from {task}TASK_BATCH b "
                      "join {task}EXECUTION t on t.TASK_EXECUTION_ID = b.TASK_EXECUTION_ID "
                      "join {batch}JOB_EXECUTION e on e.JOB_EXECUTION_ID = b.JOB_EXECUTION_ID "
                      "where b.TASK_EXECUTION_ID in ({ids}) and (t.ERROR_MESSAGE is null or e.STATUS <> 'COMPLETED') "
                      "order by 1",
                      tasks, arena, &told, error))
        return false;
    int64_t *ids = BUFFER_ITEMS(tasks, int64_t);
    size_t kept = 0;
    for (size_t i = 0, at = 0; i < BUFFER_COUNT(tasks, int64_t); i++) {
        while (at < told.count && rows_at(&told, at)->integer < ids[i])
            at++;
        if (at == told.count || rows_at(&told, at)->integer != ids[i])
            ids[kept++] = ids[i];
    }
    tasks->length = kept * sizeof *ids;
    return true;
}

static Statement newest(const char *select, const char *named, const char *name, size_t limit, Arena *arena) {
    Datum *argument = ARENA_NEW(arena, Datum);
    *argument = datum_string(name);
    const char *sql = arena_format(arena, "%s %s order by 1 desc limit %zu", select, name ? named : "", limit);
    return (Statement){.sql = sql, .arguments = argument, .argument_count = name != NULL};
}

static bool choose_tasks(Store *store, const char *name, size_t limit, Arena *arena, Choice *choice, Error *error) {
    Statement query =
        newest("select TASK_EXECUTION_ID from {task}EXECUTION", "where TASK_NAME = $1", name, limit, arena);
    return lookup_ids(store, query, &choice->tasks, error) && drop_told_tasks(store, &choice->tasks, arena, error);
}

// Whether it is less work to go through all instances of a job than back through the executions of all jobs, until
// `limit` of its own are found. So it is with a job that runs seldom, or no longer.
static bool is_sparse(Store *store, const char *name, size_t limit, Arena *arena, bool *sparse, Error *error) {
    const char *own = "select JOB_INSTANCE_ID from {batch}JOB_INSTANCE where JOB_NAME = $1 order by 1 desc limit 1";
    const char *since =
        arena_format(arena, "select max(JOB_INSTANCE_ID) - coalesce((%s offset %zu), 0) from {batch}JOB_INSTANCE", own,
                     GREATER(limit, 1) - 1);
    Rows rows;
    if (!lookup(store, STATEMENT(since, datum_string(name)), arena, &rows, error))
        return false;
    int64_t as_costly = rows.count ? lookup_number(rows.values) / SCANNED_FOR_ONE_JOINED : 0;
    const char *beyond = arena_format(arena, "%s offset %" PRId64, own, as_costly);
    if (!lookup(store, STATEMENT(beyond, datum_string(name)), arena, &rows, error))
        return false;
    *sparse = !rows.count;
    return true;
}

static bool choose_executions(Store *store, const char *name, size_t limit, Arena *arena, Choice *choice,
                              Error *error) {
    bool sparse = false;
    if (name && !is_sparse(store, name, limit, arena, &sparse, error))
        return false;
    // No index gives the order of a sum, so the server starts from the job's instances.
    const char *select = sparse ? "select e.JOB_EXECUTION_ID + 0 from {batch}JOB_EXECUTION e"
                                : "select e.JOB_EXECUTION_ID from {batch}JOB_EXECUTION e";
    // The bound spares a join for each later execution of other jobs.
    const char *named =
        "join {batch}JOB_INSTANCE i on i.JOB_INSTANCE_ID = e.JOB_INSTANCE_ID where i.JOB_NAME = $1 "
        "and e.JOB_INSTANCE_ID <= (select max(JOB_INSTANCE_ID) from {batch}JOB_INSTANCE where JOB_NAME = $1)";
    return lookup_ids(store, newest(select, named, name, limit, arena), &choice->executions, error);
}

// Every task is listed or has an execution that is, so none beyond the newest `limit` can be among the newest runs.
bool runs_recent(Store *store, const char *name, size_t limit, Arena *arena, Runs *runs, Error *error) {
    Choice choice = {0};
    bool chosen = choose_executions(store, name, limit, arena, &choice, error) &&
                  choose_tasks(store, name, limit, arena, &choice, error);
    bool done = load(store, &choice, chosen, arena, runs, error);
    runs->count = LESSER(runs->count, limit);
    return done;
}

// One step through the index for each name, where DISTINCT would read all of it.
bool runs_job_names(Store *store, Arena *arena, Strings *names, Error *error) {
    Buffer found = {0};
    Rows rows = {0};
    bool done = true;
    for (const char *name = ""; name;) {
        done = lookup(store,
                      STATEMENT("select JOB_NAME from {batch}JOB_INSTANCE where JOB_NAME > $1 order by 1 limit 1",
                                datum_string(name)),
                      arena, &rows, error);
        name = rows.count ? rows.values->text.bytes : NULL;
        if (name)
            BUFFER_PUSH(&found, name);
    }
    names->count = BUFFER_COUNT(&found, const char *);
    names->items = arena_adopt(arena, &found);
    return done;
}

static bool choose_of_job(Store *store, const char *job, size_t depth, Arena *arena, Buffer *instances, Choice *choice,
                          Error *error) {
    return lookup_ids(
               store,
               newest("select JOB_INSTANCE_ID from {batch}JOB_INSTANCE", "where JOB_NAME = $1", job, depth, arena),
               instances, error) &&
           (!store_token(store) ||
            lookup_ids(store,
                       newest("select job_execution_id from {stint}instance", "where job_name = $1 and unfinished = 1",
                              job, OVERVIEW_UNFINISHED, arena),
                       &choice->executions, error));
}

static bool choose_by_job(Store *store, Strings jobs, size_t depth, Arena *arena, Choice *choice, Error *error) {
    Buffer instances = {0};
    Rows rows = {0};
    bool done = true;
    for (size_t i = 0; done && i < jobs.count; i++)
        done = choose_of_job(store, jobs.items[i], LESSER(depth, OVERVIEW_INSTANCES / jobs.count + 1), arena,
                             &instances, choice, error);
    // A job that fails on every retry has one instance with any number of executions.
    const char *sql = arena_format(arena,
                                   "select JOB_EXECUTION_ID from {batch}JOB_EXECUTION "
                                   "where JOB_INSTANCE_ID in ({ids}) order by 1 desc limit %d",
                                   OVERVIEW_INSTANCES);
    const char *latest = "select max(JOB_EXECUTION_ID) from {batch}JOB_EXECUTION where JOB_INSTANCE_ID in ({ids}) "
                         "group by JOB_INSTANCE_ID";
    const char *queries[] = {latest, sql};
    for (size_t query = 0; done && query < (depth > 1 ? 2 : 1); query++) {
        done = lookup_among(store, queries[query], &instances, arena, &rows, error);
        for (size_t i = 0; i < rows.count; i++)
            BUFFER_PUSH(&choice->executions, rows_at(&rows, i)->integer);
    }
    buffer_free(&instances);
    return done;
}

bool runs_overview(Store *store, const char *name, size_t depth, Arena *arena, Runs *runs, Error *error) {
    Choice choice = {0};
    Strings jobs = {&name, 1};
    // The newest executions may belong to old instances that were resumed.
    bool chosen = (name || (runs_job_names(store, arena, &jobs, error) &&
                            choose_executions(store, NULL, OVERVIEW_UNFINISHED, arena, &choice, error))) &&
                  choose_by_job(store, jobs, depth, arena, &choice, error) &&
                  choose_tasks(store, name, OVERVIEW_TASKS, arena, &choice, error);
    return load(store, &choice, chosen, arena, runs, error);
}

bool run_find(Store *store, bool is_task, int64_t id, Arena *arena, Run **run, Error *error) {
    Choice choice = {0};
    Runs runs;
    BUFFER_PUSH(is_task ? &choice.tasks : &choice.executions, id);
    bool done = load(store, &choice, true, arena, &runs, error);
    *run = runs.count ? runs.items : NULL;
    return done;
}

bool runs_of_task(Store *store, int64_t task_id, Arena *arena, Runs *runs, Error *error) {
    Choice choice = {0};
    bool chosen = lookup_ids(
        store,
        STATEMENT("select JOB_EXECUTION_ID from {task}TASK_BATCH where TASK_EXECUTION_ID = $1", datum_integer(task_id)),
        &choice.executions, error);
    return load(store, &choice, chosen, arena, runs, error);
}

bool run_nearest_id(Store *store, bool is_task, int64_t id, Arena *arena, int64_t *nearest, Error *error) {
    const char *column = is_task ? "TASK_EXECUTION_ID" : "JOB_EXECUTION_ID";
    const char *table = is_task ? "{task}EXECUTION" : "{batch}JOB_EXECUTION";
    const char *const sides[][2] = {{"max", "<="}, {"min", ">"}};
    Buffer ids = {0};
    bool done = true;
    for (size_t i = 0; done && i < COUNT_OF(sides); i++) {
        const char *sql = arena_format(arena, "select %s(%s) from %s where %s %s $1", sides[i][0], column, table,
                                       column, sides[i][1]);
        done = lookup_ids(store, STATEMENT(sql, datum_integer(id)), &ids, error);
    }
    const int64_t *found = BUFFER_ITEMS(&ids, int64_t);
    size_t count = BUFFER_COUNT(&ids, int64_t);
    *nearest = count == 0 ? 0 : found[count == 2 && found[1] - id < id - found[0]];
    buffer_free(&ids);
    return done;
}
