#include "engine/pipeline/pipeline.h"

#include "base/fault.h"

#include <math.h>

// A statement of its own costs the server about as much as this many rows.
#define STATEMENT_COST 1200.0

#define NO_RECORD SIZE_MAX

static size_t first_not_below(const Buffer *sorted, size_t record) {
    size_t low = 0, high = BUFFER_COUNT(sorted, uint32_t);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (BUFFER_ITEMS(sorted, uint32_t)[middle] < record)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// What one send is about, and what came of it.
typedef struct {
    size_t first, end; // Records.
    bool careful;
    size_t culprit;
    bool by_order; // The refusal may depend on earlier blocks that have not committed yet.
} Range;

static bool send_run(Lane *lane, size_t index, size_t first, size_t end, Range *range, Error *error) {
    const Output *output = &lane->pipeline->targets.outputs[index];
    const Parcel *parcel = &lane->parcels[index];
    if (output->when) {
        first = first_not_below(&parcel->records, first);
        end = first_not_below(&parcel->records, end);
    }
    Shipment shipment = {first, end - first, lane->first_record, range->careful, SHIPMENT_NO_CULPRIT, false};
    Db *db = output->nature.delivery == DELIVERY_TRANSACTION ? lane->sessions[output->target] : NULL;
    if (first == end || output->class->send(output->state, parcel->payload, db, &shipment, error))
        return true;
    if (shipment.culprit >= first && shipment.culprit < end)
        range->culprit = output->when ? BUFFER_ITEMS(&parcel->records, uint32_t)[shipment.culprit] : shipment.culprit;
    range->by_order = shipment.by_order;
    return false;
}

static bool send_output(Lane *lane, size_t index, Range *range, Error *error) {
    const uint32_t *refused = BUFFER_ITEMS(&lane->refused, uint32_t);
    size_t count = BUFFER_COUNT(&lane->refused, uint32_t), first = range->first;
    range->culprit = NO_RECORD;
    for (size_t i = first_not_below(&lane->refused, first); i < count && refused[i] < range->end; i++) {
        if (!send_run(lane, index, first, refused[i], range, error))
            return false;
        first = refused[i] + 1;
    }
    return send_run(lane, index, first, range->end, range, error);
}

static bool send_outputs(Lane *lane, Delivery delivery, Range *range, Error *error) {
    const Targets *targets = &lane->pipeline->targets;
    for (size_t i = 0; i < targets->output_count; i++) {
        const Output *output = &targets->outputs[i];
        if (output->nature.delivery == delivery && (delivery == DELIVERY_WHOLE || lane_feeds(lane, output->target)) &&
            !send_output(lane, i, range, error))
            return false;
    }
    return true;
}

bool ship_whole(Lane *lane, Error *error) {
    return send_outputs(lane, DELIVERY_WHOLE, &(Range){.end = lane_records(lane)}, error);
}

bool ship_at_least_once(Lane *lane, Error *error) {
    const Targets *targets = &lane->pipeline->targets;
    for (size_t i = 0; i < targets->output_count && lane_feeds(lane, 0); i++) {
        if (targets->outputs[i].nature.delivery != DELIVERY_AT_LEAST_ONCE)
            continue;
        for (Range range = {.end = lane_records(lane)}; !send_output(lane, i, &range, error);) {
            if (error->kind != ERROR_DATA || range.culprit == NO_RECORD)
                return false;
            skips_refuse(lane, (uint32_t)range.culprit, error->message);
            if (!skips_judge(lane, error))
                return false;
            range.first = range.culprit + 1;
        }
    }
    return true;
}

static void set_session(Lane *lane, size_t target, Db *db) {
    pthread_mutex_lock(&lane->session_lock);
    lane->sessions[target] = db;
    pthread_mutex_unlock(&lane->session_lock);
}

bool ship_session(Lane *lane, size_t index, Db **db, Error *error) {
    const Targets *targets = &lane->pipeline->targets;
    const Target *target = &targets->items[index];
    *db = lane->sessions[index];
    if (*db)
        return true;
    if (lane->pipeline->atomic)
        *db = target->session;
    else if (!db_acquire(target->connection, db, error))
        return false;
    set_session(lane, index, *db);
    // An abort that came before the session was set could not interrupt it.
    if (turns_aborted(&lane->pipeline->turns))
        return error_set(error, ERROR_STOPPED, "the step has failed");
    // With several targets, no crash may move the primary back behind the others.
    Transaction transaction = {.tag = target->checkpoint.tag,
                               .asynchronous = !lane->block.last && targets->count == 1,
                               .lock_timeout = lane->first ? 0 : PATIENCE,
                               .zone = targets->host.zone};
    return lane->pipeline->atomic || db_begin(*db, transaction, error);
}

void ship_release(Lane *lane, size_t target) {
    Db *db = lane->sessions[target];
    set_session(lane, target, NULL);
    if (!lane->pipeline->atomic)
        db_release(db);
}

void ship_abandon(Lane *lane) {
    for (size_t i = 0; i < lane->pipeline->targets.count; i++)
        ship_release(lane, i);
    lane->verdicts.rejects.length = lane->settled_rejects * sizeof(Reject);
    lane->refused.length = 0;
    buffer_append(&lane->refused, buffer_text(&lane->settled_refused));
    lane->sent = false;
}

static bool on_sessions(Lane *lane, bool (*action)(Db *, Error *), Error *error) {
    for (size_t i = 0; i < lane->pipeline->targets.count; i++)
        if (lane->sessions[i] && !action(lane->sessions[i], error))
            return false;
    return true;
}

static bool open_sessions(Lane *lane, Error *error) {
    Db *db;
    for (size_t i = 0; i < lane->pipeline->targets.count; i++)
        if (lane_feeds(lane, i) && !ship_session(lane, i, &db, error))
            return false;
    return true;
}

static bool refuse(Lane *lane, const Range *range, Error *error) {
    if (range->by_order && !lane->first)
        return false;
    if (!lane_feeds(lane, 0))
        return error_prefix(error, "%s: a record that one target has already taken is refused by another",
                            lane->block.file);
    skips_refuse(lane, (uint32_t)range->first, error->message);
    return skips_judge(lane, error);
}

// Sends the records in order, in pieces under savepoints. A refused piece is cut at the row that the server names, else
// in half, until one record stands alone. `failed` is a range known to hold a refusal, or is empty.
static bool send_in_pieces(Lane *lane, Range failed, Error *error) {
    size_t count = lane_records(lane), piece = lane->pipeline->piece;
    if (!piece)
        piece = (size_t)sqrt(2 * STATEMENT_COST * (double)count) + 1;
    // Where refusals come close together, a whole piece would be sent again for each of them.
    for (size_t at = 0, reach = piece, after_refusal = 0; at < count;) {
        Range range = {.first = at, .end = LESSER(at + reach, count), .careful = true};
        if (at < failed.end && failed.culprit != NO_RECORD && at <= failed.culprit)
            range.end = GREATER(failed.culprit, at + 1);
        else if (at < failed.end)
            range.end = at + LESSER((failed.end - at + 1) / 2, piece);
        if (!on_sessions(lane, db_savepoint, error))
            return false;
        if (send_outputs(lane, DELIVERY_TRANSACTION, &range, error)) {
            at = range.end;
            reach = LESSER(2 * reach, piece);
            continue;
        }
        Error refusal = *error;
        if (error->kind != ERROR_DATA || !on_sessions(lane, db_rollback_to_savepoint, error))
            return false;
        *error = refusal;
        lane->rollbacks++;
        failed = range;
        if (range.end - at > 1)
            continue;
        if (!refuse(lane, &range, error))
            return false;
        if (after_refusal)
            reach = LESSER(2 * (at - after_refusal) + 1, piece);
        after_refusal = ++at;
    }
    return true;
}

// Undoes a refused attempt at the whole block.
static bool start_over(Lane *lane, Error *error) {
    lane->rollbacks++;
    if (lane->pipeline->guarded)
        return on_sessions(lane, db_rollback_to_savepoint, error);
    ship_abandon(lane);
    return open_sessions(lane, error);
}

bool ship_transactions(Lane *lane, bool careful, Error *error) {
    const Pipeline *pipeline = lane->pipeline;
    Range whole = {.end = lane_records(lane)};
    if (!pipeline->targets.deliveries[DELIVERY_TRANSACTION] || !whole.end)
        return lane->sent = true;
    if (!open_sessions(lane, error))
        return false;
    if (careful || pipeline->piece)
        lane->sent = send_in_pieces(lane, (Range){0}, error);
    else if (pipeline->guarded && !on_sessions(lane, db_savepoint, error))
        return false;
    else
        lane->sent = send_outputs(lane, DELIVERY_TRANSACTION, &whole, error) ||
                     (error->kind == ERROR_DATA && start_over(lane, error) && send_in_pieces(lane, whole, error));
    fault_point("block.sent");
    return lane->sent;
}

// A refusal wastes half a piece, and each piece costs a statement; the sum is least at the square root below.
void ship_learn(const Lane *lane) {
    Pipeline *pipeline = lane->pipeline;
    double records = (double)lane_records(lane);
    size_t refusals = (lane->refused.length - lane->settled_refused.length) / sizeof(uint32_t);
    pipeline->recent_records = 0.75 * pipeline->recent_records + records;
    pipeline->recent_refusals = 0.75 * pipeline->recent_refusals + (double)refusals;
    double spacing = pipeline->recent_records / GREATER(pipeline->recent_refusals, 1e-9);
    pipeline->piece = spacing < 5 * records ? (size_t)sqrt(2 * STATEMENT_COST * spacing) + 1 : 0;
}
