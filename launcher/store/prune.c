#include "store/prune.h"

#include "base/log.h"
#include "store/lookup.h"

#include <inttypes.h>
#include <stdlib.h>

#define DB_CODE_FOREIGN_KEY "23503"

enum {
    BATCH = 500
};

// Of the instances in a batch, those that no launch needs. An instance stays if it is:
// - not numbered, or the newest of its work, since it keeps the same command from running again;
// - its job's last finished one, from which run.id counts on;
// - the holder of a watermark that no complete instance has moved on.
static const char select_needless[] =
    "select i.job_instance_id from {stint}instance i where i.job_instance_id in ({ids}) and i.run_id > 0 "
    "and i.job_instance_id < (select max(n.job_instance_id) from {stint}instance n where n.job_name = i.job_name "
    "and n.work_key = i.work_key) "
    "and i.run_id < (select max(n.run_id) from {stint}instance n where n.job_name = i.job_name and n.unfinished = 0) "
    "and i.job_instance_id not in (select s.job_instance_id from {stint}step s where s.job_instance_id in ({ids}) "
    "and s.series <> '' and s.step_execution_id >= coalesce((select t.step_execution_id from {stint}step t "
    "join {stint}instance n on n.job_instance_id = t.job_instance_id "
    "join {batch}JOB_EXECUTION e on e.JOB_EXECUTION_ID = n.job_execution_id where t.series = s.series "
    "and e.STATUS = 'COMPLETED' order by t.step_execution_id desc limit 1), 0))";

// A job that ran as a step is judged together with its caller. The caller is an older instance of the same launch.
static const char select_callers[] = "select i.job_instance_id, e.JOB_INSTANCE_ID from {stint}instance i "
                                     "join {task}TASK_BATCH b on b.TASK_EXECUTION_ID = i.task_execution_id "
                                     "join {batch}JOB_EXECUTION e on e.JOB_EXECUTION_ID = b.JOB_EXECUTION_ID "
                                     "where i.job_instance_id in ({ids}) and i.completed_in is not null and "
                                     "e.JOB_INSTANCE_ID < i.job_instance_id order by 1";

// Earlier attempts that left nothing behind them.
static const char select_fruitless[] =
    "select e.JOB_EXECUTION_ID from {batch}JOB_EXECUTION e join {stint}instance i on i.job_instance_id = "
    "e.JOB_INSTANCE_ID "
    "where e.JOB_INSTANCE_ID in ({ids}) and e.JOB_EXECUTION_ID < i.job_execution_id and not exists (select 1 from "
    "{batch}STEP_EXECUTION s where s.JOB_EXECUTION_ID = e.JOB_EXECUTION_ID and (s.COMMIT_COUNT > 0 or s.STATUS not in "
    "('FAILED', 'STOPPED')))";

#define STEPS_OF_EXECUTIONS "(select STEP_EXECUTION_ID from {batch}STEP_EXECUTION where JOB_EXECUTION_ID in ({ids}))"

static const char *const delete_executions[] = {
    ("delete from {stint}step where job_instance_id in (select JOB_INSTANCE_ID from {batch}JOB_EXECUTION "
     "where JOB_EXECUTION_ID in ({ids})) and step_execution_id in " STEPS_OF_EXECUTIONS),
    ("delete from {batch}STEP_EXECUTION_CONTEXT where STEP_EXECUTION_ID in " STEPS_OF_EXECUTIONS),
    "delete from {batch}STEP_EXECUTION where JOB_EXECUTION_ID in ({ids})",
    "delete from {batch}JOB_EXECUTION_CONTEXT where JOB_EXECUTION_ID in ({ids})",
    "delete from {batch}JOB_EXECUTION_PARAMS where JOB_EXECUTION_ID in ({ids})",
    "delete from {task}TASK_BATCH where JOB_EXECUTION_ID in ({ids})",
    "delete from {batch}JOB_EXECUTION where JOB_EXECUTION_ID in ({ids})",
    NULL,
};

// The highest run.id that was removed is remembered, so that asking for one of them is refused and not run anew.
static const char *const delete_instances[] = {
    ("insert into {stint}pruned (job_name, run_id) select job_name, max(run_id) from {stint}instance i "
     "where job_instance_id in ({ids}) and not exists (select 1 from {stint}pruned p where p.job_name = i.job_name "
     "and p.run_id >= i.run_id) group by job_name"),
    "delete from {stint}claim where offer_id in (select offer_id from {stint}offer where job_instance_id in ({ids}))",
    "delete from {stint}offer where job_instance_id in ({ids})",
    "delete from {stint}instance where job_instance_id in ({ids})",
    "delete from {batch}JOB_INSTANCE where JOB_INSTANCE_ID in ({ids})",
    NULL,
};

static const char *const delete_tasks[] = {
    "delete from {task}EXECUTION_PARAMS where TASK_EXECUTION_ID in ({ids})",
    "delete from {task}EXECUTION where TASK_EXECUTION_ID in ({ids})",
    NULL,
};

typedef struct {
    Store *store;
    Pruning *pruning;
    Arena arena;   // For one batch.
    int64_t after; // The last id of the previous batch.
    bool more;
    // The ids of what is to be removed but is still there: within a batch, or throughout a dry run.
    Buffer gone, gone_executions;
} Sweep;

static void queue_all(Sweep *sweep, const char *const *statements, const int64_t *ids, size_t count) {
    for (; count && *statements && !sweep->pruning->dry_run; statements++)
        store_queue(sweep->store, PLAIN_STATEMENT(lookup_sql(*statements, ids, count, &sweep->arena)));
}

static bool select_among(Sweep *sweep, const char *sql, const Buffer *among, Buffer *ids, Error *error) {
    size_t count = BUFFER_COUNT(among, int64_t);
    bool done =
        !count ||
        lookup_ids(sweep->store, PLAIN_STATEMENT(lookup_sql(sql, BUFFER_ITEMS(among, int64_t), count, &sweep->arena)),
                   ids, error);
    lookup_sort_ids(ids);
    return done;
}

// The rows have an id, a name and an end. Times are judged here, since SQLite may hold them in two forms.
static bool next_batch(Sweep *sweep, const char *select, Rows *rows, Buffer *old, Error *error) {
    arena_reset(&sweep->arena);
    const char *sql = arena_format(&sweep->arena, "%s order by 1 limit %d", select, BATCH);
    if (!lookup(sweep->store, STATEMENT(sql, datum_integer(sweep->after)), &sweep->arena, rows, error))
        return false;
    sweep->more = rows->count == BATCH;
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = rows_at(rows, i);
        const char *job = sweep->pruning->job;
        int64_t ended = lookup_instant(rows, i, 2);
        sweep->after = row->integer;
        if (ended && ended < sweep->pruning->before &&
            (!job || text_equal(text_of(job), text_of(store_string(&row[1])))))
            BUFFER_PUSH(old, row->integer);
    }
    return true;
}

// Callers come first, so whether one goes is settled when its inner instances are judged.
static bool choose_needless(Sweep *sweep, const Buffer *old, Buffer *needless, Error *error) {
    Buffer candidates = {0};
    Rows callers = {0};
    bool done = select_among(sweep, select_needless, old, &candidates, error) &&
                lookup_among(sweep->store, select_callers, &candidates, &sweep->arena, &callers, error);
    for (size_t i = 0, at = 0; done && i < BUFFER_COUNT(&candidates, int64_t); i++) {
        int64_t id = BUFFER_ITEMS(&candidates, int64_t)[i];
        bool called = false;
        for (; at < callers.count && rows_at(&callers, at)->integer == id; at++)
            called |= !lookup_has_id(&sweep->gone, rows_at(&callers, at)[1].integer);
        if (called)
            continue;
        BUFFER_PUSH(needless, id);
        BUFFER_PUSH(&sweep->gone, id);
    }
    buffer_free(&candidates);
    return done;
}

static bool clear_targets(Sweep *sweep, const Rows *rows, const Buffer *old, const Buffer *needless, Error *error) {
    PrunedInstance *instances = ARENA_ARRAY(&sweep->arena, PrunedInstance, rows->count);
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = rows_at(rows, i);
        if (lookup_has_id(old, row->integer))
            instances[count++] = (PrunedInstance){row[3].text.bytes, lookup_has_id(needless, row->integer)};
    }
    return !count || sweep->pruning->clear_targets(sweep->pruning->context, instances, count, error);
}

// The latest executions go last and together with their instances, so that an interrupted prune can go on.
static bool remove_batch(Sweep *sweep, const Buffer *old, const Buffer *needless, Error *error) {
    Buffer earlier = {0}, latest = {0};
    bool done = select_among(sweep, select_fruitless, old, &earlier, error) &&
                select_among(sweep,
                             "select e.JOB_EXECUTION_ID from {batch}JOB_EXECUTION e join {stint}instance i "
                             "on i.job_instance_id = e.JOB_INSTANCE_ID where e.JOB_INSTANCE_ID in ({ids}) "
                             "and e.JOB_EXECUTION_ID <> i.job_execution_id",
                             needless, &earlier, error) &&
                select_among(sweep, "select job_execution_id from {stint}instance where job_instance_id in ({ids})",
                             needless, &latest, error);
    size_t count = BUFFER_COUNT(&earlier, int64_t);
    for (size_t at = 0; done && at < count; at += BATCH) {
        queue_all(sweep, delete_executions, BUFFER_ITEMS(&earlier, int64_t) + at, LESSER(count - at, BATCH));
        done = store_flush(sweep->store, FLUSH_LAZY, error);
    }
    if (done) {
        queue_all(sweep, delete_executions, BUFFER_ITEMS(&latest, int64_t), BUFFER_COUNT(&latest, int64_t));
        queue_all(sweep, delete_instances, BUFFER_ITEMS(needless, int64_t), BUFFER_COUNT(needless, int64_t));
    }
    if (sweep->pruning->dry_run) {
        buffer_append(&sweep->gone_executions, buffer_text(&earlier));
        buffer_append(&sweep->gone_executions, buffer_text(&latest));
    }
    sweep->pruning->executions += (int64_t)(count + BUFFER_COUNT(&latest, int64_t));
    buffer_free(&earlier);
    buffer_free(&latest);
    return done && store_flush(sweep->store, FLUSH_LAZY, error);
}

static bool sweep_instances(Sweep *sweep, Error *error) {
    Buffer old = {0}, needless = {0};
    Rows rows;
    if (!sweep->pruning->dry_run)
        sweep->gone.length = 0;
    bool done = next_batch(sweep,
                           "select i.job_instance_id, i.job_name, e.LAST_UPDATED, i.token from {stint}instance i "
                           "join {batch}JOB_EXECUTION e on e.JOB_EXECUTION_ID = i.job_execution_id "
                           "where i.job_instance_id > $1 and e.STATUS in ('COMPLETED', 'ABANDONED')",
                           &rows, &old, error) &&
                choose_needless(sweep, &old, &needless, error) && clear_targets(sweep, &rows, &old, &needless, error) &&
                remove_batch(sweep, &old, &needless, error);
    sweep->pruning->instances += (int64_t)BUFFER_COUNT(&needless, int64_t);
    sweep->pruning->kept += (int64_t)(BUFFER_COUNT(&old, int64_t) - BUFFER_COUNT(&needless, int64_t));
    buffer_free(&old);
    buffer_free(&needless);
    return done;
}

static bool remove_tasks(Sweep *sweep, const Buffer *tasks, Error *error) {
    size_t count = BUFFER_COUNT(tasks, int64_t);
    Buffer leases = {0};
    for (size_t i = 0; i < count; i++)
        buffer_format(&leases, "%s'" LEASE_OF_TASK "'", i ? ", " : "delete from {stint}lease where name in (",
                      BUFFER_ITEMS(tasks, int64_t)[i]);
    buffer_append_char(&leases, ')');
    const char *const delete_leases[] = {arena_adopt(&sweep->arena, &leases), NULL};
    queue_all(sweep, delete_tasks, BUFFER_ITEMS(tasks, int64_t), count);
    queue_all(sweep, delete_leases, NULL, count);
    if (store_flush(sweep->store, FLUSH_LAZY, error)) {
        sweep->pruning->tasks += (int64_t)count;
        return true;
    }
    if (!db_error_is(error, DB_CODE_FOREIGN_KEY))
        return false;
    log_warn("up to %zu old tasks stay, since another table refers to them, as Data Flow's do; remove them there",
             count);
    return true;
}

// A task goes once none of its executions is left.
static bool sweep_tasks(Sweep *sweep, Error *error) {
    Buffer old = {0}, linked = {0}, free_tasks = {0};
    Rows rows, links = {0};
    bool done =
        next_batch(sweep,
                   "select TASK_EXECUTION_ID, TASK_NAME, END_TIME from {task}EXECUTION where TASK_EXECUTION_ID > $1",
                   &rows, &old, error) &&
        lookup_among(sweep->store,
                     "select TASK_EXECUTION_ID, JOB_EXECUTION_ID from {task}TASK_BATCH "
                     "where TASK_EXECUTION_ID in ({ids}) order by 1",
                     &old, &sweep->arena, &links, error);
    for (size_t i = 0; i < links.count; i++)
        if (!lookup_has_id(&sweep->gone_executions, rows_at(&links, i)[1].integer))
            BUFFER_PUSH(&linked, rows_at(&links, i)->integer);
    for (size_t i = 0; i < BUFFER_COUNT(&old, int64_t); i++)
        if (!lookup_has_id(&linked, BUFFER_ITEMS(&old, int64_t)[i]))
            BUFFER_PUSH(&free_tasks, BUFFER_ITEMS(&old, int64_t)[i]);
    done = done && remove_tasks(sweep, &free_tasks, error);
    buffer_free(&old);
    buffer_free(&linked);
    buffer_free(&free_tasks);
    return done;
}

static bool sweep_all(Sweep *sweep, bool (*sweep_batch)(Sweep *, Error *), Error *error) {
    sweep->after = 0;
    do {
        if (!sweep_batch(sweep, error))
            return false;
    } while (sweep->more);
    return true;
}

bool prune_repository(Store *store, Pruning *pruning, Error *error) {
    Sweep sweep = {.store = store, .pruning = pruning};
    bool done = sweep_all(&sweep, sweep_instances, error);
    lookup_sort_ids(&sweep.gone_executions);
    done = done && sweep_all(&sweep, sweep_tasks, error);
    arena_free(&sweep.arena);
    buffer_free(&sweep.gone);
    buffer_free(&sweep.gone_executions);
    return done;
}
