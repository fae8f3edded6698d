#include "tasks/processors/shape.h"

void shape_widen(Schema *schema, size_t more, Arena *arena) {
    Field *fields = ARENA_ARRAY(arena, Field, schema->count + more);
    for (size_t i = 0; i < schema->count; i++)
        fields[i] = schema->fields[i];
    schema->fields = fields;
}

bool shape_put(Schema *schema, Field field, size_t *index, Error *error) {
    *index = schema_find(schema, field.name);
    if (*index == SCHEMA_AMBIGUOUS)
        return schema_require(schema, field.name, index, error);
    if (*index != SCHEMA_NO_FIELD)
        field.name = schema->fields[*index].name;
    else if (schema->count < SCHEMA_MOST_FIELDS)
        *index = schema->count++;
    else
        return error_set(error, ERROR_USAGE, "a record cannot have more than %d fields", SCHEMA_MOST_FIELDS);
    schema->fields[*index] = field;
    return true;
}

void shape_widen_batch(Batch *batch, size_t width) {
    Value **columns = ARENA_ARRAY(batch->arena, Value *, width);
    for (size_t i = 0; i < batch->width; i++)
        columns[i] = batch->columns[i];
    batch->columns = columns;
    batch->width = width;
}
