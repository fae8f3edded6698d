// libpq, loaded when the first session connects.
#pragma once

#include "base/library.h"

#include <libpq-fe.h>

// clang-format off
#define LIBPQ_CALLS(X) \
    X(PQbackendPID) X(PQcancel) X(PQclear) X(PQcmdStatus) X(PQcmdTuples) X(PQconnectPoll) X(PQconnectStartParams) \
    X(PQconnectionNeedsPassword) X(PQconsumeInput) X(PQenterPipelineMode) X(PQerrorMessage) X(PQexitPipelineMode) \
    X(PQfinish) X(PQflush) X(PQfmod) X(PQfname) X(PQfreeCancel) X(PQfreemem) X(PQftype) X(PQgetCancel) \
    X(PQgetlineAsync) X(PQgetResult) X(PQgetisnull) X(PQgetlength) X(PQgetvalue) X(PQisBusy) X(PQnfields) \
    X(PQnparams) X(PQntuples) X(PQparameterStatus) X(PQparamtype) X(PQpipelineSync) X(PQputCopyData) \
    X(PQputCopyEnd) X(PQresultErrorField) X(PQresultStatus) X(PQsendDescribePrepared) X(PQsendPrepare) \
    X(PQsendQuery) X(PQsendQueryParams) X(PQsendQueryPrepared) X(PQserverVersion) X(PQsetErrorVerbosity) \
    X(PQsetNoticeReceiver) X(PQsetnonblocking) X(PQsocket) X(PQstatus) X(PQtransactionStatus) X(PQunescapeBytea) \
    X(PQgssEncInUse) X(PQsslInUse) X(PQsetSingleRowMode) X(PQcopyResult) X(PQsetvalue)
// clang-format on

typedef struct {
    LIBPQ_CALLS(LIBRARY_POINTER)
} Libpq;

extern Libpq pq;

MUST_CHECK bool libpq_load(Error *error);
