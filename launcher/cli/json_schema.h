// The JSON Schema (draft 7) of a job file, for editors.
#pragma once

#include "component/component.h"

void json_schema_write(Registry registry, Buffer *out);
