// Request bodies. A value is always one value of the body, whatever it holds. Immutable, so threads may share it.
#pragma once

#include "component/option.h"

typedef struct Body Body;

// `schema` is NULL where there is no record.
MUST_CHECK bool body_of_json(const Node *node, const Host *host, const Schema *schema, const Body **body, Error *error);
MUST_CHECK bool body_of_form(const OptionList *fields, const Host *host, const Schema *schema, const Body **body,
                             Error *error);
MUST_CHECK bool body_of_text(Snippet text, const Host *host, const Schema *schema, const Body **body, Error *error);

// The record as a JSON object.
const Body *body_of_record(const Host *host, const Schema *schema);

// `batch` may be NULL if the body uses no record.
MUST_CHECK bool body_render(const Body *body, const Batch *batch, size_t row, Buffer *out, Error *error);
