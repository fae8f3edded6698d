#include "store/prune.h"
#include "base/clock.h"
#include "cli/reject_search.h"

#include <inttypes.h>

typedef struct {
    Pruning pruning;
    OpenTargets targets;
    int64_t rejects;
} Clearing;

static bool clear_targets(void *context, const PrunedInstance *instances, size_t count, Error *error) {
    Clearing *clearing = context;
    Arena arena = {0};
    Strings all = {ARENA_ARRAY(&arena, const char *, count), count},
            removed = {ARENA_ARRAY(&arena, const char *, count), 0};
    for (size_t i = 0; i < count; i++) {
        all.items[i] = instances[i].token;
        if (instances[i].removed)
            removed.items[removed.count++] = instances[i].token;
    }
    RejectSearch search;
    bool done = reject_search(clearing->targets, all, &arena, &search, error), for_real = !clearing->pruning.dry_run;
    clearing->rejects += search.total;
    for (size_t i = 0; done && for_real && i < search.count; i++)
        done = archive_remove_rejects(search.items[i].db, &search.items[i].source, error);
    for (size_t i = 0; done && for_real && i < clearing->targets.count; i++)
        done = archive_remove(clearing->targets.items[i], removed, error);
    arena_free(&arena);
    return done;
}

static void print_count(Buffer *out, const char *before, int64_t count, const char *noun) {
    buffer_format(out, "%s%" PRId64 " %s%s", before, count, noun, count == 1 ? "" : "s");
}

static void print_result(const Clearing *clearing, Buffer *out) {
    const Pruning *pruning = &clearing->pruning;
    print_count(out, pruning->dry_run ? "Would remove " : "Removed ", pruning->instances, "instance");
    print_count(out, ", ", pruning->executions, "execution");
    print_count(out, ", ", pruning->tasks, "task");
    print_count(out, " and ", clearing->rejects, "reject");
    if (pruning->kept) {
        print_count(out, ".\nKept ", pruning->kept, "old instance");
        buffer_append(out, TEXT(" that later launches may need"));
    }
    buffer_append(out, TEXT(".\n"));
}

static bool prune(Desk *desk, Error *error) {
    const Invocation *invocation = desk->invocation;
    int64_t age = 0;
    Runs named;
    if (!invocation_flag(invocation, "older-than"))
        return error_set(error, ERROR_USAGE, "say what is old, as in: stint prune --older-than 90d");
    if (!invocation_number(invocation, "older-than", OPTION_DURATION, &age, error) ||
        !desk_choose_runs(desk, runs_recent, 1, &named, error))
        return false;
    Clearing clearing = {.pruning = {.before = clock_now() - age,
                                     .job = invocation_flag(invocation, "job"),
                                     .dry_run = invocation_flag(invocation, "dry-run"),
                                     .clear_targets = clear_targets,
                                     .context = &clearing}};
    if (desk->store && store_token(desk->store)) {
        clearing.targets = targets_open(desk);
        if (clearing.targets.incomplete)
            return error_set(
                error, ERROR_ENVIRONMENT,
                "nothing is pruned, since rejects would be left behind in a database that cannot be reached");
        if (!prune_repository(desk->store, &clearing.pruning, error))
            return error_prefix(error, "cannot prune");
    }
    print_result(&clearing, &desk->out);
    return true;
}

static int run(const Invocation *invocation) {
    return desk_run(invocation, prune);
}

const Command prune_command = {
    .name = "prune",
    .usage = "--older-than AGE [--job NAME] [--dry-run]",
    .summary = "Removes old history and rejects, but nothing that a later launch needs.",
    .flags =
        (const Flag[]){
            {"older-than", "AGE", "How long ago a run must have ended, such as 90d."},
            {"job", "NAME", "Only the runs of this job or task."},
            {"dry-run", NULL, "Counts, and removes nothing."},
            {0},
        },
    .uses_database = true,
    .run = run,
};
