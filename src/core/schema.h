/* Describes a struct once, for storing, copying and freeing it.
 *
 * A struct is stored as a MessagePack map from a field's index in its schema to its value, without the fields that
 * are zero. So fields may be added at the end of a schema, and never moved or removed. A value over
 * INLINE_BYTES_MAX is stored as [chunk, size]. */
#pragma once

#include "base/limits.h"
#include "base/pack.h"
#include "base/write.h"

/* The kinds of ChunkName. They are stored. */
enum {
    CHUNK_VALUE = 1,
    CHUNK_HISTORY = 2,
    CHUNK_RUN = 3,
    CHUNK_UNDELIVERABLE = 4
};

typedef enum {
    STORED_INT,
    STORED_REAL,
    STORED_TEXT
} StoredType;

typedef struct {
    StoredType type;
    size_t offset;
} SchemaField;

typedef struct {
    const SchemaField *fields;
    size_t count;
} Schema;

#define FIELD_TYPE(member) _Generic((member), int64_t : STORED_INT, double : STORED_REAL, Text * : STORED_TEXT)
#define FIELD(Type, member)                                                                                            \
    {                                                                                                                  \
        FIELD_TYPE(((Type *)NULL)->member), offsetof(Type, member)                                                     \
    }
#define SCHEMA(fields)                                                                                                 \
    {                                                                                                                  \
        (fields), G_N_ELEMENTS(fields)                                                                                 \
    }

/* Large values that have no chunk yet get one in `write`, or stay inline if that is NULL. Returns the size of all the
 * large values. */
size_t schema_pack(const Schema *schema, const void *object, GString *out, Write *write);

/* The same with a blank seal (see seal.h) for an integer field, whose place goes to `seal`. */
size_t schema_pack_sealed(const Schema *schema, const void *object, GString *out, Write *write, int field,
                          size_t *seal);

/* Fills a zeroed `object`, which must be cleared even on failure. A large value becomes a stub, and a reference to
 * it goes to `stubs` unless that is NULL. */
bool schema_unpack(const Schema *schema, const msgpack_object *map, void *object, GPtrArray *stubs);

/* Takes a reference to each text, after a plain copy of the struct. */
void schema_retain(const Schema *schema, void *object);
void schema_clear(const Schema *schema, void *object);
