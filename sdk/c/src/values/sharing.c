#include "values/sharing.h"

#include "base/limits.h"

#include <glib.h>

typedef struct {
    GHashTable *finished; /* The shared values by their ids. One that is still being read is not there. */
    size_t added_size;
} Resolver;

/* Counts a further occurrence of `value` against the limits. */
static bool fits(Resolver *resolver, json_t *value, int depth)
{
    resolver->added_size += 2 + json_string_length(value);
    bool does_fit = resolver->added_size <= VALUE_BYTES_MAX && depth <= JSON_PARSER_MAX_DEPTH;
    for (size_t i = 0; does_fit && i < json_array_size(value); i++)
        does_fit = fits(resolver, json_array_get(value, i), depth + 1);
    for (void *at = json_object_iter(value); does_fit && at != NULL; at = json_object_iter_next(value, at)) {
        resolver->added_size += json_object_iter_key_len(at);
        does_fit = fits(resolver, json_object_iter_value(at), depth + 1);
    }
    return does_fit;
}

/* A copy, or NULL. */
static json_t *resolve(Resolver *resolver, json_t *value, int depth)
{
    const json_t *id = json_object_get(value, "id");
    const char *tag = json_is_integer(id) ? json_string_value(json_object_get(value, "$pawl")) : NULL;
    void *key = GSIZE_TO_POINTER(json_integer_value(id));
    if (g_strcmp0(tag, "ref") == 0) {
        json_t *earlier = g_hash_table_lookup(resolver->finished, key);
        return earlier != NULL && fits(resolver, earlier, depth) ? json_incref(earlier) : NULL;
    }
    if (g_strcmp0(tag, "shared") == 0 && json_object_get(value, "value") != NULL) {
        json_t *inner = resolve(resolver, json_object_get(value, "value"), depth);
        g_hash_table_insert(resolver->finished, key, inner);
        return inner;
    }
    json_t *copy = json_copy(value);
    int status = 0;
    for (size_t i = 0; status == 0 && i < json_array_size(copy); i++)
        status = json_array_set_new(copy, i, resolve(resolver, json_array_get(copy, i), depth + 1));
    for (void *at = json_object_iter(copy); status == 0 && at != NULL; at = json_object_iter_next(copy, at))
        status = json_object_iter_set_new(copy, at, resolve(resolver, json_object_iter_value(at), depth + 1));
    if (status != 0)
        g_clear_pointer(&copy, json_decref);
    return copy;
}

json_t *resolve_sharing(json_t *value)
{
    g_autoptr(GHashTable) finished = g_hash_table_new(NULL, NULL);
    json_t *resolved = resolve(&(Resolver){.finished = finished}, value, 1);
    if (resolved == NULL)
        return value;
    json_decref(value);
    return resolved;
}
