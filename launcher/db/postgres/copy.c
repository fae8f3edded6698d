#include "db/postgres/copy.h"

#include "base/clock.h"
#include "db/postgres/binary.h"
#include "db/postgres/statement.h"

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

// The server takes in a whole message before it looks at it, so one should fit the processor's cache.
#define MESSAGE_SIZE (64 * KIB)

// Several times what a narrow row takes the server.
#define TIME_FOR_A_ROW (MILLISECOND / 400)

// The server's glibc would hand each COPY's memory back to the system. Once it has freed a block this large, it keeps
// as much.
#define KEEP_MEMORY "select pg_catalog.repeat(pg_catalog.repeat('.', 1024), 1024) is null"

enum {
    MESSAGE_HEADER = 5
};

static bool is_encrypted(const PostgresSession *session) {
    return pq.PQsslInUse(session->link) || pq.PQgssEncInUse(session->link);
}

// What is sent under the cork leaves together, and wakes the server once. A Unix socket refuses the option.
static bool cork(const PostgresSession *session, bool on) {
    return setsockopt(pq.PQsocket(session->link), IPPROTO_TCP, TCP_CORK, &(int){on}, sizeof(int)) == 0;
}

// A pooler keeps count of the messages that end a COPY, and pieces may send each twice. Under a savepoint refusals are
// likely, and pieces are slow to notice one.
bool postgres_takes_pieces(PostgresSession *session, bool *takes, Error *error) {
    *takes = false;
    return is_encrypted(session) || session->has_savepoint || !cork(session, false) ||
           postgres_owns_backend(session, takes, error);
}

// Flushing each full message keeps libpq's buffer at that size.
static bool send_through_libpq(PostgresSession *session, Text data, Error *error) {
    for (size_t done = 0; done < data.length; done += MESSAGE_SIZE) {
        size_t length = LESSER(data.length - done, MESSAGE_SIZE);
        if (pq.PQputCopyData(session->link, data.bytes + done, (int)length) != 1)
            return postgres_lost(session, error);
        if (length == MESSAGE_SIZE && !postgres_flush(session, error))
            return false;
    }
    return true;
}

static bool send_vector(PostgresSession *session, struct iovec *parts, size_t count, Error *error) {
    while (count) {
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = LESSER(count, IOV_MAX)};
        ssize_t sent = sendmsg(pq.PQsocket(session->link), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN && errno != EINTR) {
            // Reading makes libpq find out why.
            pq.PQconsumeInput(session->link);
            return postgres_lost(session, error);
        }
        size_t done = (size_t)GREATER(sent, 0);
        for (; count && done >= parts->iov_len; parts++, count--)
            done -= parts->iov_len;
        if (!count)
            break;
        *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
        if (!postgres_wait(session, POLLIN | POLLOUT, error))
            return false;
    }
    return true;
}

static void add_message(char type, Text body, Buffer *vector, Arena *arena) {
    char *header = arena_take(arena, MESSAGE_HEADER);
    header[0] = type;
    binary_put32(header + 1, (uint32_t)(body.length + sizeof(uint32_t)));
    struct iovec parts[] = {{header, MESSAGE_HEADER}, {(char *)body.bytes, body.length}};
    buffer_append_bytes(vector, parts, sizeof parts);
}

static void add_data(Text data, Buffer *vector, Arena *arena) {
    for (size_t done = 0; done < data.length; done += MESSAGE_SIZE)
        add_message('d', (Text){data.bytes + done, LESSER(data.length - done, MESSAGE_SIZE)}, vector, arena);
}

// libpq would copy each message and send it with a call of its own. It has nothing buffered after a flush, so
// on a connection that it does not encrypt the messages can go straight from where the rows lie.
static bool send_directly(PostgresSession *session, const Copy *copy, Error *error) {
    Buffer vector = {0};
    for (size_t i = 0; i < copy->count; i++) {
        add_data(copy->head, &vector, &session->arena);
        add_data(copy->pieces[i], &vector, &session->arena);
        add_data(copy->tail, &vector, &session->arena);
        if (copy->count > 1)
            add_message('c', TEXT(""), &vector, &session->arena);
    }
    bool sent = send_vector(session, BUFFER_ITEMS(&vector, struct iovec), BUFFER_COUNT(&vector, struct iovec), error);
    buffer_free(&vector);
    return sent;
}

// The data does not wait for the COPY to start: a server that refused the statement discards it.
static bool send_together(PostgresSession *session, const Copy *copy, Error *error) {
    Buffer sql = {0};
    for (size_t i = 0; i < copy->count; i++) {
        buffer_append(&sql, i ? TEXT(";") : TEXT(""));
        buffer_append(&sql, text_of(copy->sql));
    }
    cork(session, true);
    bool sent = postgres_send_simple(session, buffer_string(&sql), error) && send_directly(session, copy, error);
    buffer_free(&sql);
    return sent;
}

// The least that the server has said once the last piece has ended.
static size_t bytes_in_replies(const PostgresSession *session, const Copy *copy) {
    size_t start = MESSAGE_HEADER + 3 + 2 * copy->columns, end = MESSAGE_HEADER + sizeof "COPY 10";
    size_t bytes = copy->count * (start + end);
    for (size_t i = 0; i < session->held.length; i++)
        bytes += session->held.bytes[i] ? 0 : MESSAGE_HEADER + sizeof "SET";
    return bytes;
}

static void wake_at(const PostgresSession *session, size_t bytes) {
    setsockopt(pq.PQsocket(session->link), SOL_SOCKET, SO_RCVLOWAT, &(int){(int)bytes}, sizeof(int));
}

// The server announces each piece, and waking for each would cost more than pieces save. A refusal may be too short to
// end the wait, hence its limit.
static bool await_pieces(PostgresSession *session, const Copy *copy, size_t bytes, Error *error) {
    int64_t limit = (int64_t)(copy->count * copy->piece_rows) * TIME_FOR_A_ROW;
    short happened;
    wake_at(session, bytes);
    cork(session, false);
    bool awake = db_wait(&session->db, pq.PQsocket(session->link), POLLIN, limit, &happened, error);
    wake_at(session, 1);
    if (!awake)
        postgres_abandon(session);
    return awake;
}

// If the replies only say that statements have ended and that every piece has started, libpq need not see them.
static bool drop_announcements(const PostgresSession *session, const Copy *copy) {
    char replies[4096];
    ssize_t length = recv(pq.PQsocket(session->link), replies, sizeof replies, MSG_PEEK | MSG_DONTWAIT), at = 0;
    size_t starts = 0;
    while (starts < copy->count && at + MESSAGE_HEADER <= length && (replies[at] == 'C' || replies[at] == 'G')) {
        starts += replies[at] == 'G';
        at += 1 + (ssize_t)binary_get32(replies + at + 1);
    }
    return starts == copy->count && at <= length &&
           recv(pq.PQsocket(session->link), replies, (size_t)at, MSG_DONTWAIT) == at;
}

// libpq must end each COPY that it sees start. Those messages come after all the data, where the server ignores them.
static bool end_pieces(PostgresSession *session, const Copy *copy, size_t *started, Error *error) {
    bool fine = true;
    cork(session, false); // The last rows may still be behind it.
    cork(session, true);
    while (fine && *started < copy->count && (fine = postgres_await_simple(session, PGRES_COPY_IN, error))) {
        ++*started;
        fine = pq.PQputCopyEnd(session->link, NULL) == 1 || postgres_lost(session, error);
    }
    cork(session, false);
    return fine;
}

static bool send_pieces(PostgresSession *session, const Copy *copy, size_t *started, Error *error) {
    size_t bytes = bytes_in_replies(session, copy);
    uint64_t reads = session->reads;
    if (!send_together(session, copy, error))
        return false;
    bool unread = session->reads == reads;
    if (unread && !await_pieces(session, copy, bytes, error))
        return false;
    if (!unread || !drop_announcements(session, copy))
        return end_pieces(session, copy, started, error);
    *started = copy->count;
    return true;
}

static bool send_whole(PostgresSession *session, const Copy *copy, Error *error) {
    bool direct = !is_encrypted(session);
    bool sent = direct ? send_together(session, copy, error) : postgres_send_simple(session, copy->sql, error);
    cork(session, false);
    if (!sent || !postgres_await_simple(session, PGRES_COPY_IN, error))
        return false;
    const Text parts[] = {copy->head, copy->pieces[0], copy->tail};
    for (size_t i = 0; !direct && i < COUNT_OF(parts); i++)
        if (!send_through_libpq(session, parts[i], error))
            return false;
    return pq.PQputCopyEnd(session->link, NULL) == 1 || postgres_lost(session, error);
}

bool postgres_copy_in(PostgresSession *session, const Copy *copy, Error *error) {
    size_t started = 0;
    session->copy_line = 0;
    if (++session->copies == 2)
        postgres_hold(session, KEEP_MEMORY);
    if ((copy->count > 1 ? send_pieces(session, copy, &started, error) : send_whole(session, copy, error)) &&
        postgres_flush(session, error) && postgres_await_simple(session, PGRES_COMMAND_OK, error))
        return true;
    if (session->copy_line && started)
        session->copy_line += (started - 1) * copy->piece_rows;
    return false;
}
