// Statements and results, through the library's non-blocking calls, so that every wait heeds a stop request.
#include "base/clock.h"
#include "base/fault.h"
#include "db/mysql/session.h"

#include <poll.h>
#include <sys/socket.h>

int maria_wait(MariaSession *session, int status, bool *waited, Error *error) {
    int socket = maria.mysql_get_socket(session->handle);
    short events = (short)((status & MYSQL_WAIT_READ ? POLLIN : 0) | (status & MYSQL_WAIT_WRITE ? POLLOUT : 0));
    int64_t timeout = session->deadline ? GREATER(session->deadline - clock_steady(), 0) : -1;
    short happened = 0;
    *waited = *waited && db_wait(&session->db, socket, events, timeout, &happened, error);
    if (*waited && happened)
        return status & (MYSQL_WAIT_READ | MYSQL_WAIT_WRITE);
    if (*waited) {
        error_format(error, ERROR_TRANSIENT, "%s does not answer", connection_label(session->db.connection));
        *waited = db_classify(error, "08001");
    }
    session->db.broken = session->abandoned = true;
    shutdown(socket, SHUT_RDWR);
    return MYSQL_WAIT_TIMEOUT;
}

void maria_hold(MariaSession *session, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&session->held, format, arguments);
    va_end(arguments);
    buffer_append_char(&session->held, ';');
    session->held_count++;
}

static bool open_result(MariaSession *session, Error *error) {
    if (!maria.mysql_field_count(session->handle))
        return true;
    session->rows = maria.mysql_use_result(session->handle);
    return session->rows || maria_fail(session, error);
}

bool maria_fetch(MariaSession *session, MYSQL_ROW *row, Error *error) {
    bool waited = true;
    for (int status = maria.mysql_fetch_row_start(row, session->rows); status;)
        status = maria.mysql_fetch_row_cont(row, session->rows, maria_wait(session, status, &waited, error));
    if (LIKELY(*row) && waited)
        return true;
    bool ended = waited && (!maria.mysql_errno(session->handle) || maria_fail(session, error));
    maria.mysql_free_result(session->rows);
    session->rows = NULL;
    return ended;
}

bool maria_next_result(MariaSession *session, bool *more, Error *error) {
    for (MYSQL_ROW row; session->rows;)
        if (!maria_fetch(session, &row, error))
            return false;
    *more = maria.mysql_more_results(session->handle);
    if (!*more)
        return true;
    bool waited = true;
    int failed;
    for (int status = maria.mysql_next_result_start(&failed, session->handle); status;)
        status = maria.mysql_next_result_cont(&failed, session->handle, maria_wait(session, status, &waited, error));
    return waited && (failed ? maria_fail(session, error) : open_result(session, error));
}

bool maria_drain(MariaSession *session, Error *error) {
    for (bool more = true; more;)
        if (!maria_next_result(session, &more, error))
            return false;
    return true;
}

static bool send_text(MariaSession *session, Text sql, Error *error) {
    MYSQL *handle = session->handle;
    bool waited = true;
    int failed;
    if (fault_point("mysql.send"))
        shutdown(maria.mysql_get_socket(handle), SHUT_RDWR);
    for (int status = maria.mysql_real_query_start(&failed, handle, sql.bytes, sql.length); status;)
        status = maria.mysql_real_query_cont(&failed, handle, maria_wait(session, status, &waited, error));
    return waited && (failed ? maria_fail(session, error) : open_result(session, error));
}

static bool check_sendable(MariaSession *session, size_t length, Error *error) {
    if (session->failed) {
        error_format(error, ERROR_USAGE, "the transaction has failed, and must be rolled back");
        return db_classify(error, "25P02");
    }
    if (session->largest_packet && session->held.length + length >= session->largest_packet) {
        error_format(error, ERROR_DATA, "%zu bytes are more than the server's max_allowed_packet", length);
        return db_classify(error, "22001");
    }
    return db_check(&session->db, error);
}

bool maria_send(MariaSession *session, Text sql, Error *error) {
    if (!session->db.in_transaction)
        maria_hold_settings(session);
    if (!check_sendable(session, sql.length, error))
        return false;
    size_t held = session->held_count;
    if (!held)
        return send_text(session, sql, error);
    buffer_append(&session->held, sql);
    bool sent = send_text(session, buffer_text(&session->held), error), more;
    session->held.length = session->held_count = 0;
    for (; sent && held; held--)
        sent = maria_next_result(session, &more, error);
    if (!sent && held) // A held statement failed, so the session's state is not known.
        session->db.broken = true;
    return sent;
}

bool maria_execute(MariaSession *session, const char *sql, Error *error) {
    return maria_send(session, text_of(sql), error) && maria_drain(session, error);
}
