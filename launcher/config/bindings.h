// Service bindings, as Cloud Foundry and Kubernetes deliver them. Failures are ERROR_USAGE and quote no credential.
#pragma once

#include "base/service.h"
#include "db/connection.h"

// Values of the variables; NULL where one is not set.
typedef struct {
    const char *json;   // VCAP_SERVICES
    const char *file;   // VCAP_SERVICES_FILE_PATH
    const char *folder; // SERVICE_BINDING_ROOT
} BindingSources;

MUST_CHECK bool bindings_read(BindingSources sources, Arena *arena, Services *services, Error *error);

// Whether its URLs, tags or label say that the service is a PostgreSQL or MySQL database.
bool binding_is_database(const Service *service);

// Takes the strictest TLS mode that any credential asks for, and registers the secrets.
MUST_CHECK bool binding_database(const Service *service, Arena *arena, ConnectionSettings *settings, Error *error);
