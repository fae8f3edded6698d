// What is wrong with a job file, collected so that all of it can be shown at once.
#pragma once

#include "component/node.h"

typedef struct {
    Location location; // `file` is NULL for a problem that has no place in one.
    const char *message;
} Problem;

enum {
    PROBLEMS_MOST = 100
};

// Start from {.arena = arena}. Repeats, as from a step that two jobs share, and those past the most are dropped.
typedef struct {
    Arena *arena;
    Problem items[PROBLEMS_MOST]; // In the order of the file.
    size_t count;
} Problems;

void problems_format(Problems *problems, const Node *node, const char *format, ...) FORMATS(3);

// `node` may be NULL. Always false, like error_set.
#define problems_add(...) (problems_format(__VA_ARGS__), error_false())

// Adds an error, at the place that node_blame has put before it or else at the node. Always false.
bool problems_take(Problems *problems, const Node *node, const Error *error);

// Adds `unknown WHAT "name"` and the nearest name, if there is one, or else the advice, which may be NULL.
bool problems_unknown(Problems *problems, const Node *node, const char *what, const Nearest *nearest,
                      const char *advice);
