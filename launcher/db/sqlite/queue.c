#include "db/sqlite/queue.h"

#include <poll.h>
#include <sys/eventfd.h>

static WriterPlace **link_to(WriterQueue *queue, const WriterPlace *place) {
    WriterPlace **link = &queue->first;
    while (*link != place)
        link = &(*link)->next;
    return link;
}

static void clear_call(const WriterPlace *place) {
    eventfd_t ignored;
    eventfd_read(place->called, &ignored);
}

bool writer_queue_enter(WriterQueue *queue, WriterPlace *place, Db *db, int64_t timeout, Error *error) {
    place->next = NULL;
    pthread_mutex_lock(&queue->lock);
    *link_to(queue, NULL) = place;
    bool first = queue->first == place;
    pthread_mutex_unlock(&queue->lock);
    if (first)
        return true;
    short happened = 0;
    bool waited = db_wait(db, place->called, POLLIN, timeout ? timeout : -1, &happened, error);
    bool called = waited && happened;
    if (!called)
        writer_queue_leave(queue, place);
    clear_call(place);
    if (called || !waited)
        return called;
    error_format(error, ERROR_TRANSIENT, "another step is still writing to %s", connection_label(db->connection));
    return db_classify(error, DB_CODE_LOCK_TIMEOUT);
}

void writer_queue_leave(WriterQueue *queue, WriterPlace *place) {
    pthread_mutex_lock(&queue->lock);
    if (queue->first == place && place->next)
        eventfd_write(place->next->called, 1);
    *link_to(queue, place) = place->next;
    pthread_mutex_unlock(&queue->lock);
}
