// The properties with which Spring Boot applications, and so Data Flow's tasks, are launched.
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct SpringProperties SpringProperties;

// `arguments` are those of the form --a.b=value. Reads SPRING_APPLICATION_JSON and registers passwords as secrets.
MUST_CHECK bool spring_read(Strings arguments, Arena *arena, const SpringProperties **properties, Error *error);

// The value from the arguments, else the JSON, else a variable; NULL if there is none or it is empty.
const char *spring_property(const SpringProperties *properties, const char *name);

// Whether two names are equal apart from letter case and punctuation, as `table-prefix` and `TABLEPREFIX` are.
bool spring_names_match(Text a, Text b);

// Takes `,TYPE` or `,TYPE,IDENTIFYING` off a parameter's value, where TYPE is a Java class. `*identifying` has NULL
// bytes if it is not there.
Text spring_parameter_value(Text written, Text *identifying);
