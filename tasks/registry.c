#include "tasks/registry.h"

#define COMPONENTS(X)                                                                                                  \
    X(csv_reader)                                                                                                      \
    X(fixed_reader)                                                                                                    \
    X(jsonl_reader)                                                                                                    \
    X(json_reader)                                                                                                     \
    X(xml_reader)                                                                                                      \
    X(table_reader)                                                                                                    \
    X(query_reader)                                                                                                    \
    X(http_reader)                                                                                                     \
    X(set_processor)                                                                                                   \
    X(filter_processor)                                                                                                \
    X(check_processor)                                                                                                 \
    X(select_processor)                                                                                                \
    X(drop_processor)                                                                                                  \
    X(rename_processor)                                                                                                \
    X(lookup_processor)                                                                                                \
    X(http_processor)                                                                                                  \
    X(exec_processor)                                                                                                  \
    X(table_writer)                                                                                                    \
    X(sql_writer)                                                                                                      \
    X(csv_writer)                                                                                                      \
    X(fixed_writer)                                                                                                    \
    X(jsonl_writer)                                                                                                    \
    X(json_writer)                                                                                                     \
    X(xml_writer)                                                                                                      \
    X(http_writer)                                                                                                     \
    X(print_tasklet)                                                                                                   \
    X(log_tasklet)                                                                                                     \
    X(sql_tasklet)                                                                                                     \
    X(assert_tasklet)                                                                                                  \
    X(exec_tasklet)                                                                                                    \
    X(http_tasklet)                                                                                                    \
    X(copy_tasklet)                                                                                                    \
    X(move_tasklet)                                                                                                    \
    X(delete_tasklet)                                                                                                  \
    X(wait_tasklet)

#define DECLARE(name) extern const Component name;
#define LIST(name) &(name),

COMPONENTS(DECLARE)

const Component *const registry[] = {COMPONENTS(LIST) NULL};
