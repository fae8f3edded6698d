#include "cli/standing.h"

#include <stdlib.h>

static int compare_names(const void *a, const void *b) {
    const Run *left = *(const Run *const *)a, *right = *(const Run *const *)b;
    int order = strcmp(left->name, right->name);
    return order ? order : (left > right) - (left < right);
}

Runs standing_group(Runs runs, Arena *arena) {
    const Run **order = ARENA_ARRAY(arena, const Run *, runs.count);
    for (size_t i = 0; i < runs.count; i++)
        order[i] = &runs.items[i];
    qsort((void *)order, runs.count, sizeof(const Run *), compare_names);
    Runs grouped = {ARENA_ARRAY(arena, Run, runs.count), runs.count};
    for (size_t i = 0; i < runs.count; i++)
        grouped.items[i] = *order[i];
    return grouped;
}

bool standing_next_group(Runs *rest, Runs *group) {
    *group = (Runs){rest->items, 0};
    while (group->count < rest->count && strcmp(rest->items[group->count].name, rest->items->name) == 0)
        group->count++;
    *rest = (Runs){rest->items + group->count, rest->count - group->count};
    return group->count > 0;
}

size_t standing_latest_execution(Runs group) {
    size_t latest = 0;
    while (latest < group.count && group.items[latest].is_task)
        latest++;
    return latest;
}

static bool has_execution(Runs runs, const char *name) {
    for (size_t i = 0; i < runs.count; i++)
        if (!runs.items[i].is_task &&
            (strcmp(runs.items[i].name, name) == 0 || strcmp(runs.items[i].task_name, name) == 0))
            return true;
    return false;
}

Runs standing_drop_idle(Runs runs, Arena *arena) {
    Runs kept = {ARENA_ARRAY(arena, Run, runs.count), 0};
    for (const Run *run = runs.items; run < runs.items + runs.count; run++)
        if (!run->is_task || run->status != STATUS_COMPLETED || !has_execution(runs, run->name))
            kept.items[kept.count++] = *run;
    return kept;
}

// A launch of several jobs has a name of its own, which only the later executions' launches show again.
static bool is_outdated(const Run *task, Runs all) {
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].task_id > task->id && strcmp(all.items[i].task_name, task->name) == 0)
            return true;
    return false;
}

Runs standing_select(Runs runs, Arena *arena) {
    Runs rest = standing_group(runs, arena), selected = {ARENA_ARRAY(arena, Run, runs.count), 0};
    for (Runs group; standing_next_group(&rest, &group);) {
        size_t latest = standing_latest_execution(group);
        for (size_t i = 0; i < group.count; i++) {
            const Run *run = &group.items[i];
            bool is_news = i == 0 && run->is_task &&
                           (run->status != STATUS_COMPLETED || !has_execution(runs, run->name)) &&
                           !is_outdated(run, runs);
            if (i == latest || is_news || status_is_running(run->status) || run_is_resumable(run))
                selected.items[selected.count++] = *run;
        }
    }
    return selected;
}
