/* The stored form. It is released, so it may grow but never change.
 *
 * A value is one head byte and a body. The head's low five bits are the kind: a ValueType, or one of the three KIND_
 * below. Then come HEAD_NULL and HEAD_TRANSIENT. The top bit and the unused kinds are kept for later versions, and
 * this one refuses them.
 *
 *   Null                          nothing
 *   Boolean, whole numbers, dates a number, zigzag coded; nothing if it is null
 *   Double                        8 bytes of IEEE 754, little-endian; nothing if it is null
 *   String, Bytes, Json, Xml      a text; nothing if it is null
 *   File                          the same, then texts for its name, MIME type and encoding
 *   Object                        the same, then texts for its type name and format. None means the implied one
 *   A list that was built         a number, and that many values
 *   A map that was built          a number, and that many pairs of a text and a value
 *
 * A number is unsigned LEB128. A text is the number 0 for none, or its size plus one and then its bytes. */
#include "bpmn/value/internal.h"

enum {
    KIND_DATE_TIME = 29,
    KIND_LIST = 30,
    KIND_MAP = 31,
    HEAD_KIND = 0x1f,
    HEAD_NULL = 0x20,
    HEAD_TRANSIENT = 0x40,
    HEAD_RESERVED = 0x80,
};

static bool has_content(ValueType type)
{
    return type == VALUE_STRING || type >= VALUE_BYTES;
}

static void put_number(GString *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(out, (char)(number | 0x80));
    g_string_append_c(out, (char)number);
}

static void put_text(GString *out, const Text *text)
{
    put_number(out, text == NULL ? 0 : text->size + 1);
    if (text != NULL)
        g_string_append_len(out, text->data, (gssize)text->size);
}

static void put_simple(GString *out, const Value *value)
{
    if (value->type == VALUE_DOUBLE)
        g_string_append_len(out, (const char *)&(uint64_t){GUINT64_TO_LE((uint64_t)value->whole)}, sizeof(uint64_t));
    else if (has_content(value->type))
        put_text(out, value->content);
    else
        put_number(out, ((uint64_t)value->whole << 1) ^ (value->whole < 0 ? UINT64_MAX : 0));
}

static void put_value(GString *out, const Value *value)
{
    static const int kinds[] = {[SHAPE_DATE_TIME] = KIND_DATE_TIME, [SHAPE_LIST] = KIND_LIST, [SHAPE_MAP] = KIND_MAP};
    int kind = value->shape == SHAPE_USUAL ? (int)value->type : kinds[value->shape];
    g_string_append_c(out,
                      (char)(kind | (value->is_null ? HEAD_NULL : 0) | (value->is_transient ? HEAD_TRANSIENT : 0)));
    if (kind == KIND_LIST) {
        const GPtrArray *items = value->parts;
        put_number(out, items->len);
        for (guint i = 0; i < items->len; i++)
            put_value(out, items->pdata[i]);
    } else if (kind == KIND_MAP) {
        const GArray *members = value->parts;
        put_number(out, members->len);
        for (guint i = 0; i < members->len; i++) {
            put_text(out, g_array_index(members, NamedValue, i).name);
            put_value(out, g_array_index(members, NamedValue, i).value);
        }
    } else {
        if (!value->is_null)
            put_simple(out, value);
        for (size_t i = 0; i < value_detail_count(value->type); i++)
            put_text(out, value->details[i]);
    }
}

Text *value_store(const Value *value)
{
    g_autoptr(GString) out = g_string_sized_new(value_size(value) + 8);
    put_value(out, value);
    return text_new(out->str, out->len);
}

/* Once it is damaged, it gives zeros and nulls. */
typedef struct {
    const char *at;
    size_t left;
    bool is_damaged;
} Reader;

static const char *take_bytes(Reader *reader, size_t size)
{
    reader->is_damaged |= size > reader->left;
    if (reader->is_damaged)
        return NULL;
    reader->left -= size;
    reader->at += size;
    return reader->at - size;
}

static uint8_t take_byte(Reader *reader)
{
    const char *byte = take_bytes(reader, 1);
    return byte == NULL ? 0 : (uint8_t)*byte;
}

static uint64_t take_number(Reader *reader)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take_byte(reader);
        number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    reader->is_damaged = true;
    return 0;
}

static int64_t take_whole(Reader *reader)
{
    uint64_t number = take_number(reader);
    return (int64_t)((number >> 1) ^ -(number & 1));
}

static double take_double(Reader *reader)
{
    union {
        uint64_t bits;
        double real;
    } number = {0};
    for (int shift = 0; shift < 64; shift += 8)
        number.bits |= (uint64_t)take_byte(reader) << shift;
    return number.real;
}

static Text *take_text(Reader *reader)
{
    uint64_t size = take_number(reader);
    const char *bytes = size == 0 ? NULL : take_bytes(reader, size - 1);
    return bytes == NULL ? NULL : text_new(bytes, size - 1);
}

static Value *take_document(Reader *reader, ValueType type, bool is_null)
{
    g_autoptr(Text) content = is_null ? NULL : take_text(reader);
    reader->is_damaged |= !is_null && content == NULL;
    Value *value = value_document(type, content);
    for (size_t i = 0; i < value_detail_count(type); i++)
        value->details[i] = take_text(reader);
    return value;
}

static Value *take_value(Reader *reader, int depth);

static Value *take_list(Reader *reader, int depth)
{
    GPtrArray *items = value_array_new();
    for (uint64_t left = take_number(reader); left > 0 && !reader->is_damaged; left--)
        g_ptr_array_add(items, take_value(reader, depth + 1));
    return value_list(items);
}

static Value *take_map(Reader *reader, int depth)
{
    GArray *members = variables_new();
    for (uint64_t left = take_number(reader); left > 0 && !reader->is_damaged; left--) {
        g_autoptr(Text) name = take_text(reader);
        if (name == NULL)
            reader->is_damaged = true;
        else
            variables_add(members, name, take_value(reader, depth + 1));
    }
    return value_map(members);
}

static Value *take_body(Reader *reader, int kind, bool is_null, int depth)
{
    if (kind >= KIND_DATE_TIME && !is_null && (kind == KIND_DATE_TIME || depth < BUILT_DEPTH_MAX))
        return kind == KIND_LIST  ? take_list(reader, depth)
               : kind == KIND_MAP ? take_map(reader, depth)
                                  : value_date_time(take_whole(reader));
    reader->is_damaged |= kind > VALUE_OBJECT || (kind == VALUE_NULL && !is_null);
    if (reader->is_damaged)
        return value_null();
    if (has_content(kind))
        return take_document(reader, kind, is_null);
    if (is_null)
        return value_null_of(kind);
    if (kind == VALUE_DOUBLE)
        return value_double(take_double(reader));
    return kind == VALUE_BOOLEAN ? value_boolean(take_number(reader) != 0) : value_whole(kind, take_whole(reader));
}

static Value *take_value(Reader *reader, int depth)
{
    uint8_t head = take_byte(reader);
    reader->is_damaged |= (head & HEAD_RESERVED) != 0;
    Value *value = take_body(reader, head & HEAD_KIND, head & HEAD_NULL, depth);
    if (!(head & HEAD_TRANSIENT))
        return value;
    g_autoptr(Value) lasting = value;
    return value_with_transience(lasting, true);
}

Value *value_load(const Text *stored)
{
    Reader reader = {.at = text_string(stored), .left = text_size(stored), .is_damaged = text_string(stored) == NULL};
    g_autoptr(Value) value = take_value(&reader, 0);
    return reader.is_damaged || reader.left > 0 ? NULL : g_steal_pointer(&value);
}
