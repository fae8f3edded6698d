#include "config/job_file.h"

#include "config/document.h"
#include "config/grammar.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const usual_names[] = {"stint.yml", "stint.yaml"};

const char *job_file_find(const char *given) {
    const char *variable = getenv("STINT_FILE");
    if (given || (variable && *variable))
        return given ? given : variable;
    for (size_t i = 0; i < COUNT_OF(usual_names); i++)
        if (access(usual_names[i], F_OK) == 0)
            return usual_names[i];
    return access("jobs/", F_OK) == 0 ? "jobs" : NULL;
}

static int is_yaml(const struct dirent *entry) {
    Text name = text_of(entry->d_name);
    return name.bytes[0] != '.' && (text_ends_with(name, TEXT(".yml")) || text_ends_with(name, TEXT(".yaml")));
}

static bool list_folder(const char *folder, Arena *arena, Strings *files, Error *error) {
    const char *slash = text_ends_with(text_of(folder), TEXT("/")) ? "" : "/";
    for (size_t i = 0; i < COUNT_OF(usual_names); i++)
        if (access(files->items[0] = arena_format(arena, "%s%s%s", folder, slash, usual_names[i]), F_OK) == 0)
            return true;
    struct dirent **entries;
    int count = scandir(folder, &entries, is_yaml, alphasort);
    if (count < 0)
        return error_set_errno(error, "cannot read %s", folder);
    *files = (Strings){ARENA_ARRAY(arena, const char *, (size_t)count), (size_t)count};
    for (int i = 0; i < count; i++) {
        files->items[i] = arena_format(arena, "%s%s%s", folder, slash, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return count || error_set(error, ERROR_USAGE, "%s holds no .yml file", folder);
}

static bool list_files(const char *path, Arena *arena, Strings *files, const char **folder, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set_errno(error, "cannot read the job file %s", path);
    *files = (Strings){ARENA_NEW(arena, const char *), 1};
    files->items[0] = path;
    bool is_folder = S_ISDIR(status.st_mode);
    char *real = realpath(is_folder                 ? path
                          : S_ISREG(status.st_mode) ? dirname(arena_string(arena, text_of(path)))
                                                    : ".",
                          NULL);
    if (!real)
        return error_set_errno(error, "cannot find the folder of %s", path);
    *folder = arena_string(arena, text_of(real));
    free(real);
    return !is_folder || list_folder(path, arena, files, error);
}

// Keys that start with "x-" are free for anchors.
static const Node *read_root(const Grammar *grammar, const char *file, Text text) {
    const Node *root = document_parse(file, text, grammar->problems);
    if (!root || !grammar_expect_map(grammar, root, "a job file, which starts with jobs:"))
        return NULL;
    for (size_t i = 0; i < root->count; i++)
        if (!text_starts_with(text_of(root->keys[i]->text), TEXT("x-")))
            options_check_keys(OPTION_TABLES(grammar_file_keys),
                               &(Node){.kind = NODE_MAP, .count = 1, .keys = &root->keys[i]}, grammar->problems);
    return root;
}

// One top-level mapping, over all the files.
static const Node *gather(const Grammar *grammar, const Node *const *roots, size_t count, const char *key) {
    const Node **maps = ARENA_ARRAY(grammar->arena, const Node *, count);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const Node *map = node_get(roots[i], key);
        if (map && grammar_expect_map(
                       grammar, map, arena_format(grammar->arena, "%s by name, each as NAME: and its keys below", key)))
            maps[found++] = map;
    }
    return document_merge(roots[0]->location, maps, found, grammar->problems, grammar->arena);
}

typedef enum {
    UNVISITED,
    VISITING,
    VISITED,
} Visit;

static bool find_cycles(const Grammar *grammar, const StepPlan *steps, size_t count, Visit *visits) {
    bool found = false;
    for (const StepPlan *step = steps; count--; step++) {
        found |= find_cycles(grammar, step->branches, step->branch_count, visits);
        Visit *visit = step->job ? &visits[step->job - grammar->jobs] : NULL;
        if (visit && *visit == VISITING) {
            problems_format(grammar->problems, node_get(step->node, "job"),
                            "job \"%s\" would run itself through this step", step->job->name);
            found = true;
        } else if (visit && *visit == UNVISITED) {
            *visit = VISITING;
            found |= find_cycles(grammar, step->job->steps, step->job->step_count, visits);
            *visit = VISITED;
        }
    }
    return found;
}

static bool read_jobs(Grammar *grammar, const Node *jobs) {
    if (!jobs->count)
        return !grammar->problems->count &&
               problems_add(grammar->problems, jobs, "there is no job; put one under jobs:");
    if (jobs->count > GRAMMAR_MOST_JOBS)
        return problems_add(grammar->problems, jobs, "there are more than %d jobs", GRAMMAR_MOST_JOBS);
    grammar->jobs = ARENA_ARRAY(grammar->arena, JobPlan, jobs->count);
    grammar->job_count = jobs->count;
    for (size_t i = 0; i < jobs->count; i++) {
        grammar_expect_name(grammar, jobs->keys[i]);
        grammar->jobs[i] = (JobPlan){.name = jobs->keys[i]->text, .node = jobs->values[i]};
    }
    for (size_t i = 0; i < jobs->count; i++)
        grammar_read_job(grammar, &grammar->jobs[i]);
    Visit *visits = ARENA_ARRAY(grammar->arena, Visit, jobs->count);
    bool cyclic = false;
    for (size_t i = 0; i < jobs->count; i++)
        cyclic |= find_cycles(grammar, &(StepPlan){.job = &grammar->jobs[i]}, 1, visits);
    return !cyclic;
}

static bool read_plan(Grammar *grammar, const Node *const *roots, size_t count, Plan *plan) {
    grammar->shared_steps = gather(grammar, roots, count, "steps");
    *plan = (Plan){.folder = grammar->folder, .connections = gather(grammar, roots, count, "connections")};
    bool read = read_jobs(grammar, gather(grammar, roots, count, "jobs"));
    plan->jobs = grammar->jobs;
    plan->job_count = grammar->job_count;
    return read;
}

bool job_file_load(const char *path, Registry registry, Plan *plan, Problems *problems) {
    Grammar grammar = {.registry = registry, .problems = problems, .arena = problems->arena};
    Strings files;
    Error error;
    if (!list_files(path, grammar.arena, &files, &grammar.folder, &error))
        return problems_take(problems, NULL, &error);
    const Node **roots = ARENA_ARRAY(grammar.arena, const Node *, files.count);
    bool read = true;
    for (size_t i = 0; i < files.count; i++) {
        Text text;
        if (document_read(files.items[i], grammar.arena, &text, &error))
            roots[i] = read_root(&grammar, files.items[i], text);
        else
            problems_take(problems, NULL, &error);
        read &= roots[i] != NULL;
    }
    return read && read_plan(&grammar, roots, files.count, plan);
}

bool job_file_parse(const char *name, Text text, const char *folder, Registry registry, Plan *plan,
                    Problems *problems) {
    Grammar grammar = {.registry = registry, .problems = problems, .arena = problems->arena, .folder = folder};
    const Node *root = read_root(&grammar, name, text);
    return root && read_plan(&grammar, &root, 1, plan);
}
