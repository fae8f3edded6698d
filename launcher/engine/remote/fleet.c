#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/variable.h"
#include "engine/remote/fleet_platform.h"

#include <inttypes.h>
#include <stdlib.h>

#define CALL_TIMEOUT (30 * SECOND)
// A launch that is told to stop has two seconds in all.
#define HURRIED_REMOVAL SECOND

static void drop_json(void *value) {
    json_decref(value);
}

json_t *fleet_keep(Fleet *fleet, json_t *value) {
    arena_defer(fleet->arena, drop_json, value);
    return value;
}

json_t *fleet_member(const json_t *object, const char *path) {
    json_t *member = NULL;
    for (Text rest = text_of(path), key; text_split(&rest, '.', &key); object = member)
        member = json_object_getn(object, key.bytes, key.length);
    return member;
}

const char *fleet_string(const json_t *object, const char *path) {
    return text_of(json_string_value(fleet_member(object, path))).bytes;
}

bool fleet_call(Fleet *fleet, FleetCall *call, Error *error) {
    char *printed = call->json ? json_dumps(call->json, JSON_COMPACT) : NULL;
    const char *headers[] = {"Accept: application/json", call->form ? "Content-Type: application/x-www-form-urlencoded"
                                                                    : "Content-Type: application/json"};
    HttpRequest request = {.method = call->method,
                           .url = call->url,
                           .access = &fleet->access,
                           .headers = {headers, COUNT_OF(headers)},
                           .body = text_of(call->form ? call->form : printed),
                           .timeout = fleet->deadline ? GREATER(fleet->deadline - clock_steady(), 1) : CALL_TIMEOUT,
                           .ignore_stop = fleet->deadline != 0};
    HttpReply reply = {0};
    bool answered =
        (call->once || fleet->deadline ? http_attempt : http_exchange)(&request, fleet->arena, &reply, error);
    free(printed);
    call->status = answered ? reply.status : 0;
    call->reply = answered ? fleet_keep(fleet, json_loadb(reply.body.bytes, reply.body.length, 0, NULL)) : NULL;
    return answered && http_check(&request, &reply, error);
}

static bool find_path(const char *link, Arena *arena, const char **path, Error *error) {
    char *found = realpath(link, NULL);
    arena_defer(arena, free, found);
    *path = found;
    return found || error_set_errno(error, "cannot resolve %s", link);
}

// Cloud Foundry may itself run on Kubernetes.
static const Platform *find_platform(void) {
    static const Platform *const platforms[] = {&fleet_cloud_foundry, &fleet_kubernetes};
    for (size_t i = 0; i < COUNT_OF(platforms); i++)
        if (variable_get(platforms[i]->variable))
            return platforms[i];
    return NULL;
}

bool fleet_on_platform(void) {
    return find_platform() != NULL;
}

bool fleet_start(const FleetRequest *request, Arena *arena, Fleet **started, Error *error) {
    Fleet *fleet = *started = ARENA_NEW(arena, Fleet);
    *fleet = (Fleet){
        .request = *request, .arena = arena, .access = {.services = request->services, .retry = request->retry}};
    fleet->platform = find_platform();
    if (!fleet->platform) {
        log_warn("workers: %" PRId64
                 " starts none, since this is neither Kubernetes nor Cloud Foundry; run `stint worker`",
                 request->count);
        return true;
    }
    return (find_path("/proc/self/exe", arena, &fleet->program, error) &&
            find_path(".", arena, &fleet->folder, error) && fleet->platform->start(fleet, error)) ||
           error_prefix(error, "cannot start the workers");
}

void fleet_stop(Fleet *fleet) {
    Error error;
    if (!fleet->launched || stop_reason() == STOP_TAKEN)
        return;
    fleet->deadline = stop_reason() ? clock_steady() + HURRIED_REMOVAL : 0;
    if (!fleet->platform->stop(fleet, &error))
        log_warn("cannot remove the workers %s, which will end by themselves: %s", fleet->request.name, error.message);
}
