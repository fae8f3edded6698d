#include "io/draft.h"

#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <xxhash.h>

// A draft is `.stint-HASH-TOKEN.part`. A hash stands for the file's name, which may be as long as names can be.
#define DRAFT_PREFIX ".stint-"
#define DRAFT_SUFFIX ".part"
#define STEM_LENGTH (sizeof DRAFT_PREFIX - 1 + 16)

typedef struct Leftover {
    struct Leftover *next;
    const char *place;
} Leftover;

// A folder that has been listed, or a folder and a stem with the drafts that were found for it.
typedef struct {
    const char *key;
    Leftover *leftovers;
} Finding;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena findings_arena;
static void *findings;

static int compare_findings(const void *a, const void *b) {
    return strcmp(((const Finding *)a)->key, ((const Finding *)b)->key);
}

static Finding *find(const char *key) {
    Finding **found = tfind(&(Finding){.key = key}, &findings, compare_findings);
    return found ? *found : NULL;
}

static Finding *add(const char *key) {
    Finding *finding = ARENA_NEW(&findings_arena, Finding);
    finding->key = arena_string(&findings_arena, text_of(key));
    Finding **added = tsearch(finding, &findings, compare_findings);
    return added ? *added : finding;
}

static void note_leftover(void *folder, const FolderItem *item) {
    Text name = text_of(item->name);
    if (name.length < STEM_LENGTH || !text_starts_with(name, TEXT(DRAFT_PREFIX)) ||
        !text_ends_with(name, TEXT(DRAFT_SUFFIX)))
        return;
    Finding *finding = add(arena_format(&findings_arena, "%s%.*s", (char *)folder, (int)STEM_LENGTH, item->name));
    Leftover *leftover = ARENA_NEW(&findings_arena, Leftover);
    *leftover = (Leftover){finding->leftovers, arena_format(&findings_arena, "%s%s", (char *)folder, item->name)};
    finding->leftovers = leftover;
}

static Leftover *take_leftovers(const PlaceKind *kind, char *folder, const char *stem, const PlaceAccess *access) {
    pthread_mutex_lock(&lock);
    if (!find(folder)) {
        // A drop folder may allow writing but not listing.
        Error ignored;
        add(folder);
        (void)kind->scan(folder, access, (FolderVisitor){note_leftover, folder, DRAFT_PREFIX}, &ignored);
    }
    Finding *finding = find(stem);
    Leftover *leftovers = finding ? finding->leftovers : NULL;
    if (finding)
        finding->leftovers = NULL;
    pthread_mutex_unlock(&lock);
    return leftovers;
}

const char *draft_begin(const PlaceKind *kind, const char *place, const PlaceAccess *access, const char *token,
                        Arena *arena) {
    char *folder = arena_string(arena, place_folder(place));
    const char *name = place + strlen(folder);
    uint64_t hash = XXH3_64bits(name, strlen(name));
    const char *stem = arena_format(arena, "%s" DRAFT_PREFIX "%016" PRIx64, folder, hash);
    Error ignored;
    for (Leftover *leftover = take_leftovers(kind, folder, stem, access); leftover; leftover = leftover->next)
        (void)kind->remove(leftover->place, access, &ignored);
    return arena_format(arena, "%s-%s" DRAFT_SUFFIX, stem, token);
}
