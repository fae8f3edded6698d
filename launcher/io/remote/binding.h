// Credentials of remote places in bound services.
#pragma once

#include "io/place.h"

// ERROR_USAGE if no bound service has this name.
MUST_CHECK bool binding_find(const PlaceAccess *access, const char *name, const Service **service, Error *error);

// `given` if it is set; else the first of these keys, separated by spaces, that the service has; else NULL. `service`
// may be NULL.
const char *binding_value(const char *given, const Service *service, const char *keys);
