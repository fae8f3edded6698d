// Fixed-width files with `layouts:`.
#pragma once

#include "tasks/readers/layouts/layouts.h"

extern const FileFormat fixed_layouts_format;
