// The writer behind every file format. A format adds its options and a FileFormat.
#pragma once

#include "component/writer.h"
#include "tasks/writers/file/layout.h"

MUST_CHECK bool file_writer_check(const FileFormat *format, const OutputSettings *settings, const Host *host,
                                  const Schema *schema, bool known, Error *error);
MUST_CHECK bool file_writer_open(const FileFormat *format, const OutputSettings *settings, const Host *host,
                                 const Schema *schema, void **opened, WriterTraits *traits, Error *error);

// The members of the WriterClass.
WriterNature file_writer_nature(const void *settings);
bool file_writer_begin(void *opened, Db *db, Error *error);
void *file_writer_payload_create(void *writer);
void file_writer_payload_clear(void *cleared);
void file_writer_payload_destroy(void *destroyed);
void file_writer_convert(void *opened, Batch *batch);
void file_writer_encode(void *opened, void *filled, const Batch *batch);
bool file_writer_send(void *opened, void *filled, Db *db, Shipment *shipment, Error *error);
bool file_writer_finish(void *opened, Db *db, Scope *values, Error *error);
void file_writer_close(void *opened);

// Defines the Component NAME_writer from the FileFormat NAME_format and the table NAME_options. The component's other
// members follow the name.
#define FILE_WRITER(format_name, ...)                                                                                  \
    static bool format_name##_check(const void *settings, const Host *host, Schema *schema, bool *known,               \
                                    Error *error) {                                                                    \
        return file_writer_check(&format_name##_format, settings, host, schema, *known, error);                        \
    }                                                                                                                  \
    static bool format_name##_open(const void *settings, const Host *host, const Schema *schema, UNUSED Db *db,        \
                                   void **writer, WriterTraits *traits, Error *error) {                                \
        return file_writer_open(&format_name##_format, settings, host, schema, writer, traits, error);                 \
    }                                                                                                                  \
    const Component format_name##_writer = {.kind = COMPONENT_WRITER,                                                  \
                                            .name = #format_name,                                                      \
                                            .options = format_name##_options,                                          \
                                            .check = format_name##_check,                                              \
                                            .writer =                                                                  \
                                                &(const WriterClass){.nature = file_writer_nature,                     \
                                                                     .open = format_name##_open,                       \
                                                                     .begin = file_writer_begin,                       \
                                                                     .payload_create = file_writer_payload_create,     \
                                                                     .payload_clear = file_writer_payload_clear,       \
                                                                     .payload_destroy = file_writer_payload_destroy,   \
                                                                     .convert = file_writer_convert,                   \
                                                                     .encode = file_writer_encode,                     \
                                                                     .send = file_writer_send,                         \
                                                                     .finish = file_writer_finish,                     \
                                                                     .close = file_writer_close},                      \
                                            __VA_ARGS__}
