// The environment variables that part of a job file needs.
#pragma once

#include "component/problems.h"
#include "data/scope.h"

// Sets `env.NAME` to null in the scope for each ${env.NAME} under the node that is not set and has no fallback, so that
// checking can go on without it. With `problems`, each is also reported.
void variables_declare_missing(const Node *node, Scope *scope, Problems *problems);
