// The leading launch's side of a remote step: it offers the work, takes part in it, and alone writes the step's rows.
#pragma once

#include "engine/attempt.h"
#include "engine/remote/crew.h"
#include "engine/remote/fleet.h"

typedef struct {
    Attempt *whole;
    Store *store;
    Offer offer;
    Crew *crew;
    Fleet *fleet;
    int64_t began, last_sweep;
} Lead;

// The same on every machine for the same job, whatever its layout and comments.
Token lead_plan_digest(const JobPlan *job, const StepPlan *step);

// Takes over the offer of an earlier execution, or makes one. It is closed until lead_start.
MUST_CHECK bool lead_open(Lead *lead, Attempt *whole, Error *error);

// Offers the pending partitions, apart from those that workers of an earlier execution still hold.
MUST_CHECK bool lead_offer_parts(Lead *lead, const Parts *parts, StepRecords pending, Error *error);

// Opens the offer, and starts this launch's crew and the platform's workers.
MUST_CHECK bool lead_start(Lead *lead, Error *error);

// Commits what is queued, pauses briefly, and gives the claims in state `from` or a later one.
MUST_CHECK bool lead_poll(Lead *lead, ClaimState from, Arena *arena, Claims *claims, Error *error);

// Closes the offer, waits for this launch's crew and removes the platform's workers.
void lead_close(Lead *lead);

// Workers count skips apart, so together they can pass the limit: ERROR_DATA if they have.
MUST_CHECK bool lead_judge_skips(const Lead *lead, Error *error);

// The step of `partition: {by: chunk}`.
MUST_CHECK bool lead_chunks(Attempt *whole, Error *error);
