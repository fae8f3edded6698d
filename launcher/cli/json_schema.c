#include "cli/json_schema.h"

#include "base/memory.h"
#include "config/declared.h"
#include "config/grammar.h"
#include "plan/step_settings.h"

#include <jansson.h>
#include <stdlib.h>

// Each function returns a new reference, and takes over those that it is given.

static json_t *value_schema(const Option *option);

static json_t *reference(const char *name) {
    return json_pack("{s:s+}", "$ref", "#/definitions/", name);
}

static json_t *either(json_t *a, json_t *b) {
    return json_pack("{s:[oo]}", "anyOf", a, b);
}

static json_t *of_type(const char *type) {
    return json_pack("{ss}", "type", type);
}

static json_t *array_of(json_t *items) {
    return json_pack("{ss so}", "type", "array", "items", items);
}

static json_t *by_name(json_t *values) {
    return json_pack("{s:[ss] so}", "type", "object", "null", "additionalProperties", values);
}

static json_t *one_or_many(json_t *item) {
    return either(json_deep_copy(item), either(array_of(item), of_type("null")));
}

static json_t *described(json_t *schema, const char *help) {
    // Draft 7 ignores what stands beside a reference.
    if (json_object_get(schema, "$ref"))
        schema = json_pack("{s:[o]}", "allOf", schema);
    if (help)
        json_object_set_new(schema, "description", json_string(help));
    return schema;
}

static void add_options(json_t *object, const Option *options, bool require) {
    for (; !option_is_end(options); options++) {
        if (options->kind == OPTION_INCLUDE) {
            add_options(object, options->members, require);
            continue;
        }
        json_object_set_new(json_object_get(object, "properties"), options->name,
                            described(value_schema(options), options->help));
        if (require && options->required)
            json_array_append_new(json_object_get(object, "required"), json_string(options->name));
    }
}

static json_t *object_of(const Option *const *tables, bool require) {
    json_t *object =
        json_pack("{ss s:{} s:[] sb}", "type", "object", "properties", "required", "additionalProperties", false);
    for (; *tables; tables++)
        add_options(object, *tables, require);
    return object;
}

// Gives a key of the job file's structure its shape.
static json_t *shaped(json_t *object, const char *key, json_t *shape) {
    json_t *properties = json_object_get(object, "properties");
    json_object_set_new(
        properties, key,
        described(shape, json_string_value(json_object_get(json_object_get(properties, key), "description"))));
    return object;
}

static json_t *requiring(json_t *object, const char *key) {
    json_object_set_new(object, "required", json_pack("[s]", key));
    return object;
}

static json_t *group_schema(const Option *members) {
    const Option *first = members;
    while (first->kind == OPTION_INCLUDE)
        first = first->members;
    return either(object_of(OPTION_TABLES(members), true), either(value_schema(first), of_type("null")));
}

// YAML's own typing does not count, so `yes` may arrive as a boolean or as text.
static json_t *value_schema(const Option *option) {
    switch (option->kind) {
    case OPTION_BOOLEAN:
        return reference("boolean");
    case OPTION_INTEGER:
        return either(json_pack("{ss sI}", "type", "integer", "minimum", (json_int_t)option->least),
                      reference("filled"));
    case OPTION_CHOICE: {
        json_t *choices = json_array();
        for (const char *const *choice = option->choices; *choice; choice++)
            json_array_append_new(choices, json_string(*choice));
        return either(json_pack("{so}", "enum", choices), reference("filled"));
    }
    case OPTION_NODE:
        return json_object();
    case OPTION_GROUP:
        return group_schema(option->members);
    case OPTION_LIST:
        return one_or_many(value_schema(option->element));
    case OPTION_MAP:
        return one_or_many(either(by_name(value_schema(option->element)), reference("scalar")));
    default:
        return reference("scalar");
    }
}

// The last three are further tables of keys, or NULL.
static json_t *components(Registry registry, ComponentKind kind, const Option *a, const Option *b, const Option *c) {
    json_t *choices = json_array();
    for (; *registry; registry++) {
        const Component *component = *registry;
        if (component->kind != kind)
            continue;
        json_t *object = object_of(OPTION_TABLES(component->options, a, b, c), true);
        if (!component->options->required)
            json_array_append_new(json_object_get(object, "required"), json_string(component->name));
        json_array_append_new(choices, described(object, component->summary));
    }
    return json_pack("{so}", "anyOf", choices);
}

static json_t *listeners(ListenerKind first) {
    json_t *object = object_of(OPTION_TABLES(grammar_listener_keys + first), false);
    for (ListenerKind kind = first; kind < LISTENER_KIND_COUNT; kind++)
        shaped(object, grammar_listener_keys[kind].name, one_or_many(reference("tasklet")));
    return object;
}

// Any key may come from a shared step, so a step with `use:` requires none and may have a tasklet's.
static json_t *step(Registry registry) {
    json_t *chunk =
        object_of(OPTION_TABLES(grammar_step_keys, step_options, grammar_chunk_keys, step_chunk_options), false);
    shaped(chunk, "read", reference("reader"));
    shaped(chunk, "process", one_or_many(reference("processor")));
    shaped(chunk, "write", one_or_many(reference("writer")));
    json_t *parallel = object_of(OPTION_TABLES(grammar_step_keys, step_options, grammar_parallel_keys), true);
    shaped(parallel, "parallel", array_of(reference("step")));
    json_t *schema = components(registry, COMPONENT_TASKLET, grammar_step_keys, step_options, step_tasklet_options);
    json_t *choices = json_object_get(schema, "anyOf"), *choice;
    json_array_append_new(choices, chunk);
    json_array_append_new(choices, parallel);
    json_array_append_new(choices,
                          object_of(OPTION_TABLES(grammar_step_keys, step_options, grammar_job_step_keys), true));
    size_t index;
    json_array_foreach(choices, index, choice) shaped(choice, "listeners", reference("step_listeners"));
    json_array_append_new(choices, requiring(of_type("object"), "use"));
    return schema;
}

static json_t *job(void) {
    json_t *object = object_of(OPTION_TABLES(grammar_job_keys, grammar_job_options), true);
    shaped(object, "steps", array_of(reference("step")));
    shaped(object, "params",
           by_name(either(object_of(OPTION_TABLES(grammar_parameter_options), true), reference("scalar"))));
    return shaped(object, "listeners", listeners(LISTENER_BEFORE_JOB));
}

static json_t *definitions(Registry registry) {
    json_t *all = json_object();
    json_object_set_new(all, "scalar", json_pack("{s:[ssss]}", "type", "string", "number", "boolean", "null"));
    json_object_set_new(all, "filled", json_pack("{ss ss}", "type", "string", "pattern", "\\$\\{"));
    json_object_set_new(
        all, "boolean",
        either(json_pack("{s:[bbssss]}", "enum", true, false, "yes", "no", "on", "off"), reference("filled")));
    json_object_set_new(all, "reader", components(registry, COMPONENT_READER, NULL, NULL, NULL));
    json_object_set_new(all, "processor", components(registry, COMPONENT_PROCESSOR, NULL, NULL, NULL));
    json_object_set_new(all, "writer", components(registry, COMPONENT_WRITER, grammar_route_keys, NULL, NULL));
    json_object_set_new(all, "tasklet", components(registry, COMPONENT_TASKLET, NULL, NULL, NULL));
    json_object_set_new(all, "step_listeners", listeners(LISTENER_BEFORE_STEP));
    json_object_set_new(all, "step", step(registry));
    return all;
}

void json_schema_write(Registry registry, Buffer *out) {
    json_t *file = object_of(OPTION_TABLES(grammar_file_keys), false);
    shaped(file, "jobs", by_name(job()));
    shaped(file, "steps", by_name(reference("step")));
    shaped(file, "connections", by_name(group_schema(declared_connection_options)));
    json_t *root = json_pack("{ss ss s:{s:{}}}", "$schema", "http://json-schema.org/draft-07/schema#", "title",
                             "stint job file", "patternProperties", "^x-");
    json_object_update_new(root, file);
    json_object_set_new(root, "definitions", definitions(registry));
    char *text = json_dumps(root, JSON_COMPACT);
    if (!text)
        memory_exhausted();
    buffer_format(out, "%s\n", text);
    free(text);
    json_decref(root);
}
