#include "config/document.h"

#include "base/memory.h"
#include "config/document_hints.h"

#include <stdio.h>
#include <stdlib.h>
#include <yaml.h>

// A node, and how large and deep it is once its aliases are expanded.
typedef struct {
    const Node *node;
    size_t weight;
    size_t depth;
} Built;

typedef struct {
    const char *name;
    Built built;
} Anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *file;
    Text text;
    Problems *problems;
    Arena *arena;
    Buffer anchors;
    size_t weight;
} Builder;

bool document_read(const char *file, Arena *arena, Text *text, Error *error) {
    FILE *stream = fopen(file, "rbe");
    Buffer bytes = {0};
    size_t length = 1;
    while (stream && length && bytes.length <= DOCUMENT_MOST_BYTES)
        bytes.length += length = fread(buffer_reserve(&bytes, 8 * KIB), 1, 8 * KIB, stream);
    bool read = (stream && !ferror(stream)) || error_set_errno(error, "cannot read %s", file);
    if (stream)
        fclose(stream);
    if (read && bytes.length > DOCUMENT_MOST_BYTES)
        read = error_set(error, ERROR_USAGE, "%s is too large; a job file has at most %d MiB", file,
                         DOCUMENT_MOST_BYTES >> 20);
    if (!read)
        error->kind = ERROR_USAGE;
    text->length = bytes.length;
    text->bytes = arena_adopt(arena, &bytes);
    return read;
}

Text document_line(Text text, uint32_t number) {
    Text line = TEXT("");
    if (text_starts_with(text, TEXT("\xEF\xBB\xBF")))
        text = (Text){text.bytes + 3, text.length - 3};
    for (; number; number--)
        if (!text_split(&text, '\n', &line))
            return TEXT("");
    line.length -= text_ends_with(line, TEXT("\r"));
    return line;
}

static int compare_keys(const void *a, const void *b, void *keys) {
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    int order = strcmp(((const Node **)keys)[first]->text, ((const Node **)keys)[second]->text);
    return order ? order : (first > second) - (first < second);
}

static void drop_repeats(Node *map, Problems *repeats) {
    size_t *order = memory_allocate((map->count + 1) * sizeof *order), kept = 0;
    for (size_t i = 0; i < map->count; i++)
        order[i] = i;
    qsort_r(order, map->count, sizeof *order, compare_keys, (void *)map->keys);
    const Node *first = NULL;
    for (size_t i = 0; i < map->count; i++) {
        const Node *key = map->keys[order[i]];
        if (!first || strcmp(first->text, key->text) != 0) {
            first = key;
            continue;
        }
        map->values[order[i]] = NULL;
        if (repeats)
            problems_format(repeats, key, "\"%s\" is repeated; it is first at %s:%u", key->text, first->location.file,
                            first->location.line);
    }
    free(order);
    for (size_t i = 0; i < map->count; i++) {
        map->keys[kept] = map->keys[i];
        map->values[kept] = map->values[i];
        kept += map->values[i] != NULL;
    }
    map->count = kept;
}

const Node *document_merge(Location location, const Node *const *maps, size_t count, Problems *repeats, Arena *arena) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += maps[i]->count;
    Node *merged = ARENA_NEW(arena, Node);
    *merged = (Node){.kind = NODE_MAP,
                     .location = location,
                     .keys = ARENA_ARRAY(arena, const Node *, total),
                     .values = ARENA_ARRAY(arena, const Node *, total)};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < maps[i]->count; j++) {
            merged->keys[merged->count] = maps[i]->keys[j];
            merged->values[merged->count++] = maps[i]->values[j];
        }
    }
    drop_repeats(merged, repeats);
    return merged;
}

static Location locate(const Builder *builder, yaml_mark_t mark) {
    return (Location){builder->file, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1};
}

// libyaml gives only an offset for bytes that are not text.
static Location locate_offset(const Builder *builder, size_t offset) {
    Location location = {builder->file, 1, 1};
    for (size_t i = 0; i < LESSER(offset, builder->text.length); i++) {
        char byte = builder->text.bytes[i];
        location.line += byte == '\n';
        location.column = byte == '\n' ? 1 : location.column + (!text_continues(byte));
    }
    return location;
}

static bool advance(Builder *builder) {
    yaml_parser_t *parser = &builder->parser;
    yaml_event_delete(&builder->event);
    if (yaml_parser_parse(parser, &builder->event))
        return true;
    if (parser->error == YAML_MEMORY_ERROR)
        memory_exhausted();
    bool unfinished = strstr(parser->problem, "end of stream") || strstr(parser->problem, "expected ':'");
    Node at = {.location = parser->error == YAML_READER_ERROR ? locate_offset(builder, parser->problem_offset)
                           : unfinished                       ? locate(builder, parser->context_mark)
                                                              : locate(builder, parser->problem_mark)};
    const char *hint = document_hint(parser->problem, builder->text, at.location);
    return problems_add(builder->problems, &at, "not valid YAML: %s%s%s", parser->problem, hint ? "; " : "",
                        hint ? hint : "");
}

static bool charge(Builder *builder, const Node *at, size_t weight, size_t depth) {
    if (depth > DOCUMENT_MOST_DEPTH)
        return problems_add(builder->problems, at, "nested more than %d levels deep", DOCUMENT_MOST_DEPTH);
    builder->weight += weight;
    return builder->weight <= DOCUMENT_MOST_NODES ||
           problems_add(builder->problems, at, "the file has more than %d values, counting what aliases stand for",
                        DOCUMENT_MOST_NODES);
}

static bool follow_alias(Builder *builder, const Node *at, size_t depth, Built *built) {
    Nearest nearest = {.wanted = (const char *)builder->event.data.alias.anchor};
    const Anchor *anchors = BUFFER_ITEMS(&builder->anchors, Anchor);
    size_t count = BUFFER_COUNT(&builder->anchors, Anchor);
    for (size_t i = count; i--;) {
        if (strcmp(anchors[i].name, nearest.wanted) == 0) {
            *built = anchors[i].built;
            return charge(builder, at, built->weight, depth + built->depth);
        }
    }
    for (size_t i = 0; i < count; i++)
        nearest_offer(&nearest, anchors[i].name);
    problems_unknown(builder->problems, at, "anchor", &nearest, "put a value that starts with * in quotes");
    return false;
}

static bool build_scalar(Builder *builder, Node *node, bool in_brackets) {
    static const char quotes[] = {[YAML_SINGLE_QUOTED_SCALAR_STYLE] = '\'',
                                  [YAML_DOUBLE_QUOTED_SCALAR_STYLE] = '"',
                                  [YAML_LITERAL_SCALAR_STYLE] = '|',
                                  [YAML_FOLDED_SCALAR_STYLE] = '>'};
    Text text = {(const char *)builder->event.data.scalar.value, builder->event.data.scalar.length};
    node->text = arena_string(builder->arena, text);
    node->quote = quotes[builder->event.data.scalar.style];
    if (strlen(node->text) != text.length)
        return problems_add(builder->problems, node, "a value cannot hold NUL");
    if (node->quote)
        return true;
    if (text_starts_with(text, TEXT("\xC2\xA0")))
        return problems_add(builder->problems, node, "this is a no-break space; replace it with an ordinary one");
    if (in_brackets && document_is_cut_call(node->text))
        return problems_add(builder->problems, node,
                            "YAML ends \"%s\" at the comma; inside {...} or [...], put such a value in quotes, as in "
                            "\"decimal(10,2)\"",
                            node->text);
    return true;
}

// Takes `<<` out of a mapping and adds the entries that it brings in, after the mapping's own.
static bool resolve_merges(Builder *builder, Node *map) {
    drop_repeats(map, builder->problems);
    const Node *key = node_key(map, "<<");
    if (!key || key->quote)
        return true;
    Nodes sources = node_items(node_get(map, "<<"), builder->arena);
    const Node **maps = ARENA_ARRAY(builder->arena, const Node *, sources.count + 1);
    for (size_t i = 0; i < sources.count; i++)
        if ((maps[i + 1] = sources.items[i])->kind != NODE_MAP)
            return problems_add(builder->problems, key, "<< takes a mapping, or a list of them");
    size_t at = 0;
    while (map->keys[at] != key)
        at++;
    map->count--;
    memmove((void *)&map->keys[at], (void *)&map->keys[at + 1], (map->count - at) * sizeof(Node *));
    memmove((void *)&map->values[at], (void *)&map->values[at + 1], (map->count - at) * sizeof(Node *));
    maps[0] = map;
    Node merged = *document_merge(map->location, maps, sources.count + 1, NULL, builder->arena);
    *map = merged;
    return true;
}

static bool build(Builder *builder, size_t depth, bool in_brackets, Built *built);

static bool build_items(Builder *builder, Node *node, size_t depth, bool in_brackets, size_t *deepest) {
    Buffer keys = {0}, values = {0};
    bool good;
    while ((good = advance(builder)) && builder->event.type != YAML_SEQUENCE_END_EVENT &&
           builder->event.type != YAML_MAPPING_END_EVENT) {
        Built item;
        if (!(good = build(builder, depth + 1, in_brackets, &item)))
            break;
        *deepest = GREATER(*deepest, item.depth + 1);
        bool is_key = node->kind == NODE_MAP && keys.length == values.length;
        if (is_key && item.node->kind != NODE_SCALAR) {
            good =
                problems_add(builder->problems, item.node, "a key must be a name; put a value with braces in quotes");
            break;
        }
        if (is_key && strstr(item.node->text, ":\xC2\xA0")) {
            good = problems_add(builder->problems, item.node,
                                "a no-break space follows the colon; replace it with an ordinary one");
            break;
        }
        BUFFER_PUSH(is_key ? &keys : &values, item.node);
    }
    node->count = BUFFER_COUNT(&values, const Node *);
    node->keys = arena_adopt(builder->arena, &keys);
    node->values = arena_adopt(builder->arena, &values);
    return good && (node->kind == NODE_LIST || resolve_merges(builder, node));
}

static bool remember(Builder *builder, const char *name, Built built) {
    if (BUFFER_COUNT(&builder->anchors, Anchor) == DOCUMENT_MOST_ANCHORS)
        return problems_add(builder->problems, built.node, "more than %d anchors", DOCUMENT_MOST_ANCHORS);
    Anchor anchor = {name, built};
    BUFFER_PUSH(&builder->anchors, anchor);
    return true;
}

// Builds the node that starts at the present event.
static bool build(Builder *builder, size_t depth, bool in_brackets, Built *built) {
    const yaml_event_t *event = &builder->event;
    Node *node = ARENA_NEW(builder->arena, Node);
    node->location = locate(builder, event->start_mark);
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(builder, node, depth, built);
    const yaml_char_t *anchor, *tag;
    size_t before = builder->weight, weight = 1;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = event->data.scalar.anchor;
        tag = event->data.scalar.tag;
        weight += event->data.scalar.length / 64;
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->kind = NODE_LIST;
        anchor = event->data.sequence_start.anchor;
        tag = event->data.sequence_start.tag;
        in_brackets = event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    } else {
        node->kind = NODE_MAP;
        anchor = event->data.mapping_start.anchor;
        tag = event->data.mapping_start.tag;
        in_brackets = event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    }
    if (tag && !text_starts_with(text_of((const char *)tag), TEXT("tag:yaml.org,")))
        return problems_add(builder->problems, node,
                            "YAML reads ! as a tag; put a value that starts with it in quotes");
    const char *name = anchor ? arena_string(builder->arena, text_of((const char *)anchor)) : NULL;
    *built = (Built){.node = node};
    if (!charge(builder, node, weight, depth) ||
        !(node->kind == NODE_SCALAR ? build_scalar(builder, node, in_brackets)
                                    : build_items(builder, node, depth, in_brackets, &built->depth)))
        return false;
    built->weight = builder->weight - before;
    return !name || remember(builder, name, *built);
}

// A `---` with nothing after it starts a blank document, which is harmless.
static const Node *build_stream(Builder *builder) {
    const Node *root = NULL;
    bool good;
    while ((good = advance(builder)) && builder->event.type != YAML_STREAM_END_EVENT) {
        Built built;
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(builder) || !build(builder, 0, false, &built))
            return NULL;
        if (node_is_blank(built.node))
            continue;
        if (root) {
            problems_format(builder->problems, built.node, "a job file holds one YAML document; remove the --- above");
            return NULL;
        }
        root = built.node;
    }
    if (good && !root)
        problems_format(builder->problems, &(Node){.location = {builder->file, 1, 1}}, "the job file is empty");
    return good ? root : NULL;
}

const Node *document_parse(const char *file, Text text, Problems *problems) {
    Builder builder = {.file = file, .text = text, .problems = problems, .arena = problems->arena};
    if (!yaml_parser_initialize(&builder.parser))
        memory_exhausted();
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text.bytes, text.length);
    const Node *root = build_stream(&builder);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    buffer_free(&builder.anchors);
    return root;
}
