// MariaDB Connector/C, loaded when a job first reaches MySQL or MariaDB.
#pragma once

#include "base/library.h"

#include <mysql.h>

// clang-format off
#define MARIA_CALLS(X) \
    X(mariadb_field_attr) X(mariadb_get_infov) X(mysql_affected_rows) X(mysql_close) X(mysql_errno) X(mysql_error) \
    X(mysql_fetch_fields) X(mysql_fetch_lengths) X(mysql_fetch_row_cont) X(mysql_fetch_row_start) \
    X(mysql_field_count) X(mysql_free_result) X(mysql_get_socket) X(mysql_get_ssl_cipher) X(mysql_init) \
    X(mysql_more_results) X(mysql_next_result_cont) X(mysql_next_result_start) X(mysql_num_fields) X(mysql_options) \
    X(mysql_real_connect_cont) X(mysql_real_connect_start) X(mysql_real_query_cont) X(mysql_real_query_start) \
    X(mysql_server_init) X(mysql_set_local_infile_handler) X(mysql_sqlstate) X(mysql_stmt_bind_result) \
    X(mysql_stmt_close) X(mysql_stmt_errno) X(mysql_stmt_error) X(mysql_stmt_execute_cont) \
    X(mysql_stmt_execute_start) X(mysql_stmt_fetch_column) X(mysql_stmt_fetch_cont) X(mysql_stmt_fetch_start) \
    X(mysql_stmt_init) X(mysql_stmt_prepare_cont) X(mysql_stmt_prepare_start) X(mysql_stmt_result_metadata) \
    X(mysql_stmt_next_result_cont) X(mysql_stmt_next_result_start) X(mariadb_connection) \
    X(mysql_stmt_sqlstate) X(mysql_use_result) X(mysql_warning_count)
// clang-format on

typedef struct {
    MARIA_CALLS(LIBRARY_POINTER)
} MariaCalls;

extern MariaCalls maria;

MUST_CHECK bool maria_load_library(Error *error);
