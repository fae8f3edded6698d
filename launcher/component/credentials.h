// Finds the credentials in values that nobody has marked as secret, and registers them with base/secret.h.
#pragma once

#include "base/text.h"

void credentials_hide(Text secret);

// The shortest value that is hidden on suspicion alone. Hiding "1" or "true" would garble the log.
#define CREDENTIALS_SHORTEST ((size_t)8)

// Whether the name of a variable or a URL's parameter suggests a credential: DB_PASSWORD, api_key.
bool credentials_named(Text name);

// Hides the password of a URL, and the values in its query whose names suggest credentials. Other text is ignored.
void credentials_hide_in_url(Text url);
