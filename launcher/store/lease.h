// One launch at a time: a lease on a name, timed by the database's clock.
//
// The first lease that a store takes fences its writes, and each store_flush renews it. Those taken while it is held,
// as for a job within a job, are renewed by lease_renew.
#pragma once

#include "store/process.h"
#include "store/store.h"

typedef struct {
    const char *name;
    bool outermost;
    int side_file; // On SQLite, the descriptor whose lock shows that the holder lives; else -1.
} Lease;

// How often a holder must renew.
int64_t lease_beat(void);

// Takes a free lease, or one whose holder is gone or has let it lapse, and ends that holder's transactions. Waits
// while that is uncertain. ERROR_BUSY, naming the holder, if it lives. `name` must outlive the lease.
MUST_CHECK bool lease_acquire(Store *store, const char *name, Lease *lease, Error *error);

// Queues a renewal.
void lease_renew(Store *store, const Lease *lease);

// Commits what is queued together with the release.
MUST_CHECK bool lease_release(Store *store, Lease *lease, FlushMode mode, Error *error);

typedef struct {
    bool exists; // The lease has been taken at some time.
    bool alive;
    const char *host;
    Process process;
} LeaseHolder;

// Who holds a lease, judged at a glance and without any change.
MUST_CHECK bool lease_observe(Store *store, const char *name, Arena *arena, LeaseHolder *holder, Error *error);
