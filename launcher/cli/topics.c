#include "cli/topics.h"

#include "config/declared.h"
#include "config/grammar.h"
#include "plan/step_settings.h"

#define FILE_SECTION "Job file"

static const Topic structure[] = {
    {"file",
     "top level",
     FILE_SECTION,
     "The keys of a job file. Those that start with `x-` are free for YAML anchors.",
     "jobs:\n  hello:\n    steps:\n      - name: greet\n        print: Hello\n",
     {grammar_file_keys}},
    {"job", "job", FILE_SECTION, "An entry of `jobs:`.", NULL, {grammar_job_keys, grammar_job_options}},
    {"params",
     "parameter",
     FILE_SECTION,
     "An entry of a job's `params:`. A type alone may stand for the mapping.",
     "params:\n  day: {type: date}\n  token: {secret: true}\n",
     {grammar_parameter_options}},
    {"step",
     "any step",
     FILE_SECTION,
     "An item of `steps:` is a chunk step, a tasklet, `parallel:` or `job:`, with these keys.",
     NULL,
     {grammar_step_keys, step_options}},
    {"step",
     "chunk step",
     FILE_SECTION,
     "Reads, processes and writes records.",
     NULL,
     {grammar_chunk_keys, step_chunk_options}},
    {"step",
     "tasklet step",
     FILE_SECTION,
     "A tasklet's key and options stand beside the step's own.",
     NULL,
     {step_tasklet_options}},
    {"parallel", "parallel step", FILE_SECTION, "Runs steps side by side.", NULL, {grammar_parallel_keys}},
    {"job", "job step", FILE_SECTION, "Runs another job.", NULL, {grammar_job_step_keys}},
    {"write", "route", FILE_SECTION, "Stands beside the options of any writer.", NULL, {grammar_route_keys}},
    {"next",
     "transition",
     FILE_SECTION,
     "An item of `next:`, where that is a list.",
     "next:\n  - {when: step.written = 0, to: end}\n  - {on: FAILED, to: clean_up}\n  - {to: summarise}\n",
     {grammar_transition_keys}},
    {"listeners",
     "listeners",
     FILE_SECTION,
     "Each event takes a list of tasklets. A step has only the last four.",
     "listeners:\n  on_failure:\n    - log: ${job.name} failed\n",
     {grammar_listener_keys}},
    {"connections",
     "connection",
     FILE_SECTION,
     "An entry of `connections:`. A URL alone may stand for the mapping.",
     "connections:\n  warehouse: ${env.WAREHOUSE_URL}\n",
     {declared_connection_options}},
};

Topics topics_list(Registry registry, Arena *arena) {
    static const char *const sections[] = {"Readers", "Processors", "Writers", "Tasklets"};
    Buffer topics = {0};
    BUFFER_PUSH(&topics, structure);
    for (ComponentKind kind = COMPONENT_READER; kind <= COMPONENT_TASKLET; kind++) {
        for (Registry entry = registry; *entry; entry++) {
            const Component *component = *entry;
            if (component->kind != kind)
                continue;
            Topic topic = {component->name,    arena_format(arena, "%s %s", component->name, grammar_kind_name(kind)),
                           sections[kind],     component->summary,
                           component->example, {component->options}};
            BUFFER_PUSH(&topics, topic);
        }
    }
    size_t count = BUFFER_COUNT(&topics, Topic);
    return (Topics){arena_adopt(arena, &topics), count};
}

static const char *describe_kind(const Option *option, Arena *arena) {
    static const char *const names[OPTION_INCLUDE + 1] = {
        [OPTION_TEXT] = "text",         [OPTION_PLACE] = "place",     [OPTION_URL] = "URL",
        [OPTION_HEADER] = "text",       [OPTION_TEMPLATE] = "text",   [OPTION_EXPRESSION] = "expression",
        [OPTION_SQL] = "SQL",           [OPTION_BOOLEAN] = "boolean", [OPTION_INTEGER] = "integer",
        [OPTION_DURATION] = "duration", [OPTION_SIZE] = "size",       [OPTION_TYPE] = "type",
        [OPTION_NODE] = "YAML",         [OPTION_GROUP] = "mapping"};
    if (option->kind == OPTION_LIST || option->kind == OPTION_MAP)
        return arena_format(arena, option->kind == OPTION_LIST ? "list of %s" : "%s by name",
                            describe_kind(option->element, arena));
    if (option->kind != OPTION_CHOICE)
        return names[option->kind];
    Buffer choices = {0};
    for (const char *const *choice = option->choices; *choice; choice++)
        buffer_format(&choices, "%s`%s`", !choices.length ? "" : choice[1] ? ", " : " or ", *choice);
    return arena_adopt(arena, &choices);
}

static void add_rows(const Option *options, const char *prefix, Arena *arena, Buffer *rows) {
    for (; !option_is_end(options); options++) {
        if (options->kind == OPTION_INCLUDE) {
            add_rows(options->members, prefix, arena, rows);
            continue;
        }
        const char *key = arena_format(arena, "%s%s", prefix, options->name);
        TopicRow row = {key, describe_kind(options, arena), options};
        BUFFER_PUSH(rows, row);
        const Option *inner = options;
        for (; inner->element; inner = inner->element)
            key = inner->kind == OPTION_MAP ? arena_format(arena, "%s.NAME", key) : key;
        if (inner->members)
            add_rows(inner->members, arena_format(arena, "%s.", key), arena, rows);
    }
}

TopicRows topic_rows(const Topic *topic, Arena *arena) {
    Buffer rows = {0};
    for (const Option *const *table = topic->tables; *table; table++)
        add_rows(*table, "", arena, &rows);
    size_t count = BUFFER_COUNT(&rows, TopicRow);
    return (TopicRows){arena_adopt(arena, &rows), count};
}
