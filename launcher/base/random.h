// Unpredictable values from the kernel.
#pragma once

#include "base/token.h"

uint64_t random_number(void);
Token random_token(void);
