// Reading ahead on a thread, so that decompression and decryption overlap the caller's work.
#include "base/log.h"
#include "base/memory.h"
#include "io/stream.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define PIECE_SIZE (256 * KIB)

enum {
    PIECE_COUNT = 8
};

typedef struct {
    Input input;
    Input *below;
    LogContext context;
    pthread_t thread;
    int abandon;
    char *memory;
    size_t lengths[PIECE_COUNT];
    size_t offset; // Within the piece that the caller is at.

    pthread_mutex_t lock; // Guards the rest.
    pthread_cond_t changed;
    size_t filled, emptied; // Counts of pieces.
    bool ended, closing;
    Error error;
} Ahead;

static _Thread_local int abandon_descriptor = -1;

int input_abandon_descriptor(void) {
    return abandon_descriptor;
}

static char *piece_at(const Ahead *ahead, size_t number) {
    return ahead->memory + number % PIECE_COUNT * PIECE_SIZE;
}

static void *fill_pieces(void *argument) {
    Ahead *ahead = argument;
    abandon_descriptor = ahead->abandon;
    log_enter(ahead->context);
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->ended && !ahead->closing) {
        size_t number = ahead->filled, length;
        if (number - ahead->emptied == PIECE_COUNT) {
            pthread_cond_wait(&ahead->changed, &ahead->lock);
            continue;
        }
        pthread_mutex_unlock(&ahead->lock);
        Error error;
        bool ok = input_read(ahead->below, piece_at(ahead, number), PIECE_SIZE, &length, &error);
        pthread_mutex_lock(&ahead->lock);
        if (!ok)
            ahead->error = error;
        ahead->lengths[number % PIECE_COUNT] = length;
        ahead->ended = !ok || !length;
        ahead->filled += !ahead->ended;
        pthread_cond_signal(&ahead->changed);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

// A stop request ends this wait by failing the thread's own.
static bool ahead_read(Input *input, char *bytes, size_t capacity, size_t *length, Error *error) {
    Ahead *ahead = (Ahead *)input;
    pthread_mutex_lock(&ahead->lock);
    while (ahead->filled == ahead->emptied && !ahead->ended)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    bool drained = ahead->filled == ahead->emptied;
    pthread_mutex_unlock(&ahead->lock);
    if (drained) {
        if (ahead->error.kind != ERROR_NONE)
            *error = ahead->error;
        return ahead->error.kind == ERROR_NONE;
    }
    size_t left = ahead->lengths[ahead->emptied % PIECE_COUNT] - ahead->offset;
    *length = LESSER(capacity, left);
    memcpy(bytes, piece_at(ahead, ahead->emptied) + ahead->offset, *length);
    ahead->offset += *length;
    if (*length == left) {
        ahead->offset = 0;
        pthread_mutex_lock(&ahead->lock);
        ahead->emptied++;
        pthread_cond_signal(&ahead->changed);
        pthread_mutex_unlock(&ahead->lock);
    }
    return true;
}

static void release(Ahead *ahead) {
    if (ahead->abandon >= 0)
        close(ahead->abandon);
    free(ahead->memory);
    free(ahead);
}

static void ahead_close(Input *input) {
    Ahead *ahead = (Ahead *)input;
    pthread_mutex_lock(&ahead->lock);
    ahead->closing = true;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    eventfd_write(ahead->abandon, 1);
    pthread_join(ahead->thread, NULL);
    ahead->below->close(ahead->below);
    release(ahead);
}

Input *input_ahead(Input *below) {
    Ahead *ahead = memory_allocate(sizeof *ahead);
    *ahead = (Ahead){.input = {.read = ahead_read, .close = ahead_close},
                     .below = below,
                     .context = log_context(),
                     .abandon = eventfd(0, EFD_CLOEXEC),
                     .memory = memory_resize(NULL, PIECE_COUNT * PIECE_SIZE),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
    if (ahead->abandon >= 0 && pthread_create(&ahead->thread, NULL, fill_pieces, ahead) == 0)
        return &ahead->input;
    // Without a thread the result is the same, only later.
    release(ahead);
    return below;
}
