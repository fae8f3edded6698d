// The first-come queue for a file's one writing transaction. SQLite's own lock is polled, and so can starve a writer.
#pragma once

#include "db/driver.h"

#include <pthread.h>

typedef struct WriterPlace {
    struct WriterPlace *next;
    int called; // An eventfd, readable when the place becomes the first.
} WriterPlace;

typedef struct {
    pthread_mutex_t lock;
    WriterPlace *first; // Has the turn.
} WriterQueue;

// Waits until the place is the first; on failure it has left the queue. A timeout of 0 is none.
MUST_CHECK bool writer_queue_enter(WriterQueue *queue, WriterPlace *place, Db *db, int64_t timeout, Error *error);

void writer_queue_leave(WriterQueue *queue, WriterPlace *place);
