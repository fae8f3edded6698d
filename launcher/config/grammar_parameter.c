#include "config/grammar.h"

#include <ctype.h>

typedef struct {
    const char *type;
    bool identifying;
    bool secret;
    const char *description;
} ParameterSettings;

#define AT(member) offsetof(ParameterSettings, member)

const Option grammar_parameter_options[] = {
    // First, so that the rest of the table can be filled without it.
    {"default", OPTION_NODE,
     .help = "A value, or `{expr: EXPRESSION}`. Both may use `slot` and the parameters above. Without one, the "
             "parameter is required."},
    {"type", OPTION_TEXT, AT(type), .fallback = "text",
     .help = "A field's type, or `path`: a file name that starts at the working directory."},
    {"identifying", OPTION_BOOLEAN, AT(identifying), .fallback = "true",
     .help = "Whether another value makes another instance."},
    {"secret", OPTION_BOOLEAN, AT(secret), .fallback = "false",
     .help = "Keeps the value out of logs and the repository. A secret never identifies."},
    {"description", OPTION_TEXT, AT(description), .help = "What the parameter is for."},
    {0},
};

static void check_name(const Grammar *grammar, const Node *key) {
    static const char *const taken[] = {"slot", "run", "job", "step", "steps", "partition", "skip", "record", "env"};
    const char *name = key->text;
    bool good = isalpha((unsigned char)*name) || *name == '_';
    for (const char *at = name; *at; at++)
        good &= isalnum((unsigned char)*at) || *at == '_' || *at == '.';
    if (!good || strlen(name) > GRAMMAR_LONGEST_NAME)
        problems_format(
            grammar->problems, key,
            "a parameter's name has up to %d letters, digits, underscores and dots, and starts with a letter",
            GRAMMAR_LONGEST_NAME);
    size_t head = strcspn(name, ".");
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if ((name[head] || i == 0) && text_equal((Text){name, head}, text_of(taken[i])))
            problems_format(grammar->problems, key, "\"%s\" is kept for the run's own values; choose another name",
                            name);
}

static void read_default(const Grammar *grammar, const Host *host, const Node *node, ParameterPlan *parameter) {
    static const Option computed[] = {{"expr", OPTION_EXPRESSION, .required = true}, {0}};
    if (node->kind == NODE_SCALAR)
        parameter->fallback = node;
    else if (node->kind == NODE_LIST)
        problems_format(grammar->problems, node, "expected a value or {expr: ...}; put JSON in quotes");
    else if (options_check_keys(OPTION_TABLES(computed), node, grammar->problems))
        options_check(computed, node, host, &parameter->fallback_expr, &(OptionCheck){.problems = grammar->problems});
}

static void read_parameter(const Grammar *grammar, const Host *host, const Node *node, ParameterPlan *parameter) {
    ParameterSettings settings = {0};
    if (node->kind == NODE_LIST) {
        problems_format(grammar->problems, node, "expected a type, or options such as {type: date}");
        return;
    }
    options_check_keys(OPTION_TABLES(grammar_parameter_options), node, grammar->problems);
    options_check(grammar_parameter_options + 1, node, host, &settings, &(OptionCheck){.problems = grammar->problems});
    const Node *type = node->kind == NODE_MAP ? node_get(node, "type") : node;
    if (node->kind == NODE_SCALAR && !node_is_blank(node))
        settings.type = node->text;
    parameter->secret = settings.secret;
    parameter->identifying = settings.identifying && !settings.secret;
    if (settings.secret && settings.identifying && node_get(node, "identifying"))
        problems_format(grammar->problems, node_get(node, "identifying"), "a secret cannot identify an instance");
    parameter->is_path = settings.type && strcmp(settings.type, "path") == 0;
    Error error;
    if (settings.type && !parameter->is_path && !type_parse(text_of(settings.type), &parameter->type, &error)) {
        if (type == node)
            error_format_suffix(&error, "a default is written {default: %s}", node->text);
        problems_take(grammar->problems, type, &error);
    }
    if (node_get(node, "default"))
        read_default(grammar, host, node_get(node, "default"), parameter);
}

void grammar_read_parameters(const Grammar *grammar, const Host *host, JobPlan *job) {
    const Node *map = node_get(job->node, "params");
    if (!map || !grammar_expect_map(grammar, map, "parameters by name, as in day: {type: date}"))
        return;
    if (map->count > GRAMMAR_MOST_PARAMETERS) {
        problems_format(grammar->problems, map, "a job has at most %d parameters", GRAMMAR_MOST_PARAMETERS);
        return;
    }
    ParameterPlan *parameters = ARENA_ARRAY(grammar->arena, ParameterPlan, map->count);
    for (size_t i = 0; i < map->count; i++) {
        parameters[i] = (ParameterPlan){.name = map->keys[i]->text, .node = map->keys[i]};
        check_name(grammar, map->keys[i]);
        read_parameter(grammar, host, map->values[i], &parameters[i]);
    }
    job->parameters = parameters;
    job->parameter_count = map->count;
}
