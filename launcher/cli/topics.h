// What `help` and the reference page describe: the parts of a job file and the components, each from its tables.
#pragma once

#include "component/component.h"

typedef struct {
    const char *name; // What `stint help` takes. Several topics may share one.
    const char *title;
    const char *section; // Of the reference page.
    const char *summary;
    const char *example;     // May be NULL.
    const Option *tables[4]; // Ends with NULL.
} Topic;

typedef struct {
    const Topic *items;
    size_t count;
} Topics;

Topics topics_list(Registry registry, Arena *arena);

// One option, or one member of a group, as it is described.
typedef struct {
    const char *key;   // With its groups: "skip.limit", "fields.NAME.type".
    const char *takes; // "duration", "list of texts".
    const Option *option;
} TopicRow;

typedef struct {
    const TopicRow *items;
    size_t count;
} TopicRows;

TopicRows topic_rows(const Topic *topic, Arena *arena);
