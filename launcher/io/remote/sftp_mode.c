// The mode of a file on an SFTP server, which libcurl tells only in the listing of its folder.
#include "io/remote/sftp.h"

#include "base/clock.h"
#include "io/url.h"

#include <pthread.h>

enum {
    // A step uses a listing for this many times as long as it took, so that a folder is not listed for each file.
    LISTING_LIFE = 20,
    WORDS_BEFORE_NAME = 8,
};

static struct {
    pthread_mutex_t lock;
    Buffer key, lines;
    int64_t until;
} last = {.lock = PTHREAD_MUTEX_INITIALIZER};

// From a line such as `-rw-r----- 1 bank bank 512 Mar  1 10:15 name`. The owner keeps what an upload needs.
static long mode_in(Text line) {
    long mode = 0600;
    for (size_t bit = 0; bit < 9; bit++)
        mode |= (long)(line.bytes[9 - bit] == "xwr"[bit % 3]) << bit;
    return mode;
}

static size_t count_words(Text text) {
    size_t count = 0;
    for (Text word; text_split(&text, ' ', &word);)
        count += word.length > 0;
    return count;
}

// The layout is the server's own and a name may end in another, so the strictest of the lines that fit counts.
// `*certain` says that one of them has the layout of `ls -l` and just this name.
static long find_mode(Text lines, Text ending, bool *certain) {
    long mode = -1;
    for (const char *at; lines.length && (at = memmem(lines.bytes, lines.length, ending.bytes, ending.length));) {
        const char *before = memrchr(lines.bytes, '\n', (size_t)(at - lines.bytes)), *end = at + ending.length;
        const char *start = before ? before + 1 : lines.bytes;
        Text head = {start, (size_t)(at - start)};
        if (head.length >= 10 && *start == '-') {
            mode &= mode_in(head);
            *certain = *certain || count_words(head) == WORDS_BEFORE_NAME;
        }
        lines = (Text){end, lines.length - (size_t)(end - lines.bytes)};
    }
    return mode;
}

static bool recall(Text key, Text ending, long *mode) {
    bool certain = false;
    pthread_mutex_lock(&last.lock);
    if (clock_steady() < last.until && text_equal(buffer_text(&last.key), key))
        *mode = find_mode(buffer_text(&last.lines), ending, &certain);
    pthread_mutex_unlock(&last.lock);
    return certain;
}

static void remember(Text key, Text lines, int64_t began) {
    pthread_mutex_lock(&last.lock);
    last.key.length = last.lines.length = 0;
    buffer_append(&last.key, key);
    buffer_append(&last.lines, lines);
    last.until = began + LISTING_LIFE * (clock_steady() - began);
    pthread_mutex_unlock(&last.lock);
}

long sftp_mode(const char *place, const PlaceAccess *access) {
    Arena arena = {0};
    const char *name = strrchr(place, '/') + 1, *folder = arena_string(&arena, (Text){place, (size_t)(name - place)});
    Text key = text_of(arena_format(&arena, "%.*s %s", TEXT_ARGUMENTS(text_of(access->attempt)), folder));
    Text ending = text_of(arena_format(&arena, " %s\n", url_decode(text_of(name), &arena)));
    int64_t began = clock_steady();
    Transfer *listing = NULL;
    Error ignored;
    long mode = -1;
    if (!access->attempt || !recall(key, ending, &mode)) {
        bool listed = sftp_run((SftpTask){folder, access, .limit = SFTP_LISTING_LIMIT}, &listing, &ignored);
        Text lines = listed ? buffer_text(&listing->received) : TEXT("");
        mode = find_mode(lines, ending, &(bool){false});
        remember(key, lines, began);
    }
    transfer_release(listing);
    arena_free(&arena);
    return mode;
}
