// delay PORT SERVER_PORT MICROSECONDS: a loopback proxy that makes each of the server's answers late.
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    int from, to;
    useconds_t delay;
} Direction;

static struct sockaddr_in loopback(const char *port) {
    return (struct sockaddr_in){AF_INET, htons((uint16_t)strtol(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
}

// A load's answers are small and awaited, so pausing before each one adds latency without limiting throughput.
static void *relay(void *argument) {
    Direction *direction = argument;
    static _Thread_local char bytes[1 << 18];
    setsockopt(direction->to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    while (recv(direction->from, bytes, 1, MSG_PEEK) > 0) {
        if (direction->delay)
            usleep(direction->delay);
        ssize_t length = read(direction->from, bytes, sizeof bytes);
        if (length <= 0 || write(direction->to, bytes, (size_t)length) != length)
            break;
    }
    shutdown(direction->to, SHUT_WR);
    close(direction->from);
    close(direction->to);
    free(direction);
    return NULL;
}

static void start(Direction given) {
    Direction *direction = malloc(sizeof *direction);
    pthread_t thread;
    if (!direction)
        abort();
    *direction = given;
    if (pthread_create(&thread, NULL, relay, direction) != 0)
        abort();
    pthread_detach(thread);
}

int main(int count, char **arguments) {
    if (count != 4)
        return 2;
    struct sockaddr_in own = loopback(arguments[1]), theirs = loopback(arguments[2]);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGQUIT, _exit);
    if (bind(listener, (struct sockaddr *)&own, sizeof own) != 0 || listen(listener, 64) != 0)
        return 1;
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
        int server = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(server, (struct sockaddr *)&theirs, sizeof theirs) != 0)
            return 1;
        start((Direction){dup(client), dup(server), 0});
        start((Direction){server, client, (useconds_t)strtol(arguments[3], NULL, 10)});
    }
    return 1;
}
