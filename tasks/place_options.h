// The options of every component that reaches a place.
#pragma once

#include "component/option.h"
#include "io/place.h"

typedef struct {
    PlaceAccess access;
    OptionList headers;
} PlaceOptions;

// Each fills a PlaceOptions through OPTION_INCLUDE.
extern const Option place_options[];        // `encoding`, `member` and all that follow.
extern const Option place_remote_options[]; // How to reach any remote place.
extern const Option place_http_options[];   // How to reach an HTTP server.

// The row of a reader's or writer's table that fills this member of its settings.
#define PLACE_OPTIONS(type, member)                                                                                    \
    { .kind = OPTION_INCLUDE, .offset = offsetof(type, member), .members = place_options }

// The options together with the host's services, folder and retry policy.
PlaceAccess place_access(const PlaceOptions *options, const Host *host);
