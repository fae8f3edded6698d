#include "component/option.h"

#include "base/secret.h"
#include "component/option_value.h"
#include "component/template.h"

#include <jansson.h>

typedef struct {
    const Host *host;
    OptionCheck *check; // NULL when the settings are for a run, which ends at the first error.
    Error *error;
} Filler;

// Where a value goes.
typedef struct {
    const Option *option;
    const char *name; // For messages: the key that the value stands under.
    void *member;
} Target;

static bool fill_value(const Filler *filler, Target target, const Node *node);
static bool fill_table(const Filler *filler, const Option *options, const Node *node, void *settings);

const Option *options_find(const Option *options, const char *name) {
    for (; !option_is_end(options); options++) {
        const Option *found = options->kind == OPTION_INCLUDE    ? options_find(options->members, name)
                              : strcmp(options->name, name) == 0 ? options
                                                                 : NULL;
        if (found)
            return found;
    }
    return NULL;
}

void options_offer(const Option *options, Nearest *nearest) {
    for (; !option_is_end(options); options++) {
        if (options->kind == OPTION_INCLUDE)
            options_offer(options->members, nearest);
        else
            nearest_offer(nearest, options->name);
    }
}

static void list_names(const Option *options, Buffer *out) {
    for (; !option_is_end(options); options++) {
        if (options->kind == OPTION_INCLUDE)
            list_names(options->members, out);
        else
            buffer_format(out, "%s%s", out->length ? ", " : "the keys here are ", options->name);
    }
}

bool options_check_keys(const Option *const *tables, const Node *node, Problems *problems) {
    bool good = true;
    for (size_t i = 0; node->kind == NODE_MAP && i < node->count; i++) {
        Nearest nearest = {.wanted = node->keys[i]->text};
        const Option *const *table = tables;
        while (*table && !options_find(*table, nearest.wanted))
            table++;
        if (*table)
            continue;
        Buffer names = {0};
        for (table = tables; *table; table++) {
            options_offer(*table, &nearest);
            list_names(*table, &names);
        }
        good = problems_unknown(problems, node->keys[i], "key", &nearest, buffer_string(&names));
        buffer_free(&names);
    }
    return good;
}

// Reports the filler's error.
static bool fail(const Filler *filler, const char *name, const Node *node) {
    if (name)
        error_format_prefix(filler->error, "%s", name);
    return filler->check ? problems_take(filler->check->problems, node, filler->error)
                         : node_blame(node, filler->error);
}

static bool refuse(const Filler *filler, Target target, const Node *node, const char *reason) {
    error_format(filler->error, ERROR_USAGE, "%s", reason);
    return fail(filler, target.name, node);
}

static const Node *make_scalar(const Filler *filler, const char *text, const Node *at) {
    Node *node = ARENA_NEW(filler->host->arena, Node);
    *node = (Node){.kind = NODE_SCALAR, .location = at ? at->location : (Location){0}, .text = text, .quote = '|'};
    return node;
}

// `at` is the mapping that lacks the option.
static bool fill_default(const Filler *filler, Target target, const Node *at) {
    const Option *option = target.option;
    if (option->fallback)
        return fill_value(filler, target, make_scalar(filler, option->fallback, at));
    bool filled = true;
    for (const Option *member = option->members; member && !option_is_end(member); member++)
        filled &= fill_default(filler, (Target){member, member->name, (char *)target.member + member->offset}, at);
    return filled;
}

static Escape escape_for(OptionKind kind) {
    return kind == OPTION_PLACE    ? ESCAPE_PLACE
           : kind == OPTION_URL    ? ESCAPE_URL
           : kind == OPTION_HEADER ? ESCAPE_HEADER
                                   : ESCAPE_NONE;
}

// For a value that is not known yet. Text keeps its `${...}`, so that a required option is never NULL.
static bool fill_stand_in(const Filler *filler, Target target, const Node *node) {
    OptionKind kind = target.option->kind;
    filler->check->uncertain |= kind != OPTION_PLACE;
    if (target.option->fallback)
        return fill_default(filler, target, node);
    if (kind == OPTION_INTEGER)
        *(int64_t *)target.member = target.option->least;
    else if (kind == OPTION_TEXT || escape_for(kind) != ESCAPE_NONE)
        *(const char **)target.member = node->text;
    return true;
}

static bool store(const Filler *filler, Target target, const char *text, const Node *node) {
    if (target.option->secret)
        secret_register(text);
    if (target.option->kind == OPTION_HEADER && strpbrk(text, "\r\n"))
        return refuse(filler, target, node, "a header cannot hold a line break");
    return option_store(target.option, text, filler->host, target.member, filler->error) ||
           fail(filler, target.name, node);
}

static bool fill_scalar(const Filler *filler, Target target, const Node *node) {
    const Host *host = filler->host;
    const Template *template;
    if (!template_compile(node->text, escape_for(target.option->kind), host->scope, NULL, host->zone, host->arena,
                          &template, filler->error))
        return fail(filler, target.name, node);
    if (filler->check && template_uses_null(template))
        return fill_stand_in(filler, target, node);
    Buffer out = {0};
    bool rendered = template_render(template, NULL, 0, &out, filler->error);
    const char *text = arena_adopt(host->arena, &out);
    return rendered ? store(filler, target, text, node) : fail(filler, target.name, node);
}

// For node_any_scalar: true if the scalar is a bad template.
static bool template_is_bad(const Node *node, void *context) {
    const Filler *filler = context;
    const Host *host = filler->host;
    const Template *template;
    const Schema any = {.open = true};
    if (!template_compile(node->text, ESCAPE_NONE, host->scope, filler->check->records ? &any : NULL, host->zone,
                          host->arena, &template, filler->error))
        return !fail(filler, NULL, node);
    filler->check->uncertain |= template_uses_null(template);
    return false;
}

static bool check_templates(const Filler *filler, const Node *node) {
    return !filler->check || !node_any_scalar(node, template_is_bad, (void *)filler);
}

static bool fill_snippet(const Filler *filler, Target target, const Node *node) {
    *(Snippet *)target.member = (Snippet){node->text, node};
    if (target.option->kind == OPTION_TEMPLATE)
        return check_templates(filler, node);
    if (!filler->check)
        return true;
    Text rest = text_of(node->text), name, format;
    if (template_next_name(&rest, &name, &format)) {
        if (text_starts_with(name, TEXT("record.")))
            name = (Text){name.bytes + 7, name.length - 7};
        bool variable = text_starts_with(name, TEXT("env."));
        error_format(filler->error, ERROR_USAGE,
                     "${...} is not filled in here, where a value could change the meaning; %s%.*s%s",
                     variable ? "declare a parameter with default: ${" : "write :", TEXT_ARGUMENTS(name),
                     variable ? "} and write :NAME" : " to bind it");
        return fail(filler, target.name, node);
    }
    return target.option->kind == OPTION_SQL || expr_check_syntax(node->text, filler->error) ||
           fail(filler, target.name, node);
}

static bool fill_group(const Filler *filler, Target target, const Node *node) {
    const Option *members = target.option->members;
    if (node->kind == NODE_MAP || node_is_blank(node)) {
        bool known = !filler->check || options_check_keys(OPTION_TABLES(members), node, filler->check->problems);
        return fill_table(filler, members, node, target.member) && known;
    }
    const Option *first = members;
    while (first->kind == OPTION_INCLUDE)
        first = first->members;
    const Node *key = make_scalar(filler, first->name, node);
    const Node map = {.kind = NODE_MAP, .location = node->location, .count = 1, .keys = &key, .values = &node};
    return fill_table(filler, members, &map, target.member);
}

// Adds an item to a list that is being built.
typedef struct {
    Buffer items, names, nodes;
    size_t bare_names;
} ListBuilder;

static Target add_item(ListBuilder *list, const Option *element, const char *name, const Node *node) {
    size_t size = option_member_size(element);
    void *member = memset(buffer_reserve(&list->items, size), 0, size);
    list->items.length += size;
    BUFFER_PUSH(&list->names, name);
    BUFFER_PUSH(&list->nodes, node);
    return (Target){element, name, member};
}

// The array that an item such as ${steps.load.files} stands for, or NULL.
static json_t *spliced_array(const Filler *filler, const Option *element, const Node *item) {
    Text name;
    Datum datum;
    if ((element->kind != OPTION_TEXT && element->kind != OPTION_PLACE) || item->kind != NODE_SCALAR ||
        !template_is_reference(item->text, &name) ||
        !scope_find(filler->host->scope, arena_string(filler->host->arena, name), &datum) ||
        datum.type.kind != TYPE_JSON || datum.value.null)
        return NULL;
    json_t *array = json_loadb(datum.value.text.bytes, datum.value.text.length, 0, NULL);
    bool texts = json_is_array(array);
    for (size_t i = 0; i < json_array_size(array); i++)
        texts &= json_is_string(json_array_get(array, i));
    if (texts)
        return array;
    json_decref(array);
    return NULL;
}

static bool add_list_item(const Filler *filler, Target target, ListBuilder *list, const Node *item) {
    const Option *element = target.option->element;
    json_t *array = spliced_array(filler, element, item);
    if (!array)
        return fill_value(filler, add_item(list, element, target.name, item), item);
    bool filled = true;
    for (size_t i = 0; filled && i < json_array_size(array); i++) {
        const char *text = arena_string(filler->host->arena, text_of(json_string_value(json_array_get(array, i))));
        filled = store(filler, add_item(list, element, target.name, item), text, item);
    }
    json_decref(array);
    return filled;
}

// YAML takes the quotes of `kind: 'refund'` for itself, which leaves a field's name; `day: "2024-03-01"` leaves a sum.
static bool lost_its_quotes(const Node *node) {
    if (node->kind != NODE_SCALAR)
        return false;
    if (node->quote == '\'')
        return !strpbrk(node->text, "'\"");
    return node->quote == '"' && !node->text[strspn(node->text, "0123456789-+./")];
}

static bool add_entry(const Filler *filler, const Option *element, ListBuilder *list, const Node *key,
                      const Node *value) {
    bool bare = !value || (node_is_blank(value) &&
                           (element->kind == OPTION_GROUP || element->kind == OPTION_TYPE || element->fallback));
    Target target = add_item(list, element, key->text, bare ? key : value);
    list->bare_names += bare;
    if (bare && element->kind == OPTION_GROUP)
        return fill_table(filler, element->members, key, target.member);
    if (bare)
        return fill_default(filler, target, key);
    if (element->kind != OPTION_EXPRESSION || !lost_its_quotes(value))
        return fill_value(filler, target, value);
    error_format(filler->error, ERROR_USAGE,
                 "YAML removes these quotes; write \"'%s'\" for the text, or leave them out for an expression",
                 value->text);
    return fail(filler, key->text, value);
}

static bool add_map_item(const Filler *filler, Target target, ListBuilder *list, const Node *item) {
    if (item->kind == NODE_LIST || node_is_blank(item))
        return refuse(filler, target, item, "expected a name, or a name and its value");
    if (item->kind == NODE_SCALAR)
        return add_entry(filler, target.option->element, list, item, NULL);
    bool filled = true;
    for (size_t i = 0; i < item->count && (filled || filler->check); i++)
        filled &= add_entry(filler, target.option->element, list, item->keys[i], item->values[i]);
    return filled;
}

// A mapping's keys are distinct already; a list's names need not be.
static bool check_distinct(const Filler *filler, Target target, const OptionList *list) {
    for (size_t i = 1; i < LESSER(list->count, 2 * SCHEMA_MOST_FIELDS); i++) {
        for (size_t j = 0; j < i; j++) {
            if (strcmp(list->names[i], list->names[j]) == 0) {
                error_format(filler->error, ERROR_USAGE, "\"%s\" is listed twice", list->names[i]);
                return fail(filler, target.name, list->nodes[i]);
            }
        }
    }
    return true;
}

static bool fill_list(const Filler *filler, Target target, const Node *node) {
    Arena *arena = filler->host->arena;
    bool named = target.option->kind == OPTION_MAP, filled = true;
    ListBuilder builder = {0};
    Nodes items = node_items(node, arena);
    for (size_t i = 0; i < items.count && (filled || filler->check); i++)
        filled &= (named ? add_map_item : add_list_item)(filler, target, &builder, items.items[i]);
    OptionList *list = target.member;
    list->count = BUFFER_COUNT(&builder.nodes, const Node *);
    list->bare = list->count && builder.bare_names == list->count;
    list->items = arena_adopt(arena, &builder.items);
    list->nodes = arena_adopt(arena, &builder.nodes);
    list->names = named ? arena_adopt(arena, &builder.names) : NULL;
    buffer_free(&builder.names);
    if (target.option->required && (!items.count || (node->kind == NODE_MAP && !node->count)))
        return refuse(filler, target, node, "at least one item is needed");
    return filled && (!filler->check || !named || node->kind != NODE_LIST || check_distinct(filler, target, list));
}

static bool fill_value(const Filler *filler, Target target, const Node *node) {
    OptionKind kind = target.option->kind;
    if (kind == OPTION_NODE) {
        *(const Node **)target.member = node;
        return check_templates(filler, node);
    }
    if (kind == OPTION_GROUP)
        return fill_group(filler, target, node);
    if (kind == OPTION_LIST || kind == OPTION_MAP)
        return fill_list(filler, target, node);
    if (node->kind == NODE_LIST)
        return refuse(filler, target, node, "expected one value, not a list; put it in quotes if it is text");
    if (node->kind == NODE_MAP)
        return refuse(filler, target, node, "expected one value, not a mapping; put it in quotes if it is text");
    if (node_is_blank(node))
        return refuse(filler, target, node, "the value is missing; put one that is empty or starts with # in quotes");
    if (kind == OPTION_TEMPLATE || kind == OPTION_EXPRESSION || kind == OPTION_SQL)
        return fill_snippet(filler, target, node);
    return fill_scalar(filler, target, node);
}

// A component's key may stand alone where its other options say everything.
static bool fill_option(const Filler *filler, const Option *option, bool is_first, const Node *node, void *settings) {
    Target target = {option, option->name, (char *)settings + option->offset};
    if (option->kind == OPTION_INCLUDE)
        return fill_table(filler, option->members, node, target.member);
    const Node *value = node_get(node, option->name);
    if (value && !(is_first && !option->required && node_is_blank(value)))
        return fill_value(filler, target, value);
    if (!option->required)
        return fill_default(filler, target, node);
    error_format(filler->error, ERROR_USAGE, "\"%s:\" is missing", option->name);
    return fail(filler, NULL, node);
}

static bool fill_table(const Filler *filler, const Option *options, const Node *node, void *settings) {
    bool filled = true;
    for (const Option *option = options; !option_is_end(option) && (filled || filler->check); option++)
        filled &= fill_option(filler, option, option == options, node, settings);
    return filled;
}

bool options_fill(const Option *options, const Node *node, const Host *host, void *settings, Error *error) {
    return fill_table(&(Filler){host, NULL, error}, options, node, settings);
}

bool options_check(const Option *options, const Node *node, const Host *host, void *settings, OptionCheck *check) {
    Error error;
    return fill_table(&(Filler){host, check, &error}, options, node, settings);
}
