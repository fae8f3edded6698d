#include "config/document.h"
#include "config/grammar.h"
#include "plan/step_settings.h"

enum {
    MOST_USES = 16
};

typedef struct {
    const Grammar *grammar;
    const Node *names[GRAMMAR_MOST_STEPS]; // Of the job's steps so far.
    size_t count;
} StepReader;

// The step with the keys of the shared steps that it uses; NULL if one is missing.
static const Node *merge_shared(const Grammar *grammar, const Node *node) {
    const Node *maps[MOST_USES + 1] = {node};
    size_t count = 1;
    for (const Node *use; (use = node_get(maps[count - 1], "use")); count++) {
        if (!grammar_expect_name(grammar, use))
            return NULL;
        if (count > MOST_USES) {
            problems_format(grammar->problems, use, "shared steps use each other in a circle, or over %d deep",
                            MOST_USES);
            return NULL;
        }
        if (!(maps[count] = node_get(grammar->shared_steps, use->text))) {
            Nearest nearest = {.wanted = use->text};
            for (size_t i = 0; i < grammar->shared_steps->count; i++)
                nearest_offer(&nearest, grammar->shared_steps->keys[i]->text);
            problems_unknown(grammar->problems, use, "shared step", &nearest, "define it under the top-level steps:");
            return NULL;
        }
        if (!grammar_expect_map(grammar, maps[count], "a step's keys"))
            return NULL;
    }
    return count == 1 ? node : document_merge(node->location, maps, count, NULL, grammar->arena);
}

static void read_name(StepReader *reader, const Node *node, StepPlan *step) {
    Problems *problems = reader->grammar->problems;
    const Node *name = node_get(node, "name") ? node_get(node, "name") : node_get(node, "use");
    if (!name)
        problems_format(problems, node, "the step needs a name:, by which a restart knows it");
    if (!name || !grammar_expect_name(reader->grammar, name))
        return;
    step->name = name->text;
    for (size_t i = 0; i < reader->count; i++)
        if (reader->names[i] && strcmp(reader->names[i]->text, name->text) == 0)
            problems_format(problems, name,
                            "the job has a step \"%s\" already, at line %u; give this one another name:", name->text,
                            reader->names[i]->location.line);
    reader->names[reader->count - 1] = name;
}

static void read_chunk_step(const Grammar *grammar, StepPlan *step) {
    const Node *read = node_get(step->node, "read");
    if (read)
        step->reader = grammar_read_component(grammar, COMPONENT_READER, read, OPTION_TABLES(NULL));
    else
        problems_format(grammar->problems, step->node, "\"read:\" is missing");
    step->processors = grammar_read_components(grammar, COMPONENT_PROCESSOR, node_get(step->node, "process"));
    Nodes writers = node_items(node_get(step->node, "write"), grammar->arena);
    if (!writers.count)
        problems_format(grammar->problems, step->node, "\"write:\" is missing");
    if (writers.count > GRAMMAR_MOST_WRITERS)
        problems_format(grammar->problems, writers.items[GRAMMAR_MOST_WRITERS], "a step has at most %d writers",
                        GRAMMAR_MOST_WRITERS);
    Route *routes = ARENA_ARRAY(grammar->arena, Route, writers.count);
    for (size_t i = 0; i < writers.count; i++) {
        const Node *writer = writers.items[i], *when = node_get(writer, "when");
        routes[i].writer = grammar_read_component(grammar, COMPONENT_WRITER, writer, OPTION_TABLES(grammar_route_keys));
        routes[i].when = (Snippet){when ? when->text : NULL, when};
    }
    step->routes = routes;
    step->route_count = writers.count;
}

static void read_job_step(const Grammar *grammar, StepPlan *step) {
    const Node *name = node_get(step->node, "job"), *passed = node_get(step->node, "params");
    if (!grammar_expect_name(grammar, name))
        return;
    Nearest nearest = {.wanted = name->text};
    for (size_t i = 0; i < grammar->job_count; i++) {
        if (strcmp(grammar->jobs[i].name, name->text) == 0)
            step->job = &grammar->jobs[i];
        nearest_offer(&nearest, grammar->jobs[i].name);
    }
    if (!step->job) {
        problems_unknown(grammar->problems, name, "job", &nearest, NULL);
        return;
    }
    const Node *declared = node_get(step->job->node, "params");
    bool good = grammar_expect_map(grammar, passed, "names and values, as in {day: \"${day}\"}");
    for (size_t i = 0; good && passed && i < passed->count; i++) {
        nearest = (Nearest){.wanted = passed->keys[i]->text};
        for (size_t j = 0; declared && declared->kind == NODE_MAP && j < declared->count; j++)
            nearest_offer(&nearest, declared->keys[j]->text);
        if (!node_get(declared, nearest.wanted))
            problems_unknown(grammar->problems, passed->keys[i], "parameter", &nearest, "that job does not declare it");
        if (passed->values[i]->kind != NODE_SCALAR)
            good = problems_add(grammar->problems, passed->values[i], "expected one value");
    }
    if (!good)
        step->job = NULL;
}

static StepPlan *read_list(StepReader *reader, const Node *list, const Node *owner, size_t *count);

static void read_branches(StepReader *reader, StepPlan *step) {
    step->branches = read_list(reader, node_get(step->node, "parallel"), step->node, &step->branch_count);
    for (size_t i = 0; i < step->branch_count; i++) {
        const Node *next = node_key(step->branches[i].node, "next");
        if (next)
            problems_format(reader->grammar->problems, next,
                            "a step within parallel: has no next:; for a sequence there, use a job: step");
    }
}

static StepKind kind_of(const Node *node) {
    if (node_get(node, "read") || node_get(node, "write") || node_get(node, "process"))
        return STEP_CHUNK;
    return node_get(node, "parallel") ? STEP_PARALLEL : node_get(node, "job") ? STEP_JOB : STEP_TASKLET;
}

// A step that cannot be read stays a tasklet without a component.
static void read_step(StepReader *reader, const Node *written, StepPlan *step) {
    static const Option *const keys[] = {
        [STEP_CHUNK] = grammar_chunk_keys, [STEP_PARALLEL] = grammar_parallel_keys, [STEP_JOB] = grammar_job_step_keys};
    const Grammar *grammar = reader->grammar;
    *step = (StepPlan){.name = "", .kind = STEP_TASKLET, .node = written};
    if (written->kind != NODE_MAP) {
        problems_format(grammar->problems, written,
                        "expected a step, such as {name: greet, print: Hello} or {use: NAME}");
        return;
    }
    const Node *node = merge_shared(grammar, written);
    read_name(reader, node && !node_get(written, "name") ? node : written, step);
    if (!node)
        return;
    step->node = node;
    step->kind = kind_of(node);
    const Option *own = step_options_of_kind(step->kind);
    if (step->kind == STEP_TASKLET)
        step->tasklet = grammar_read_component(grammar, COMPONENT_TASKLET, node,
                                               OPTION_TABLES(grammar_step_keys, own, step_options));
    else
        options_check_keys(OPTION_TABLES(keys[step->kind], grammar_step_keys, own, step_options), node,
                           grammar->problems);
    if (step->kind == STEP_CHUNK)
        read_chunk_step(grammar, step);
    else if (step->kind == STEP_PARALLEL)
        read_branches(reader, step);
    else if (step->kind == STEP_JOB)
        read_job_step(grammar, step);
    grammar_read_listeners(grammar, node, LISTENER_BEFORE_STEP, step->listeners);
}

static StepPlan *read_list(StepReader *reader, const Node *list, const Node *owner, size_t *count) {
    const Grammar *grammar = reader->grammar;
    *count = 0;
    if (!list || list->kind != NODE_LIST || !list->count) {
        problems_format(grammar->problems, list ? list : owner, "%s, each starting with \"- name:\"",
                        list ? "expected a list of steps" : "\"steps:\" is missing; it lists the job's steps");
        return NULL;
    }
    StepPlan *steps = ARENA_ARRAY(grammar->arena, StepPlan, LESSER(list->count, GRAMMAR_MOST_STEPS - reader->count));
    for (; *count < list->count && reader->count < GRAMMAR_MOST_STEPS; ++*count) {
        reader->count++;
        read_step(reader, list->values[*count], &steps[*count]);
    }
    if (*count < list->count)
        problems_format(grammar->problems, list, "a job has at most %d steps", GRAMMAR_MOST_STEPS);
    return steps;
}

void grammar_read_steps(const Grammar *grammar, JobPlan *job) {
    StepReader reader = {.grammar = grammar};
    StepPlan *steps = read_list(&reader, node_get(job->node, "steps"), job->node, &job->step_count);
    grammar_read_flow(grammar, steps, job->step_count);
    job->steps = steps;
}
