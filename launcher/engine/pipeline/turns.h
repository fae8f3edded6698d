// The order of commits. Each block has a ticket; it may send ahead of its turn, and commits only at its turn.
#pragma once

#include "base/error.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic uint64_t turn;
    int64_t turn_began;
    uint64_t window; // How many blocks, the first included, may have a transaction open.
    uint64_t widest;
    uint64_t stride; // How many of those are wanted.
    uint64_t yields; // How often the blocks that were waiting have had to roll back.
    uint64_t calm;   // Turns since then, or since the window last grew.
    bool aborted;
    Error error; // Why.
} Turns;

typedef enum {
    TURN_FIRST, // Every earlier block has committed.
    TURN_AHEAD, // The block may send; from turns_await_holding, it must roll back instead.
    TURN_ABORTED,
} TurnState;

void turns_start(Turns *turns, uint64_t window);
void turns_end(Turns *turns);

// Waits until the block is first or, if `ahead` is set, within the window. `*yields` is for turns_await_holding.
TurnState turns_await(Turns *turns, uint64_t ticket, bool ahead, uint64_t *yields);

// If the block is next, stays awake for its turn, for at most this long. Waking a thread can take longer than the wait.
void turns_watch(const Turns *turns, uint64_t ticket, int64_t duration);

// Waits with a transaction open. The first block may need one of its locks or its session, which no server can see, so
// once a turn has lasted for `patience` every such block is told to roll back, and the window halves.
TurnState turns_await_holding(Turns *turns, uint64_t ticket, uint64_t yields, int64_t patience);

// Tells the blocks that are ahead to roll back now, and halves the window.
void turns_yield(Turns *turns);

// The server has no more sessions to give: narrows the window for good.
void turns_narrow(Turns *turns);

// Uses no more of the window than this, from the next turn on.
void turns_set_stride(Turns *turns, uint64_t stride);

// The first block is committed.
void turns_pass(Turns *turns);

// Ends every wait. The first error stands.
void turns_abort(Turns *turns, const Error *error);
bool turns_aborted(Turns *turns);
