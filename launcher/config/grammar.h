// The structure of a job file: from nodes to the parts of a plan. What depends on values is config/check.h's.
#pragma once

#include "plan/plan.h"

enum {
    GRAMMAR_MOST_JOBS = 1000,
    GRAMMAR_MOST_STEPS = 1000,     // Of one job.
    GRAMMAR_MOST_WRITERS = 32,     // Of one step.
    GRAMMAR_MOST_PARAMETERS = 200, // Of one job.
    GRAMMAR_LONGEST_NAME = 80      // The repository holds 100 characters, with a partition's suffix.
};

typedef struct {
    Registry registry;
    Problems *problems;
    Arena *arena;
    const char *folder;
    const Node *shared_steps; // The mapping under the top-level `steps:`.
    JobPlan *jobs;            // All have their names before any is read.
    size_t job_count;
} Grammar;

// The keys that give a job file its structure, for checking them and for help. They have no settings.
extern const Option grammar_file_keys[];
extern const Option grammar_job_keys[];
extern const Option grammar_step_keys[];       // Of every step.
extern const Option grammar_chunk_keys[];      // read, process, write
extern const Option grammar_parallel_keys[];   // parallel
extern const Option grammar_job_step_keys[];   // job, params
extern const Option grammar_route_keys[];      // Beside a writer's options.
extern const Option grammar_transition_keys[]; // Of an item of `next:`.
extern const Option grammar_listener_keys[];   // In the order of ListenerKind.

// The options of a job and of a parameter.
extern const Option grammar_job_options[];
extern const Option grammar_parameter_options[];

// Each of these reports what is wrong and fills in as much as it can.

void grammar_read_job(const Grammar *grammar, JobPlan *job);
void grammar_read_parameters(const Grammar *grammar, const Host *host, JobPlan *job);
void grammar_read_steps(const Grammar *grammar, JobPlan *job);

// Reads each step's `next:` and reports steps that nothing leads to.
void grammar_read_flow(const Grammar *grammar, StepPlan *steps, size_t count);

// Finds the key that names a component. `others` are the tables of the further keys that may stand there, ending with
// NULL. The use has no component if there is none.
ComponentUse grammar_read_component(const Grammar *grammar, ComponentKind kind, const Node *node,
                                    const Option *const *others);

// The same for a list of components.
ComponentUses grammar_read_components(const Grammar *grammar, ComponentKind kind, const Node *node);

// Reads `listeners:`, of the kinds from `first` on.
void grammar_read_listeners(const Grammar *grammar, const Node *owner, ListenerKind first, ComponentUses *listeners);

// "reader", "processor", "writer" or "tasklet".
const char *grammar_kind_name(ComponentKind kind);

// False, with a problem, unless the node is a mapping, a blank or NULL. `shape` completes "expected ...".
bool grammar_expect_map(const Grammar *grammar, const Node *node, const char *shape);

// False, with a problem, unless the node can name a job or step.
bool grammar_expect_name(const Grammar *grammar, const Node *node);
