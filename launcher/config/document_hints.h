// Advice on the traps of YAML.
#pragma once

#include "component/node.h"

// What to do about libyaml's complaint at this place; NULL if there is nothing to add.
const char *document_hint(const char *complaint, Text text, Location location);

// Whether a scalar without quotes, inside {...} or [...], was cut at a comma between its parentheses.
bool document_is_cut_call(const char *scalar);
