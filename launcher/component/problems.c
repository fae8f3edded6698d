#include "component/problems.h"

#include <ctype.h>
#include <stdlib.h>

static int compare_locations(Location a, Location b) {
    if (!a.file || !b.file)
        return !a.file - !b.file;
    int order = strcmp(a.file, b.file);
    if (order)
        return order;
    if (a.line != b.line)
        return a.line < b.line ? -1 : 1;
    return (a.column > b.column) - (a.column < b.column);
}

static void insert(Problems *problems, Location location, const char *message) {
    if (problems->count == PROBLEMS_MOST)
        return;
    size_t at = 0;
    for (int order; at < problems->count && (order = compare_locations(problems->items[at].location, location)) <= 0;
         at++)
        if (order == 0 && strcmp(problems->items[at].message, message) == 0)
            return;
    memmove(&problems->items[at + 1], &problems->items[at], (problems->count++ - at) * sizeof(Problem));
    problems->items[at] = (Problem){location, arena_string(problems->arena, text_of(message))};
}

void problems_format(Problems *problems, const Node *node, const char *format, ...) {
    Buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&message, format, arguments);
    va_end(arguments);
    Error error;
    error_format(&error, ERROR_USAGE, "%s", buffer_string(&message));
    buffer_free(&message);
    insert(problems, node ? node->location : (Location){0}, error.message);
}

// Reads ":NUMBER".
static bool take_number(const char **at, uint32_t *number) {
    if (**at != ':' || !isdigit((unsigned char)(*at)[1]))
        return false;
    char *end;
    *number = (uint32_t)strtoul(*at + 1, &end, 10);
    *at = end;
    return true;
}

bool problems_take(Problems *problems, const Node *node, const Error *error) {
    const char *colon = strchr(error->message, ':'), *at = colon;
    Location location = {0};
    if (colon && take_number(&at, &location.line) && take_number(&at, &location.column) && at[0] == ':' &&
        at[1] == ' ') {
        location.file = arena_string(problems->arena, (Text){error->message, (size_t)(colon - error->message)});
        insert(problems, location, at + 2);
    } else {
        insert(problems, node ? node->location : (Location){0}, error->message);
    }
    return false;
}

bool problems_unknown(Problems *problems, const Node *node, const char *what, const Nearest *nearest,
                      const char *advice) {
    if (nearest->best)
        return problems_add(problems, node, "unknown %s \"%s\"; did you mean \"%s\"?", what, nearest->wanted,
                            nearest->best);
    return problems_add(problems, node, "unknown %s \"%s\"%s%s", what, nearest->wanted, advice ? "; " : "",
                        advice ? advice : "");
}
