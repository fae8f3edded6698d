#include "cli/reject_search.h"

static bool is_among(const Buffer *found, size_t count, const char *checkpoint) {
    for (size_t i = 0; i < LESSER(count, BUFFER_COUNT(found, FoundRejects)); i++)
        if (strcmp(BUFFER_ITEMS(found, FoundRejects)[i].source.checkpoint, checkpoint) == 0)
            return true;
    return false;
}

bool reject_search(OpenTargets targets, Strings instances, Arena *arena, RejectSearch *search, Error *error) {
    Buffer found = {0};
    bool done = true;
    *search = (RejectSearch){0};
    for (size_t target = 0; done && target < targets.count; target++) {
        Buffer sources = {0};
        size_t earlier = search->count;
        done = archive_find_rejects(targets.items[target], instances, arena, &sources, error);
        for (size_t i = 0; i < BUFFER_COUNT(&sources, RejectSource); i++) {
            FoundRejects item = {BUFFER_ITEMS(&sources, RejectSource)[i], targets.items[target]};
            if (is_among(&found, earlier, item.source.checkpoint))
                continue;
            BUFFER_PUSH(&found, item);
            search->count++;
            search->total += item.source.count;
        }
        buffer_free(&sources);
    }
    search->items = arena_adopt(arena, &found);
    return done;
}
