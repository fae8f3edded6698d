#include "config/declared.h"

#include "component/credentials.h"
#include "config/variables.h"

const Option declared_connection_options[] = {
    {"url", OPTION_URL, offsetof(DeclaredConnection, url),
     .help = "A `postgres://`, `mysql://`, `sqlite:` or JDBC URL. Take passwords from `${env.NAME}`."},
    {"service", OPTION_TEXT, offsetof(DeclaredConnection, service), .help = "The name of a bound service instead."},
    {0},
};

// Says which variable is missing where the inner lookup would only find a malformed URL or an unknown service.
typedef struct {
    Connections connections;
    Connections *inner;
    const DeclaredConnection *entries;
    const char **missing; // For each entry, the message or NULL.
    size_t count;
} Explaining;

static bool explain(const Explaining *explaining, const char *name, Error *error) {
    for (size_t i = 0; i < explaining->count; i++)
        if (explaining->missing[i] && strcmp(explaining->entries[i].name, name ? name : "default") == 0)
            error_format(error, ERROR_USAGE, "%s", explaining->missing[i]);
    return false;
}

static bool find(Connections *connections, const char *name, Connection **connection, Error *error) {
    const Explaining *explaining = (const Explaining *)connections;
    return explaining->inner->find(explaining->inner, name, connection, error) || explain(explaining, name, error);
}

static const char *describe(Location location, Arena *arena) {
    return arena_format(arena, "%s:%u:%u", location.file, location.line, location.column);
}

// Returns the message for a variable that is not set, or NULL.
static const char *read_entry(const Node *key, const Node *value, DeclaredConnection *entry, Problems *problems) {
    Arena *arena = problems->arena;
    Host host = {.arena = arena, .scope = scope_create(NULL, arena), .dry_run = true};
    Problems unset = {.arena = arena};
    variables_declare_missing(value, host.scope, &unset);
    const Option table[] = {{key->text, OPTION_GROUP, .members = declared_connection_options}, {0}};
    const Node map = {.kind = NODE_MAP, .count = 1, .keys = &key, .values = &value};
    if (options_check(table, &map, &host, entry, &(OptionCheck){.problems = problems}) &&
        !entry->url == !entry->service)
        problems_format(problems, key, "a connection is a URL or {service: NAME}");
    credentials_hide_in_url(text_of(entry->url));
    entry->name = key->text;
    entry->origin = describe(key->location, arena);
    if (!unset.count)
        return NULL;
    entry->url = "unset";
    entry->service = NULL;
    return arena_format(arena, "%s: %s", describe(unset.items[0].location, arena), unset.items[0].message);
}

bool declared_configure(const Plan *plan, ConnectionSources sources, Surroundings *surroundings, Problems *problems) {
    Arena *arena = problems->arena;
    size_t count = plan && plan->connections ? plan->connections->count : 0, before = problems->count;
    DeclaredConnection *entries = ARENA_ARRAY(arena, DeclaredConnection, count);
    Explaining *explaining = ARENA_NEW(arena, Explaining);
    *explaining = (Explaining){{find}, NULL, entries, ARENA_ARRAY(arena, const char *, count), count};
    for (size_t i = 0; i < count; i++) {
        entries[i].folder = plan->folder;
        explaining->missing[i] =
            read_entry(plan->connections->keys[i], plan->connections->values[i], &entries[i], problems);
    }
    if (problems->count > before)
        return false;
    sources.declared = entries;
    sources.declared_count = count;
    Error error;
    if (!connections_configure(&sources, arena, surroundings, &error)) {
        explain(explaining, NULL, &error);
        return problems_take(problems, NULL, &error);
    }
    explaining->inner = surroundings->connections;
    surroundings->connections = &explaining->connections;
    return true;
}
