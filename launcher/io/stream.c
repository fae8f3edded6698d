#include "io/stream.h"

#include "base/memory.h"
#include "base/stop.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#define DRAIN_SIZE (256 * KIB)

bool input_read(Input *input, char *bytes, size_t capacity, size_t *length, Error *error) {
    *length = 0;
    if (!input->read(input, bytes, capacity, length, error))
        return false;
    input->position += (int64_t)*length;
    return true;
}

bool input_skip(Input *input, int64_t count, Error *error) {
    char *bytes = memory_resize(NULL, DRAIN_SIZE);
    bool ok = true;
    for (size_t length = 1; ok && length && count > 0; count -= (int64_t)length)
        ok = stop_check(error) && input_read(input, bytes, LESSER((size_t)count, DRAIN_SIZE), &length, error);
    free(bytes);
    return ok;
}

bool input_drain(Input *input, Output *output, Error *error) {
    char *bytes = memory_resize(NULL, DRAIN_SIZE);
    size_t length;
    bool ok;
    do {
        ok = stop_check(error) && input_read(input, bytes, DRAIN_SIZE, &length, error) &&
             (!length || output->write(output, (Text){bytes, length}, error));
    } while (ok && length);
    free(bytes);
    return ok;
}

bool stream_wait(int descriptor, short events, Error *error) {
    struct pollfd watched[] = {
        {input_abandon_descriptor(), POLLIN, 0}, {stop_descriptor(), POLLIN, 0}, {descriptor, events, 0}};
    while (poll(watched, COUNT_OF(watched), descriptor < 0 ? 0 : -1) < 0)
        if (errno != EINTR)
            return error_set_errno(error, "cannot wait");
    return stop_check(error) && (!watched[0].revents || error_set(error, ERROR_STOPPED, "the input was closed"));
}
