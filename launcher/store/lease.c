#include "store/lease.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/stop.h"
#include "store/process.h"
#include "store/session.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LOOK_AGAIN (50 * MILLISECOND)

// The holder's session, given the id that the client knows as $1. Behind a pooler the id that the client was
// told is not the server's, and the session says nothing about the holder.
#define SESSION_ON_POSTGRES "case when cast(pg_backend_pid() as bigint) = $1 then $1 else cast('0' as bigint) end"

static int64_t lease_term(void) {
#ifdef STINT_TESTING
    const char *milliseconds = getenv("STINT_TEST_LEASE");
    if (milliseconds)
        return strtoll(milliseconds, NULL, 10) * MILLISECOND;
#endif
    return 20 * SECOND;
}

int64_t lease_beat(void) {
    return lease_term() / 20;
}

static Datum term_argument(void) {
    return datum_integer(lease_term() / MILLISECOND);
}

static const char *session_expression(const Store *store) {
    return store->layout.dialect == DIALECT_POSTGRES ? SESSION_ON_POSTGRES : "$1";
}

// A lease's row as a rival sees it.
typedef struct {
    bool exists;
    const char *holder, *host;
    int64_t expires, last_write, session;
    bool lapsed;
    Process process;
} Holding;

typedef struct {
    Lease *lease;
    Arena arena;
    Holding seen; // The holder to take it from, if any.
    bool acquired;
} Bid;

static bool read_holding(Store *store, const char *name, Arena *arena, Holding *holding, Error *error) {
    Rows rows;
    Statement query = STATEMENT("select holder, host, expires, last_write, session_id, {now}, process_space, "
                                "process_id, process_start from {stint}lease where name = $1",
                                datum_string(name));
    *holding = (Holding){0};
    if (!session_run(store, query, arena, &rows, error))
        return false;
    if (rows.count == 0)
        return true;
    const Value *row = rows.values;
    *holding = (Holding){true,
                         row[0].text.bytes,
                         row[1].text.bytes,
                         row[2].integer,
                         row[3].integer,
                         row[4].integer,
                         row[2].integer < row[5].integer,
                         {.id = row[7].integer, .start = row[8].integer}};
    snprintf(holding->process.space, sizeof holding->process.space, "%s", row[6].text.bytes);
    return true;
}

static bool add_free_row(Store *store, const char *name, Error *error) {
    Statement insert = STATEMENT("insert into {stint}lease (name, holder, expires, last_write, host, process_space, "
                                 "process_id, process_start, session_id) values ($1, '', 0, 0, '', '', 0, 0, 0)",
                                 datum_string(name));
    return session_run(store, insert, NULL, NULL, error) || db_error_is(error, DB_CODE_DUPLICATE_KEY);
}

// Takes the lease if it is free or just as it was seen, and otherwise looks at it anew.
static bool place_bid(Store *store, void *context, Error *error) {
    Bid *bid = context;
    Process self = process_self();
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *sql = arena_format(
        &bid->arena,
        "update {stint}lease set session_id = %s, holder = $2, expires = {now} + $3, last_write = $4, host = $5, "
        "process_space = $6, process_id = $7, process_start = $8 where name = $9 and expires = $10",
        session_expression(store));
    Statement update = STATEMENT(sql, datum_integer(db_session_id(store->db)), datum_string(store->holder.text),
                                 term_argument(), datum_integer(store->last_write), store_text(host, 255, &bid->arena),
                                 datum_string(self.space), datum_integer(self.id), datum_integer(self.start),
                                 datum_string(bid->lease->name), datum_integer(bid->seen.expires));
    if (bid->seen.expires && !session_end_holder(store, bid->seen.holder, error))
        return false;
    bid->acquired = session_begin(store, false, error) && session_commit_if(store, update, error);
    if (!bid->acquired && !db_error_is(error, DB_CODE_FENCED))
        return false;
    if (bid->acquired && !store->fence) {
        size_t size = strlen(bid->lease->name) + 1;
        store->fence = memcpy(memory_allocate(size), bid->lease->name, size);
        bid->lease->outermost = true;
    }
    return true;
}

static bool look(Store *store, void *context, Error *error) {
    Bid *bid = context;
    return read_holding(store, bid->lease->name, &bid->arena, &bid->seen, error) &&
           (bid->seen.exists || add_free_row(store, bid->lease->name, error));
}

static bool refuse(const Holding *holding, Error *error) {
    if (!holding->expires)
        return error_set(error, ERROR_BUSY, "another launch is running this job; try again when it has ended");
    return error_set(error, ERROR_BUSY,
                     "another launch is running this job: process %" PRId64 " on %s; try again when it has ended",
                     holding->process.id, holding->host);
}

static bool holder_is_gone(Store *store, Bid *bid, bool *gone, Error *error) {
    Presence presence = process_presence(&bid->seen.process);
    // The holder of a lease on SQLite holds the lock that we have.
    *gone = bid->lease->side_file >= 0 || presence == PRESENCE_GONE;
    if (*gone || presence == PRESENCE_THERE || !bid->seen.session || store->layout.dialect != DIALECT_POSTGRES)
        return true;
    Rows rows;
    Statement query = STATEMENT("select 1 from pg_stat_activity where pid = $1", datum_integer(bid->seen.session));
    if (!store_query(store, query, &bid->arena, &rows, error))
        return false;
    *gone = rows.count == 0;
    return true;
}

// Returns once `bid->seen` is a holding that may be taken. A lapse counts only after some beats of our own watching,
// since whatever kept the holder from the database, such as a full pool, may have kept us from it too.
static bool await_chance(Store *store, Bid *bid, Error *error) {
    if (!session_use(store, true, look, bid, error))
        return false;
    Holding first = bid->seen;
    int64_t began = clock_steady();
    // The answer to our own bid may have been lost.
    if (!first.expires || (strcmp(first.holder, store->holder.text) == 0 && !store->fence))
        return true;
    for (bool told = false;;) {
        bool gone;
        if (bid->seen.expires != first.expires)
            return refuse(&first, error);
        if (!holder_is_gone(store, bid, &gone, error))
            return false;
        bool watched = clock_steady() - began > 2 * lease_beat();
        if (gone || (bid->seen.lapsed && watched))
            return true;
        if (watched && !told)
            log_info("process %" PRId64 " on %s holds this job but gives no sign of life; waiting for its lease to end",
                     first.process.id, first.host);
        told = watched;
        if (!stop_sleep(LOOK_AGAIN, error) || !session_use(store, true, look, bid, error))
            return false;
    }
}

// Writers can starve a heartbeat on SQLite, so there the kernel says who lives: each name has a byte of a side file.
// `*path` is NULL for a database in memory.
static bool find_side_file(Store *store, Bid *bid, const char **path, struct flock *range, Error *error) {
    Rows rows;
    if (!store_query(store, PLAIN_STATEMENT("select file from pragma_database_list"), &bid->arena, &rows, error))
        return false;
    bool in_memory = rows.count == 0 || rows.values->null || rows.values->text.length == 0;
    *path = in_memory ? NULL : arena_format(&bid->arena, "%s-leases", rows.values->text.bytes);
    uint8_t digest[DIGEST_MD5_SIZE];
    uint64_t place;
    digest_md5(text_of(bid->lease->name), digest);
    memcpy(&place, digest, sizeof place);
    *range = (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t)(place >> 2), .l_len = 1};
    return true;
}

static bool lock_side_file(Store *store, Bid *bid, Error *error) {
    const char *path;
    struct flock range;
    if (!find_side_file(store, bid, &path, &range, error))
        return false;
    if (!path)
        return true;
    bid->lease->side_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (bid->lease->side_file < 0)
        return error_set_errno(error, "cannot open %s", path);
    if (fcntl(bid->lease->side_file, F_OFD_SETLK, &range) == 0)
        return true;
    if (errno != EAGAIN && errno != EACCES)
        return error_set_errno(error, "cannot lock %s", path);
    Holding holding = {0};
    pthread_mutex_lock(&store->session_lock);
    if (store->db && !read_holding(store, bid->lease->name, &bid->arena, &holding, error))
        holding = (Holding){0};
    pthread_mutex_unlock(&store->session_lock);
    return refuse(&holding, error);
}

static void close_side_file(Lease *lease) {
    if (lease->side_file >= 0)
        close(lease->side_file);
    lease->side_file = -1;
}

bool lease_acquire(Store *store, const char *name, Lease *lease, Error *error) {
    *lease = (Lease){.name = name, .side_file = -1};
    Bid bid = {.lease = lease};
    bool done = (store->layout.dialect != DIALECT_SQLITE || lock_side_file(store, &bid, error)) &&
                session_use(store, true, place_bid, &bid, error);
    while (done && !bid.acquired)
        done = await_chance(store, &bid, error) && session_use(store, true, place_bid, &bid, error);
    arena_free(&bid.arena);
    if (!done)
        close_side_file(lease);
    fault_point("store.leased");
    return done;
}

void lease_renew(Store *store, const Lease *lease) {
    if (!lease->outermost)
        store_queue(store, STATEMENT("update {stint}lease set expires = {now} + $1 "
                                     "where name = $2 and holder = $3 and expires <> 0",
                                     term_argument(), datum_string(lease->name), datum_string(store->holder.text)));
}

static bool taken_over(Error *error) {
    return error_set(error, ERROR_BUSY, "another launch has taken the job over");
}

bool lease_release(Store *store, Lease *lease, FlushMode mode, Error *error) {
    store_group_begin(store);
    if (lease->outermost)
        store->queued.releases = true;
    else
        store_queue(store, STATEMENT("update {stint}lease set expires = 0 where name = $1 and holder = $2",
                                     datum_string(lease->name), datum_string(store->holder.text)));
    store_group_end(store);
    // The heartbeat may send these writes first.
    if (fault_point("store.overtaken"))
        (void)!store_flush(store, FLUSH_ONCE, error);
    bool done = store_flush(store, mode, error);
    if (atomic_exchange(&store->release_missed, false))
        done = taken_over(error);
    close_side_file(lease);
    return done;
}

bool lease_commit(Store *store, bool releases, Error *error) {
    char sql[400];
    snprintf(sql, sizeof sql,
             "update {stint}lease set session_id = %s, last_write = $2, expires = ({now} + $3) * $4 "
             "where name = $5 and holder = $6 and last_write < $2",
             session_expression(store));
    Statement update =
        STATEMENT(sql, datum_integer(db_session_id(store->db)), datum_integer(store->last_write + 1), term_argument(),
                  datum_integer(!releases), datum_string(store->fence), datum_string(store->holder.text));
    return session_commit_if(store, update, error);
}

bool lease_confirm(Store *store, bool *committed, Error *error) {
    Arena arena = {0};
    Holding holding;
    bool done = read_holding(store, store->fence, &arena, &holding, error);
    bool ours = done && holding.exists && strcmp(holding.holder, store->holder.text) == 0;
    *committed = ours && holding.last_write > store->last_write;
    if (done && !ours)
        done = taken_over(error);
    arena_free(&arena);
    return done;
}

static bool peek(Store *store, void *context, Error *error) {
    Bid *bid = context;
    return read_holding(store, bid->lease->name, &bid->arena, &bid->seen, error);
}

static bool holder_lives(Store *store, Bid *bid, bool *alive, Error *error) {
    const char *path = NULL;
    struct flock range;
    if (store->layout.dialect == DIALECT_SQLITE && !find_side_file(store, bid, &path, &range, error))
        return false;
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0) {
        *alive = fcntl(file, F_OFD_GETLK, &range) != 0 || range.l_type != F_UNLCK;
        close(file);
        return true;
    }
    bool gone = bid->seen.lapsed, done = gone || holder_is_gone(store, bid, &gone, error);
    *alive = !gone;
    return done;
}

bool lease_observe(Store *store, const char *name, Arena *arena, LeaseHolder *holder, Error *error) {
    Bid bid = {.lease = &(Lease){.name = name, .side_file = -1}};
    bool alive = false;
    bool done =
        session_use(store, true, peek, &bid, error) && (!bid.seen.expires || holder_lives(store, &bid, &alive, error));
    *holder = (LeaseHolder){bid.seen.exists, alive, arena_string(arena, text_of(bid.seen.host)), bid.seen.process};
    arena_free(&bid.arena);
    return done;
}
