// SQLite's declared column types, to and from stint's.
#pragma once

#include "data/type.h"

// What SQLite turns a value into as it stores it in a column.
typedef enum {
    AFFINITY_NONE,
    AFFINITY_TEXT,
    AFFINITY_NUMBER, // Text that looks like a number becomes an integer or a double.
} Affinity;

Affinity sqlite_affinity(const char *declared);

// False if the declaration, which may be NULL, names no type that stint knows.
bool sqlite_type_of(const char *declared, Type *type);

void sqlite_declare(Type type, Buffer *sql);
