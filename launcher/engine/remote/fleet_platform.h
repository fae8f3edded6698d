// What a platform implements to have workers, and the JSON client that it does so with.
#pragma once

#include "engine/remote/fleet.h"
#include "io/remote/http.h"

#include <jansson.h>

typedef struct {
    const char *variable; // The platform sets it.
    bool (*start)(Fleet *fleet, Error *error);
    bool (*stop)(Fleet *fleet, Error *error);
} Platform;

extern const Platform fleet_kubernetes, fleet_cloud_foundry;

struct Fleet {
    FleetRequest request;
    Arena *arena;
    const Platform *platform;
    const char *program; // The paths of this stint and its working directory, which are the workers' too.
    const char *folder;
    PlaceAccess access;
    bool launched;    // Whether there may be workers to remove.
    int64_t deadline; // On the steady clock, for calls that are made in spite of a stop request; else 0.
};

typedef struct {
    const char *method;
    const char *url;
    const json_t *json; // The body is one of these, or nothing.
    const char *form;
    bool once; // The call is not safe to repeat.

    long status; // 0 if no answer came.
    json_t *reply;
} FleetCall;

// True for a 2xx status.
MUST_CHECK bool fleet_call(Fleet *fleet, FleetCall *call, Error *error);

// Ties a JSON value, which may be NULL, to the fleet's arena.
json_t *fleet_keep(Fleet *fleet, json_t *value);

// The member at a path of keys joined with dots, or NULL.
json_t *fleet_member(const json_t *object, const char *path);

// The same as a string, empty if it is none.
const char *fleet_string(const json_t *object, const char *path);

// The Job of workers that are like the leader's pod. `parent` is the Job that made that pod, or NULL.
json_t *fleet_kubernetes_job(Fleet *fleet, const json_t *pod, const json_t *parent);
