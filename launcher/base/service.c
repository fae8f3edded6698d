#include "base/service.h"

const char *service_credential(const Service *service, const char *key) {
    for (size_t i = 0; i < service->credential_count; i++)
        if (strcmp(service->credentials[i].key, key) == 0)
            return service->credentials[i].value;
    return NULL;
}
