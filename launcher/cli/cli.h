// The command line.
#pragma once

#include "component/component.h"

// Runs the command that the arguments name, and returns the exit code.
int cli_main(Registry registry, int count, char **arguments);
