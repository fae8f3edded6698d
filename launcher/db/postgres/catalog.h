// What the driver knows of a table beyond db/table.h.
#pragma once

#include "db/postgres/shape.h"
#include "db/table.h"

typedef struct {
    int64_t number;
    Oid oid;                  // Of its type, or of the base type of its domain.
    int32_t modifier;         // For money, the digits after the point.
    const char *type_name;    // Of that same type, without a length.
    const PostgresType *type; // NULL if stint lacks it.
    const Shape *shape;       // Of an array, a composite or a range whose parts must be screened; else NULL.
    bool is_enum;
    bool is_domain;
} PostgresColumn;

// Table.state
typedef struct {
    int64_t oid;
    char kind;              // pg_class.relkind
    bool differs_from_copy; // It has rules or row-level security, which COPY passes over or refuses.
    bool has_children;      // Partitions, or tables that inherit from it.
    bool has_triggers;      // Of any kind, those of foreign keys too.
    bool judges_values;     // A constraint, an index or an encoding may refuse a value that fits its column's type.
    bool has_deferrable_key;
    const char *deferred_links; // The names of its deferred foreign keys to itself, as SQL, or NULL.
    int64_t unique_indexes;     // Those for exclusion constraints too.
    Rows judges;                // Those of judges.sql; none if nothing but its one key can refuse a value.
    PostgresColumn *columns;
} PostgresTable;
