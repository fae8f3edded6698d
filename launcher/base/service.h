// Services that the platform has bound to the app, whichever way it delivered them.
#pragma once

#include "base/text.h"

typedef struct {
    const char *key; // Nested keys are joined with dots: "tls.cert.ca", "hosts.0".
    const char *value;
} Credential;

typedef struct {
    const char *name;
    const char *label;
    Strings tags;
    const Credential *credentials;
    size_t credential_count;
} Service;

typedef struct {
    const Service *items;
    size_t count;
} Services;

// NULL if the service has no such key.
const char *service_credential(const Service *service, const char *key);
