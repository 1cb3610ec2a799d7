#include "base/text.h"

#include "base/limits.h"

#include <string.h>

static Text *text_allocate(size_t size)
{
    Text *text = g_malloc(sizeof *text + size + 1);
    text->references = 1;
    text->size = size;
    text->data = text->inside;
    text->chunk = 0;
    text->inside[size] = '\0';
    return text;
}

Text *text_new(const void *data, size_t size)
{
    Text *text = text_allocate(size);
    if (size > 0)
        memcpy(text->inside, data, size);
    return text;
}

Text *text_from(const char *string)
{
    return string == NULL ? NULL : text_new(string, strlen(string));
}

Text *text_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *string = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return text_from(string);
}

Text *text_join(const char *first, size_t count, const Text *const parts[])
{
    size_t size = strlen(first) + count;
    for (size_t i = 0; i < count; i++)
        size += text_size(parts[i]);
    Text *text = text_allocate(size);
    char *end = stpcpy(text->inside, first);
    for (size_t i = 0; i < count; i++) {
        *end++ = SEPARATOR[0];
        if (parts[i] != NULL)
            end = mempcpy(end, parts[i]->data, parts[i]->size);
    }
    return text;
}

Text *text_stub(uint64_t chunk, size_t size)
{
    Text *text = text_allocate(0);
    text->size = size;
    text->data = NULL;
    text->chunk = chunk;
    return text;
}

void text_fill(Text *stub, const Text *content)
{
    stub->size = content->size;
    stub->data = g_memdup2(content->data, content->size + 1);
}

Text *text_detach(Text *text)
{
    return text_size(text) > INLINE_BYTES_MAX ? text_new(text->data, text->size) : text_ref(text);
}

Text *text_ref(Text *text)
{
    if (text != NULL)
        g_atomic_int_inc(&text->references);
    return text;
}

void text_unref(Text *text)
{
    if (text == NULL || !(text_is_unshared(text) || g_atomic_int_dec_and_test(&text->references)))
        return;
    if (text->data != text->inside)
        g_free(text->data);
    g_free(text);
}

void text_set(Text **place, Text *text)
{
    Text *old = *place;
    *place = text_ref(text);
    text_unref(old);
}

bool text_equal(const Text *a, const Text *b)
{
    return a == b || (a != NULL && b != NULL && a->size == b->size && memcmp(a->data, b->data, a->size) == 0);
}

int text_compare(const Text *a, const Text *b)
{
    return g_strcmp0(text_string(a), text_string(b));
}

bool text_is(const Text *text, const char *string)
{
    return text != NULL && strcmp(text->data, string) == 0;
}

static guint hash_key(gconstpointer key)
{
    return g_str_hash(((const Text *)key)->data);
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    return text_equal(a, b);
}

GHashTable *text_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_key, keys_equal, (GDestroyNotify)text_unref, free_value);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32U;
}

guint group_hash(gconstpointer text)
{
    const Text *group = text;
    uint64_t word;
    if (group->size < sizeof word)
        return hash_key(group);
    uint64_t hash = group->size;
    size_t last = group->size - sizeof word;
    for (size_t at = 0; at < last; at += sizeof word) {
        memcpy(&word, group->data + at, sizeof word);
        hash = mix(hash, word);
    }
    memcpy(&word, group->data + last, sizeof word);
    return (guint)mix(hash, word);
}

GHashTable *group_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(group_hash, keys_equal, (GDestroyNotify)text_unref, free_value);
}
