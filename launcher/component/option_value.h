// The value of one option that takes a scalar.
#pragma once

#include "component/option.h"

// Stores `text`, in which `${...}` is filled in already, in the option's member.
MUST_CHECK bool option_store(const Option *option, const char *text, const Host *host, void *member, Error *error);

// The size of the member that an option fills.
size_t option_member_size(const Option *option);
