#include "engine/pipeline/turns.h"

#include "base/clock.h"
#include "base/log.h"

#include <inttypes.h>
#include <sched.h>

// The window grows by one after this many calm turns, twice as many for each yield so far.
#define CALM_TURNS UINT64_C(16)

void turns_start(Turns *turns, uint64_t window) {
    *turns = (Turns){.window = window, .widest = window, .stride = window, .turn_began = clock_steady()};
    pthread_mutex_init(&turns->lock, NULL);
    pthread_cond_init(&turns->changed, NULL);
}

void turns_end(Turns *turns) {
    pthread_cond_destroy(&turns->changed);
    pthread_mutex_destroy(&turns->lock);
}

static TurnState leave(Turns *turns, bool first) {
    TurnState state = turns->aborted ? TURN_ABORTED : first ? TURN_FIRST : TURN_AHEAD;
    pthread_mutex_unlock(&turns->lock);
    return state;
}

static void announce(Turns *turns) {
    pthread_mutex_unlock(&turns->lock);
    pthread_cond_broadcast(&turns->changed);
}

TurnState turns_await(Turns *turns, uint64_t ticket, bool ahead, uint64_t *yields) {
    pthread_mutex_lock(&turns->lock);
    while (!turns->aborted && ticket >= turns->turn + (ahead ? LESSER(turns->window, turns->stride) : 1))
        pthread_cond_wait(&turns->changed, &turns->lock);
    *yields = turns->yields;
    return leave(turns, ticket == turns->turn);
}

void turns_watch(const Turns *turns, uint64_t ticket, int64_t duration) {
    for (int64_t deadline = clock_steady() + duration; turns->turn + 1 == ticket && clock_steady() < deadline;)
        sched_yield();
}

static void yield(Turns *turns) {
    turns->yields++;
    turns->calm = 0;
    turns->window = GREATER(turns->window / 2, 1);
    log_debug("blocks stood in each other's way; sending %" PRIu64 " at a time", turns->window);
    pthread_cond_broadcast(&turns->changed);
}

TurnState turns_await_holding(Turns *turns, uint64_t ticket, uint64_t yields, int64_t patience) {
    int64_t began = clock_steady();
    pthread_mutex_lock(&turns->lock);
    while (!turns->aborted && ticket != turns->turn && yields == turns->yields) {
        int64_t deadline = GREATER(began, turns->turn_began) + patience;
        struct timespec until = clock_timespec(deadline);
        if (clock_steady() >= deadline)
            yield(turns);
        else
            pthread_cond_clockwait(&turns->changed, &turns->lock, CLOCK_MONOTONIC, &until);
    }
    return leave(turns, ticket == turns->turn);
}

void turns_yield(Turns *turns) {
    pthread_mutex_lock(&turns->lock);
    yield(turns);
    pthread_mutex_unlock(&turns->lock);
}

void turns_narrow(Turns *turns) {
    pthread_mutex_lock(&turns->lock);
    turns->widest = turns->window = GREATER(turns->window - 1, 1);
    pthread_mutex_unlock(&turns->lock);
}

void turns_set_stride(Turns *turns, uint64_t stride) {
    pthread_mutex_lock(&turns->lock);
    turns->stride = stride;
    pthread_mutex_unlock(&turns->lock);
}

void turns_pass(Turns *turns) {
    pthread_mutex_lock(&turns->lock);
    turns->turn++;
    turns->turn_began = clock_steady();
    if (turns->window < turns->widest && ++turns->calm >= CALM_TURNS << LESSER(turns->yields, 32)) {
        turns->window++;
        turns->calm = 0;
    }
    announce(turns);
}

void turns_abort(Turns *turns, const Error *error) {
    pthread_mutex_lock(&turns->lock);
    if (!turns->aborted)
        turns->error = *error;
    turns->aborted = true;
    announce(turns);
}

bool turns_aborted(Turns *turns) {
    pthread_mutex_lock(&turns->lock);
    return leave(turns, false) == TURN_ABORTED;
}
