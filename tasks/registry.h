// Every component that a job file can name.
#pragma once

#include "component/component.h"

extern const Component *const registry[];
