// Work that a job's leading launch offers to others: one offer for a step, and a claim for each partition or chunk.
//
// Claims only share the work out. That each part takes effect once rests on its checkpoint in the target.
#pragma once

#include "base/random.h"
#include "commit/counts.h"
#include "store/store.h"

typedef struct {
    Token id; // The same for every execution of one visit to a step.
    int64_t instance_id;
    int64_t execution_id;
    const char *step;
    int64_t visit;
    Token plan;         // A digest of the job as the leader read it.
    const char *values; // The job's, without secrets; see scope_save.
    bool open;
    int64_t skips;    // Of the whole step, as last seen by the leader.
    Counts collected; // Of the chunks whose claims are gone.
} Offer;

typedef struct {
    Offer *items;
    size_t count;
} Offers;

typedef enum {
    CLAIM_WAITING,
    CLAIM_HELD,
    CLAIM_ENDED,
} ClaimState;

typedef struct {
    int64_t part;
    ClaimState state;
    Token ticket; // Of its latest taking.
    const char *host;
    int64_t process;
    int64_t started;
    Counts counts; // Over the whole instance.
    Text spec;     // What to read. Only claim_take and offer_sample fill it.

    // Of one that has ended.
    ErrorKind failure;
    const char *message;
    const char *receipt;
    const char *values;
} Claim;

typedef struct {
    Claim *items;
    size_t count;
} Claims;

// The leader's side. What is queued is fenced by its lease.

// The offers of an instance, open or not.
MUST_CHECK bool offers_of_instance(Store *store, int64_t instance_id, Arena *arena, Offers *offers, Error *error);

// Queues the offer in place of any with its id.
void offer_save(Store *store, const Offer *offer);

// Queues `open`, `skips` and `collected`.
void offer_update(Store *store, const Offer *offer);

// Queues waiting claims. Only `part` and `spec` are read.
void offer_add(Store *store, const Offer *offer, Claims claims);

// Adds one in the open transaction of another session on the repository.
MUST_CHECK bool offer_add_in(const Store *store, Db *db, const Offer *offer, int64_t part, Text spec, Error *error);

// Queues the removal of every claim that nobody holds.
void offer_drop_unheld(Store *store, const Offer *offer);

// Queues that the claims which failed wait again.
void offer_renew_failed(Store *store, const Offer *offer);

// Queues the removal of one that has ended.
void offer_drop(Store *store, const Offer *offer, int64_t part);

// The claims in this state or a later one.
MUST_CHECK bool offer_claims(Store *store, const Offer *offer, ClaimState from, Arena *arena, Claims *claims,
                             Error *error);

// Lets the claims that have lapsed wait again, and ends their holders' transactions in this database.
MUST_CHECK bool offer_free_lapsed(Store *store, const Offer *offer, Error *error);

// Any launch's side. Each call is one statement that commits at once, so a frozen holder keeps no lock.

// Any one claim of the offer, without taking it. `*found` is false if it has none.
MUST_CHECK bool offer_sample(Store *store, const Offer *offer, Arena *arena, Claim *claim, bool *found, Error *error);

// Takes the first waiting claim of an open offer, and sets `*skips` from the offer.
MUST_CHECK bool claim_take(Store *store, const Offer *offer, Arena *arena, Claim *claim, int64_t *skips, bool *found,
                           Error *error);

// Stores the claim's state, counts and end, and renews it, provided that it has not passed to another. A holder does
// so every lease_beat.
MUST_CHECK bool claim_save(Store *store, const Offer *offer, const Claim *claim, Error *error);

// Whether a launch holds the lease on a job, or on one of its instances.
MUST_CHECK bool offers_have_leader(Store *store, const char *job, Token work_key, bool *alive, Error *error);
