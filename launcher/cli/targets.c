#include "cli/targets.h"

#include "base/log.h"
#include "commit/tables.h"

#include <unistd.h>

#define VARIABLE "STINT_CONNECTION_"

static void add_name(Buffer *names, const char *name) {
    for (size_t i = 0; i < BUFFER_COUNT(names, const char *); i++)
        if (strcmp(BUFFER_ITEMS(names, const char *)[i], name) == 0)
            return;
    BUFFER_PUSH(names, name);
}

// A component may name a bound service that `connections:` does not list.
static void add_use(Buffer *names, ComponentUse use) {
    const Node *named = node_get(use.node, "connection");
    if (named && named->kind == NODE_SCALAR && named->text && !strstr(named->text, "${"))
        add_name(names, named->text);
}

static void add_steps(Buffer *names, const StepPlan *steps, size_t count) {
    for (size_t i = 0; i < count; i++) {
        add_use(names, steps[i].tasklet);
        for (size_t route = 0; route < steps[i].route_count; route++)
            add_use(names, steps[i].routes[route].writer);
        add_steps(names, steps[i].branches, steps[i].branch_count);
    }
}

static Strings find_names(const Desk *desk) {
    Buffer names = {0};
    add_name(&names, "default");
    const Node *declared = desk->plan.connections;
    for (size_t i = 0; declared && declared->kind == NODE_MAP && i < declared->count; i++)
        add_name(&names, declared->keys[i]->text);
    for (size_t i = 0; i < desk->plan.job_count; i++)
        add_steps(&names, desk->plan.jobs[i].steps, desk->plan.jobs[i].step_count);
    for (char **entry = environ; *entry; entry++) {
        if (!text_starts_with(text_of(*entry), TEXT(VARIABLE)))
            continue;
        const char *name = *entry + strlen(VARIABLE);
        add_name(&names, arena_string(desk->arena, (Text){name, strcspn(name, "=")}));
    }
    return arena_adopt_strings(desk->arena, &names);
}

static void release(void *db) {
    db_release(db);
}

static void open_target(Connection *connection, Arena *arena, OpenTargets *targets) {
    Db *db = NULL;
    bool found = false;
    Error error;
    if (!db_acquire(connection, &db, &error) || !commit_tables_find(db, &found, &error)) {
        log_warn("cannot look in %s: %s", connection_label(connection), error.message);
        targets->incomplete = true;
    } else if (found) {
        targets->items[targets->count++] = db;
    }
    arena_defer(arena, release, db);
}

OpenTargets targets_open(Desk *desk) {
    Strings names = find_names(desk);
    Connections *connections = desk->launch.connections;
    Connection **seen = ARENA_ARRAY(desk->arena, Connection *, names.count + 1);
    OpenTargets targets = {.items = ARENA_ARRAY(desk->arena, Db *, names.count + 1)};
    size_t count = 1;
    seen[0] = desk->launch.repository;
    for (size_t i = 0; i < names.count; i++) {
        Error error;
        // A launch needs no `default` if it has a repository.
        if (!connections->find(connections, i ? names.items[i] : NULL, &seen[count], &error)) {
            log_write(i ? LOG_WARN : LOG_DEBUG, NULL, "cannot look in the connection %s: %s", names.items[i],
                      error.message);
            continue;
        }
        size_t first = 0;
        while (seen[first] != seen[count])
            first++;
        count += first == count;
    }
    for (size_t i = 0; i < count; i++)
        open_target(seen[i], desk->arena, &targets);
    return targets;
}
