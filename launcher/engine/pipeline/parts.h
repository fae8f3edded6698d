// The stored list of a step's partitions.
#pragma once

#include "component/reader.h"

// Empty if a name is not valid UTF-8.
Text parts_save(const Parts *parts, Arena *arena);

MUST_CHECK bool parts_load(Text saved, Arena *arena, Parts *parts, Error *error);
