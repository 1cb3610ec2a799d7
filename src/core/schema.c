#include "core/schema.h"

#include "base/containers.h"
#include "core/seal.h"

#define MEMBER(Type, object, field) (*(Type *)((char *)(object) + (field)->offset))

/* A bit for each field that is not zero. Every entry passes here, so it does not branch on their values. */
static uint64_t find_set_fields(const Schema *schema, const void *object)
{
    uint64_t set = 0;
#pragma GCC unroll 8
    for (size_t i = schema->count; i > 0; i--) {
        const SchemaField *field = &schema->fields[i - 1];
        uint64_t word = 0;
        memcpy(&word, (const char *)object + field->offset, field->type == STORED_TEXT ? sizeof(Text *) : sizeof word);
        set += set + (word != 0);
    }
    return set;
}

static size_t pack_stored_text(Text *text, GString *out, Write *write)
{
    if (text->size <= INLINE_BYTES_MAX || write == NULL) {
        pack_text(out, text);
        return 0;
    }
    if (text->chunk == 0) {
        text->chunk = seal_chunk_number(write, text);
        write_add_chunk(write, (ChunkName){CHUNK_VALUE, (int64_t)text->chunk}, text);
    }
    pack_array(out, 2);
    pack_int(out, (int64_t)text->chunk);
    pack_int(out, (int64_t)text->size);
    return text->size;
}

/* With a `seal`, it reserves one for that field and tells where. */
static size_t pack_fields(const Schema *schema, const void *object, GString *out, Write *write, int sealed_field,
                          size_t *seal)
{
    uint64_t present = seal == NULL ? 0 : ((uint64_t)2 << (unsigned)sealed_field) - 1;
    present |= find_set_fields(schema, object);
    pack_map(out, (size_t)__builtin_popcountll(present) + (seal != NULL));
    size_t large = 0;
    for (; present != 0; present &= present - 1) {
        int index = __builtin_ctzll(present);
        const SchemaField *field = &schema->fields[index];
        if (seal != NULL && index == sealed_field)
            *seal = seal_reserve(out, (unsigned)index);
        pack_int(out, index);
        if (field->type == STORED_INT)
            pack_int(out, MEMBER(const int64_t, object, field));
        else if (field->type == STORED_REAL)
            pack_real(out, MEMBER(const double, object, field));
        else
            large += pack_stored_text(MEMBER(Text *const, object, field), out, write);
    }
    return large;
}

size_t schema_pack(const Schema *schema, const void *object, GString *out, Write *write)
{
    return pack_fields(schema, object, out, write, 0, NULL);
}

size_t schema_pack_sealed(const Schema *schema, const void *object, GString *out, Write *write, int field, size_t *seal)
{
    return pack_fields(schema, object, out, write, field, seal);
}

static Text *unpack_stored_text(const msgpack_object *value, GPtrArray *stubs)
{
    if (value->type == MSGPACK_OBJECT_STR)
        return text_new(value->via.str.ptr, value->via.str.size);
    int64_t chunk;
    int64_t size;
    if (value->type != MSGPACK_OBJECT_ARRAY || value->via.array.size != 2 ||
        !unpack_int(&value->via.array.ptr[0], &chunk) || !unpack_int(&value->via.array.ptr[1], &size))
        return NULL;
    Text *stub = text_stub((uint64_t)chunk, (size_t)size);
    if (stubs != NULL)
        g_ptr_array_add(stubs, text_ref(stub));
    return stub;
}

static bool unpack_field(const SchemaField *field, const msgpack_object *value, void *object, GPtrArray *stubs)
{
    if (field->type == STORED_INT)
        return unpack_int(value, &MEMBER(int64_t, object, field));
    if (field->type == STORED_REAL)
        return unpack_real(value, &MEMBER(double, object, field));
    Text **text = &MEMBER(Text *, object, field);
    text_unref(*text);
    *text = unpack_stored_text(value, stubs);
    return *text != NULL;
}

/* Indexes rise, but for that of a seal. So a struct whose seal is itself damaged does not pass for one without. */
static bool is_in_order(const msgpack_object_kv *pairs, size_t index)
{
    if (index == 0 || pairs[index].key.via.u64 > pairs[index - 1].key.via.u64)
        return true;
    const msgpack_object_kv *seal = &pairs[index - 1];
    return index <= 2 && seal->key.via.u64 == index - 1 && pairs[index].key.via.u64 == index - 1 &&
           seal->val.type == MSGPACK_OBJECT_NEGATIVE_INTEGER && seal_is_number(seal->val.via.i64);
}

bool schema_unpack(const Schema *schema, const msgpack_object *map, void *object, GPtrArray *stubs)
{
    if (map->type != MSGPACK_OBJECT_MAP)
        return false;
    for (size_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (pair->key.type != MSGPACK_OBJECT_POSITIVE_INTEGER || pair->key.via.u64 >= schema->count ||
            !is_in_order(map->via.map.ptr, i) ||
            !unpack_field(&schema->fields[pair->key.via.u64], &pair->val, object, stubs))
            return false;
    }
    return true;
}

void schema_retain(const Schema *schema, void *object)
{
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->fields[i].type == STORED_TEXT)
            text_ref(MEMBER(Text *, object, &schema->fields[i]));
    }
}

void schema_clear(const Schema *schema, void *object)
{
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->fields[i].type == STORED_TEXT)
            g_clear_pointer(&MEMBER(Text *, object, &schema->fields[i]), text_unref);
    }
}
