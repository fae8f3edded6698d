// Wildcards, matched a folder at a time on any kind of place that can list one.
#include "base/stop.h"
#include "io/kind.h"
#include "io/url.h"

#include <fnmatch.h>
#include <stdlib.h>

#define WILDCARDS "*?["

typedef struct {
    const PlaceKind *kind;
    const PlaceAccess *access;
    Arena *arena;
    Buffer entries; // Of PlaceEntry.
} Search;

typedef struct {
    PlaceEntry entry;
    bool complete;
} Match;

// One folder against one part of the pattern.
typedef struct {
    Search *search;
    Text folder;
    const char *literal;
    const char *pattern;
    bool last;  // It names files, not folders.
    bool deep;  // It is `**`.
    bool exact; // The name exists as written.
    Buffer matches;
} Level;

// Only what is written as a wildcard is one: an escape in a URL, or a backslash, stands for itself.
static const char *fnmatch_pattern(const Search *search, Text part) {
    Buffer pattern = {0};
    for (size_t i = 0; i < part.length; i++) {
        char byte = part.bytes[i];
        bool literal = byte == '\\';
        if (search->kind->escaped && byte == '%') {
            const char *decoded = url_decode((Text){part.bytes + i, LESSER(part.length - i, 3)}, search->arena);
            literal = i + 2 < part.length && !decoded[1];
            byte = decoded[0];
            i += literal ? 2 : 0;
        }
        if (literal && strchr(WILDCARDS "]\\", byte))
            buffer_append_char(&pattern, '\\');
        buffer_append_char(&pattern, byte);
    }
    return arena_adopt(search->arena, &pattern);
}

// A file that happens to be called `*.csv` must not hide the others.
static bool is_exact(const Level *level, const char *name) {
    return !level->deep && strcmp(name, level->literal) == 0 && !(level->last && strchr(name, '*'));
}

static void visit(void *context, const FolderItem *item) {
    Level *level = context;
    if (item->link ? level->deep : item->folder == level->last)
        return;
    if (is_exact(level, item->name)) {
        level->exact = true;
        level->matches.length = 0;
    } else if (level->exact || fnmatch(level->pattern, item->name, FNM_PERIOD) != 0) {
        return;
    }
    Arena *arena = level->search->arena;
    Match match = {item->entry ? *item->entry : (PlaceEntry){.size = -1}, item->entry != NULL};
    match.entry.name = place_join(level->search->kind, level->folder, item->name, arena);
    if (match.entry.version)
        match.entry.version = arena_string(arena, text_of(match.entry.version));
    BUFFER_PUSH(&level->matches, match);
}

static bool add_file(Search *search, Match match, Error *error) {
    bool found = true;
    if (!match.complete &&
        !search->kind->inspect(match.entry.name, search->access, search->arena, &match.entry, &found, error))
        return false;
    if (found)
        BUFFER_PUSH(&search->entries, match.entry);
    return true;
}

// `place` is free of wildcards before the offset `from`.
static bool expand(Search *search, const char *place, size_t from, Error *error) {
    Arena *arena = search->arena;
    const char *wildcard = search->kind->scan ? strpbrk(place + from, WILDCARDS) : NULL;
    if (!wildcard)
        return add_file(search, (Match){{.name = place, .size = -1}, false}, error);
    const char *slash = memrchr(place, '/', (size_t)(wildcard - place)), *start = slash ? slash + 1 : place;
    const char *rest = strchrnul(wildcard, '/');
    Text part = {start, (size_t)(rest - start)}, prefix = {start, (size_t)(wildcard - start)};
    Level level = {.search = search,
                   .folder = {place, (size_t)(start - place)},
                   .literal = search->kind->escaped ? url_decode(part, arena) : arena_string(arena, part),
                   .pattern = fnmatch_pattern(search, part),
                   .last = !*rest,
                   .deep = *rest && text_equal(part, TEXT("**"))};
    const char *folder = arena_string(arena, level.folder);
    FolderVisitor visitor = {visit, &level, search->kind->escaped ? url_decode(prefix, arena) : ""};
    bool ok = stop_check(error) && search->kind->scan(folder, search->access, visitor, error);
    if (ok && level.deep)
        ok = expand(search, arena_format(arena, "%s%s", folder, rest + 1), level.folder.length, error);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&level.matches, Match); i++) {
        Match match = BUFFER_ITEMS(&level.matches, Match)[i];
        const char *name = match.entry.name;
        ok = level.last ? add_file(search, match, error)
                        : expand(search, arena_format(arena, "%s%s%s", name, level.deep ? "/**" : "", rest),
                                 strlen(name), error);
    }
    buffer_free(&level.matches);
    return ok;
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const PlaceEntry *)a)->name, ((const PlaceEntry *)b)->name);
}

static void sort_without_repeats(PlaceList *list) {
    qsort(list->items, list->count, sizeof(PlaceEntry), compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!kept || compare_entries(&list->items[kept - 1], &list->items[i]) != 0)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

bool place_list(const char *pattern, const PlaceAccess *access, Arena *arena, PlaceList *list, Error *error) {
    Search search = {.access = access, .arena = arena};
    const char *place = arena_string(arena, text_of(pattern));
    Url url;
    size_t path = url_split(place, &url) ? (size_t)(url.path.bytes - place) : 0;
    bool ok = place_kind(place, &search.kind, error) && expand(&search, place, path, error);
    list->count = BUFFER_COUNT(&search.entries, PlaceEntry);
    list->items = arena_adopt(arena, &search.entries);
    sort_without_repeats(list);
    return ok;
}
