#include "io/remote/cutoff.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/thread.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define LOOK_AGAIN (100 * MILLISECOND)
#define PATIENCE_AT_A_STOP (300 * MILLISECOND)

// libssh may close libcurl's descriptor unannounced, and its number then goes to another file, so a copy is shut down.
typedef struct {
    int original, copy;
} Socket;

struct Cutoff {
    Cutoff *next;   // Among those that are entered.
    Buffer sockets; // Of Socket.
    _Atomic int64_t heard;
    int64_t patience;
    bool heed_stop, cut;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Cutoff *entered;
static bool watching;

static void cut_if_silent(Cutoff *cutoff) {
    int64_t silence = clock_steady() - cutoff->heard;
    if (silence < cutoff->patience && !(cutoff->heed_stop && stop_reason() && silence >= PATIENCE_AT_A_STOP))
        return;
    cutoff->cut = true;
    for (size_t i = 0; i < BUFFER_COUNT(&cutoff->sockets, Socket); i++)
        shutdown(BUFFER_ITEMS(&cutoff->sockets, Socket)[i].copy, SHUT_RDWR);
}

static void *watch(UNUSED void *nothing) {
    for (;;) {
        usleep(LOOK_AGAIN);
        pthread_mutex_lock(&lock);
        for (Cutoff *cutoff = entered; cutoff; cutoff = cutoff->next)
            cut_if_silent(cutoff);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

bool cutoff_create(Cutoff **cutoff, Error *error) {
    pthread_t thread;
    pthread_mutex_lock(&lock);
    if (!watching && thread_start(&thread, watch, NULL, error)) {
        pthread_detach(thread);
        watching = true;
    }
    *cutoff = watching ? memory_allocate(sizeof **cutoff) : NULL;
    pthread_mutex_unlock(&lock);
    return *cutoff != NULL;
}

static void forget(Cutoff *cutoff, int original) {
    pthread_mutex_lock(&lock);
    Socket *sockets = BUFFER_ITEMS(&cutoff->sockets, Socket);
    for (size_t i = BUFFER_COUNT(&cutoff->sockets, Socket); i-- > 0;)
        if (sockets[i].original == original) {
            close(sockets[i].copy);
            sockets[i] = sockets[BUFFER_COUNT(&cutoff->sockets, Socket) - 1];
            cutoff->sockets.length -= sizeof(Socket);
        }
    pthread_mutex_unlock(&lock);
}

static int on_open(void *cutoff, curl_socket_t original, UNUSED curlsocktype purpose) {
    forget(cutoff, original);
    Socket opened = {original, fcntl(original, F_DUPFD_CLOEXEC, 3)};
    if (opened.copy < 0)
        return CURL_SOCKOPT_ERROR;
    pthread_mutex_lock(&lock);
    BUFFER_PUSH(&((Cutoff *)cutoff)->sockets, opened);
    pthread_mutex_unlock(&lock);
    return CURL_SOCKOPT_OK;
}

static int on_close(void *cutoff, curl_socket_t original) {
    forget(cutoff, original);
    return close(original);
}

void cutoff_attach(Cutoff *cutoff, CURL *easy) {
    libcurl.curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_open);
    libcurl.curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, cutoff);
    libcurl.curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, on_close);
    libcurl.curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, cutoff);
}

void cutoff_enter(Cutoff *cutoff, int64_t patience, bool heed_stop) {
    if (!cutoff)
        return;
    cutoff_renew(cutoff);
    cutoff->patience = patience;
    cutoff->heed_stop = heed_stop;
    cutoff->cut = false;
    pthread_mutex_lock(&lock);
    cutoff->next = entered;
    entered = cutoff;
    pthread_mutex_unlock(&lock);
}

void cutoff_renew(Cutoff *cutoff) {
    if (cutoff)
        cutoff->heard = clock_steady();
}

bool cutoff_leave(Cutoff *cutoff) {
    if (!cutoff)
        return false;
    pthread_mutex_lock(&lock);
    Cutoff **link = &entered;
    while (*link != cutoff)
        link = &(*link)->next;
    *link = cutoff->next;
    pthread_mutex_unlock(&lock);
    return cutoff->cut;
}

void cutoff_free(Cutoff *cutoff) {
    if (!cutoff)
        return;
    while (cutoff->sockets.length)
        forget(cutoff, BUFFER_ITEMS(&cutoff->sockets, Socket)->original);
    buffer_free(&cutoff->sockets);
    free(cutoff);
}
