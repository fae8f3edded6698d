// `stint help`.
#pragma once

#include "cli/command.h"
#include "plan/run_values.h"

void help_describe_command(const Command *command, Buffer *out);

// The reference page, in Markdown.
void help_write_reference(Registry registry, Arena *arena, Buffer *out);

// The run's values, by the prefix of their names. Ends with an entry that has no prefix.
typedef struct {
    const char *prefix;
    const char *where;
    const RunValue *values;
} ValueGroup;

extern const ValueGroup help_value_groups[];
