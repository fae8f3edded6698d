#include "db/certificate.h"

#include "io/descriptor.h"

#include <stdlib.h>

bool certificate_as_file(const char **certificate, Arena *arena, Error *error) {
    Text text = text_of(*certificate);
    return !strstr(text.bytes, "-----BEGIN ") || descriptor_memory_file(text, "certificate", arena, certificate, error);
}

const char *certificate_system_file(void) {
    const char *named = getenv("SSL_CERT_FILE");
    return named && *named ? named : "/etc/ssl/certs/ca-certificates.crt";
}
