#include "store/offers.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/lease.h"
#include "store/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// A claim lapses after this many missed beats.
#define CLAIM_BEATS 10

#define CLAIM_COLUMNS "part, state, ticket, host, process_id, started, counts, failure, message, receipt, step_values"
#define INSERT_CLAIM "insert into {stint}claim (offer_id, part, spec)"

typedef struct {
    char text[8 * 21];
} CountsText;

static CountsText counts_print(const Counts *c) {
    CountsText printed;
    snprintf(printed.text, sizeof printed.text,
             "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, c->read,
             c->written, c->filtered, c->read_skips, c->process_skips, c->write_skips, c->commits, c->rollbacks);
    return printed;
}

static Counts counts_parse(const Value *value) {
    int64_t numbers[8] = {0};
    char *rest = (char *)store_string(value);
    for (size_t i = 0; rest && i < COUNT_OF(numbers); i++)
        numbers[i] = strtoll(rest, &rest, 10);
    return (Counts){numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5], numbers[6], numbers[7]};
}

static Token token_in(const Value *value) {
    Token token;
    snprintf(token.text, sizeof token.text, "%s", value->null ? "" : value->text.bytes);
    return token;
}

static Datum id_of(const Offer *offer) {
    return datum_string(offer->id.text);
}

bool offers_of_instance(Store *store, int64_t instance_id, Arena *arena, Offers *offers, Error *error) {
    Rows rows;
    if (!store_query(store,
                     STATEMENT("select offer_id, job_execution_id, step_name, visit, plan_digest, run_values, is_open, "
                               "skips, collected from {stint}offer where job_instance_id = $1",
                               datum_integer(instance_id)),
                     arena, &rows, error))
        return false;
    *offers = (Offers){ARENA_ARRAY(arena, Offer, rows.count), rows.count};
    for (size_t i = 0; i < rows.count; i++) {
        const Value *row = rows_at(&rows, i);
        offers->items[i] = (Offer){token_in(&row[0]), instance_id,          row[1].integer,    row[2].text.bytes,
                                   row[3].integer,    token_in(&row[4]),    row[5].text.bytes, row[6].integer != 0,
                                   row[7].integer,    counts_parse(&row[8])};
    }
    return true;
}

void offer_save(Store *store, const Offer *offer) {
    CountsText collected = counts_print(&offer->collected);
    store_group_begin(store);
    store_queue(store, STATEMENT("delete from {stint}offer where offer_id = $1", id_of(offer)));
    store_queue(store,
                STATEMENT("insert into {stint}offer (offer_id, job_instance_id, job_execution_id, step_name, visit, "
                          "plan_digest, run_values, is_open, skips, collected) "
                          "values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
                          id_of(offer), datum_integer(offer->instance_id), datum_integer(offer->execution_id),
                          datum_string(offer->step), datum_integer(offer->visit), datum_string(offer->plan.text),
                          datum_string(offer->values), datum_integer(offer->open), datum_integer(offer->skips),
                          datum_string(collected.text)));
    store_group_end(store);
}

void offer_update(Store *store, const Offer *offer) {
    CountsText collected = counts_print(&offer->collected);
    store_queue(store, STATEMENT("update {stint}offer set is_open = $2, skips = $3, collected = $4 where offer_id = $1",
                                 id_of(offer), datum_integer(offer->open), datum_integer(offer->skips),
                                 datum_string(collected.text)));
}

void offer_add(Store *store, const Offer *offer, Claims claims) {
    Buffer cells = {0};
    for (size_t i = 0; i < claims.count; i++) {
        Datum row[] = {id_of(offer), datum_integer(claims.items[i].part), datum_text(claims.items[i].spec)};
        BUFFER_PUSH(&cells, row);
    }
    store_queue_rows(store, INSERT_CLAIM, BUFFER_ITEMS(&cells, Datum), 3, claims.count);
    buffer_free(&cells);
}

bool offer_add_in(const Store *store, Db *db, const Offer *offer, int64_t part, Text spec, Error *error) {
    Arena arena = {0};
    const char *sql = layout_expand(&store->layout, INSERT_CLAIM " values ($1, $2, $3)", &arena);
    bool added = db_run(db, STATEMENT(sql, id_of(offer), datum_integer(part), datum_text(spec)), NULL, NULL, error);
    arena_free(&arena);
    return added;
}

void offer_drop_unheld(Store *store, const Offer *offer) {
    store_queue(store, STATEMENT("delete from {stint}claim where offer_id = $1 and state <> 1", id_of(offer)));
}

void offer_renew_failed(Store *store, const Offer *offer) {
    store_queue(store, STATEMENT("update {stint}claim set state = 0, failure = 0 where offer_id = $1 and state = 2 and "
                                 "failure <> 0",
                                 id_of(offer)));
}

void offer_drop(Store *store, const Offer *offer, int64_t part) {
    store_queue(store, STATEMENT("delete from {stint}claim where offer_id = $1 and part = $2", id_of(offer),
                                 datum_integer(part)));
}

// A row of CLAIM_COLUMNS and, if it has one more, the spec.
static Claim claim_in(const Rows *rows, size_t index) {
    const Value *row = rows_at(rows, index);
    return (Claim){.part = row[0].integer,
                   .state = (ClaimState)row[1].integer,
                   .ticket = token_in(&row[2]),
                   .host = store_string(&row[3]),
                   .process = row[4].integer,
                   .started = row[5].integer,
                   .counts = counts_parse(&row[6]),
                   .failure = (ErrorKind)row[7].integer,
                   .message = store_string(&row[8]),
                   .receipt = store_string(&row[9]),
                   .values = store_string(&row[10]),
                   .spec = rows->schema.count > 11 ? row[11].text : TEXT("")};
}

bool offer_claims(Store *store, const Offer *offer, ClaimState from, Arena *arena, Claims *claims, Error *error) {
    Rows rows;
    if (!store_query(store,
                     STATEMENT("select " CLAIM_COLUMNS " from {stint}claim where offer_id = $1 and state >= $2 "
                               "order by state, part",
                               id_of(offer), datum_integer(from)),
                     arena, &rows, error))
        return false;
    *claims = (Claims){ARENA_ARRAY(arena, Claim, rows.count), rows.count};
    for (size_t i = 0; i < rows.count; i++)
        claims->items[i] = claim_in(&rows, i);
    return true;
}

static bool free_lapsed(Store *store, void *offer, Error *error) {
    Arena arena = {0};
    Rows rows;
    bool fine = session_run(store,
                            STATEMENT("select part, ticket, holder, host, process_id from {stint}claim "
                                      "where offer_id = $1 and state = 1 and expires < {now}",
                                      id_of(offer)),
                            &arena, &rows, error);
    for (size_t i = 0; fine && i < rows.count; i++) {
        const Value *row = rows_at(&rows, i);
        log_warn("process %" PRId64 " on %s gives no sign of life; its part %" PRId64 " is offered again",
                 row[4].integer, row[3].text.bytes, row[0].integer);
        bool ours = strcmp(row[2].text.bytes, store->holder.text) == 0;
        fine =
            (ours || session_end_holder(store, row[2].text.bytes, error)) &&
            session_run(store,
                        STATEMENT("update {stint}claim set state = 0 where offer_id = $1 and part = $2 and state = 1 "
                                  "and ticket = $3",
                                  id_of(offer), datum_integer(row[0].integer), datum_text(row[1].text)),
                        NULL, NULL, error);
    }
    arena_free(&arena);
    return fine;
}

bool offer_free_lapsed(Store *store, const Offer *offer, Error *error) {
    return session_use(store, true, free_lapsed, (void *)offer, error);
}

bool offer_sample(Store *store, const Offer *offer, Arena *arena, Claim *claim, bool *found, Error *error) {
    Rows rows;
    if (!store_query(store,
                     STATEMENT("select " CLAIM_COLUMNS ", spec from {stint}claim where offer_id = $1 "
                               "order by state, part limit 1",
                               id_of(offer)),
                     arena, &rows, error))
        return false;
    *found = rows.count;
    if (*found)
        *claim = claim_in(&rows, 0);
    return true;
}

static Datum claim_term(void) {
    return datum_integer(CLAIM_BEATS * lease_beat() / MILLISECOND);
}

#define TAKE                                                                                                           \
    "update {stint}claim set state = 1, ticket = $2, holder = $3, host = $4, process_id = $5, started = $6, "          \
    "expires = {now} + $7 where offer_id = $1 and "
#define IS_WAITING                                                                                                     \
    "state = 0 and exists (select 1 from {stint}offer where offer_id = $1 and is_open = 1) order by part limit 1"

// A taking whose answer is lost is never renewed, and lapses.
bool claim_take(Store *store, const Offer *offer, Arena *arena, Claim *claim, int64_t *skips, bool *found,
                Error *error) {
    Token ticket = random_token();
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    // MySQL cannot select from the table that it updates, so there takers queue for the length of this statement.
    const char *take = store->layout.dialect == DIALECT_MYSQL ? TAKE IS_WAITING
                                                              : TAKE
                           "part = (select part from {stint}claim where offer_id = $1 and " IS_WAITING
                           " for update skip locked)";
    Rows rows;
    if (!store_query(store,
                     STATEMENT(take, id_of(offer), datum_string(ticket.text), datum_string(store->holder.text),
                               store_text(host, 255, arena), datum_integer(getpid()), datum_integer(clock_now()),
                               claim_term()),
                     arena, &rows, error))
        return false;
    *found = rows.changed;
    if (*found &&
        !store_query(store,
                     STATEMENT("select " CLAIM_COLUMNS ", spec, (select skips from {stint}offer where offer_id = $1) "
                               "from {stint}claim where offer_id = $1 and state = 1 and ticket = $2 limit 1",
                               id_of(offer), datum_string(ticket.text)),
                     arena, &rows, error))
        return false;
    *found = *found && rows.count;
    if (*found) {
        *claim = claim_in(&rows, 0);
        *skips = rows.values[12].null ? 0 : rows.values[12].integer;
    }
    return true;
}

#define SAVE_AS(state)                                                                                                 \
    "update {stint}claim set state = " state ", expires = {now} + $5, counts = $6, failure = $7, message = $8, "       \
    "receipt = $9, step_values = $10 where offer_id = $1 and part = $2 and ticket = $3 and state = 1"

// A failure counts only in the execution that the part was taken for: the job file or the input may be mended since.
bool claim_save(Store *store, const Offer *offer, const Claim *claim, Error *error) {
    Arena arena = {0};
    Rows rows;
    CountsText counts = counts_print(&claim->counts);
    const char *sql = claim->failure ? SAVE_AS("case when exists (select 1 from {stint}offer where offer_id = $1 and "
                                               "job_execution_id = $4) then 2 else 0 end")
                                     : SAVE_AS("$4");
    bool saved =
        store_query(store,
                    STATEMENT(sql, id_of(offer), datum_integer(claim->part), datum_string(claim->ticket.text),
                              datum_integer(claim->failure ? offer->execution_id : claim->state), claim_term(),
                              datum_string(counts.text), datum_integer(claim->failure), datum_string(claim->message),
                              datum_string(claim->receipt), datum_string(claim->values)),
                    &arena, &rows, error);
    arena_free(&arena);
    return saved;
}

bool offers_have_leader(Store *store, const char *job, Token work_key, bool *alive, Error *error) {
    Arena arena = {0};
    Rows rows;
    bool asked =
        store_query(store,
                    STATEMENT("select 1 from {stint}lease where name in ($1, $2) and expires > {now}",
                              datum_string(job), datum_string(arena_format(&arena, "%s/%s", job, work_key.text))),
                    &arena, &rows, error);
    *alive = asked && rows.count;
    arena_free(&arena);
    return asked;
}
