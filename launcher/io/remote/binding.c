#include "io/remote/binding.h"

bool binding_find(const PlaceAccess *access, const char *name, const Service **service, Error *error) {
    Nearest nearest = {.wanted = name};
    for (size_t i = 0; access->services && i < access->services->count; i++) {
        *service = &access->services->items[i];
        if (strcmp((*service)->name, name) == 0)
            return true;
        nearest_offer(&nearest, (*service)->name);
    }
    error_format(error, ERROR_USAGE, "no service named \"%s\" is bound", name);
    return nearest.best && error_suffix(error, "did you mean \"%s\"?", nearest.best);
}

const char *binding_value(const char *given, const Service *service, const char *keys) {
    if (given && *given)
        return given;
    Text rest = text_of(keys), key;
    while (service && text_split(&rest, ' ', &key))
        for (size_t i = 0; i < service->credential_count; i++)
            if (text_equal(key, text_of(service->credentials[i].key)) && *service->credentials[i].value)
                return service->credentials[i].value;
    return NULL;
}
