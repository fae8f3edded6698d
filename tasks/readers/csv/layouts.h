// Delimited files with `layouts:`.
#pragma once

#include "tasks/readers/layouts/layouts.h"

extern const FileFormat csv_layouts_format;
