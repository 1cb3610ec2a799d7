/* A model takes values apart, and a part must not be left with a `ref` to an object that stands in another. */
#include "bpmn/value/references.h"
#include "base/limits.h"
#include "bpmn/value/internal.h"

#include <jansson.h>

#define SHARED_HEAD "{\"$pawl\":\"shared\",\"id\":"
#define REF_HEAD "{\"$pawl\":\"ref\",\"id\":"
#define VALUE_NAME ",\"value\":"
#define ID_DIGITS_MAX 9

/* A shared object, by its place in the output. */
typedef struct {
    guint id;
    size_t start;
    size_t size;
    int depth;   /* Of the containers around it. */
    int deepest; /* That is reached inside it. */
} Shared;

typedef struct {
    const char *at;
    const char *end;
    GString *out;
    GArray *open;
    GHashTable *closed;
    int depth;
} Expansion;

static bool has_text(const char *at, const char *end, const char *text)
{
    return (size_t)(end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

/* Passes over `head`, an id and `tail`, if they come next. SDKs write the forms in just this way. */
static bool take_form(Expansion *expansion, const char *head, const char *tail, guint *id)
{
    if (!has_text(expansion->at, expansion->end, head))
        return false;
    const char *at = expansion->at + strlen(head);
    *id = 0;
    for (int digits = 0; at < expansion->end && g_ascii_isdigit(*at) && digits < ID_DIGITS_MAX; digits++)
        *id = *id * 10 + (guint)(*at++ - '0');
    if (!has_text(at, expansion->end, tail))
        return false;
    expansion->at = at + strlen(tail);
    return true;
}

static Shared *innermost(const Expansion *expansion)
{
    GArray *open = expansion->open;
    return open->len == 0 ? NULL : &g_array_index(open, Shared, open->len - 1);
}

static bool reach(const Expansion *expansion, int depth)
{
    Shared *shared = innermost(expansion);
    if (shared != NULL)
        shared->deepest = MAX(shared->deepest, depth);
    return depth < JSON_PARSER_MAX_DEPTH;
}

static bool repeat(Expansion *expansion, guint id)
{
    const Shared *shared = g_hash_table_lookup(expansion->closed, GUINT_TO_POINTER(id));
    if (shared == NULL || expansion->out->len + shared->size > VALUE_BYTES_MAX)
        return false;
    g_string_append_len(expansion->out, expansion->out->str + shared->start, (gssize)shared->size);
    return reach(expansion, expansion->depth + shared->deepest - shared->depth);
}

static bool close_shared(Expansion *expansion)
{
    Shared *shared = g_memdup2(innermost(expansion), sizeof(Shared));
    g_array_set_size(expansion->open, expansion->open->len - 1);
    shared->size = expansion->out->len - shared->start;
    g_hash_table_insert(expansion->closed, GUINT_TO_POINTER(shared->id), shared);
    expansion->at++;
    return reach(expansion, shared->deepest);
}

static bool expand_next(Expansion *expansion)
{
    guint id;
    char next = *expansion->at;
    if (next == '{' && take_form(expansion, REF_HEAD, "}", &id))
        return repeat(expansion, id);
    if (next == '{' && take_form(expansion, SHARED_HEAD, VALUE_NAME, &id)) {
        Shared shared = {id, expansion->out->len, 0, expansion->depth, expansion->depth};
        g_array_append_val(expansion->open, shared);
        return true;
    }
    const Shared *shared = innermost(expansion);
    if (shared != NULL && shared->depth == expansion->depth && (next == '}' || next == ','))
        return next == '}' && close_shared(expansion);
    size_t size = 1;
    if (next == '"')
        size = fragment_first((Fragment){expansion->at, (size_t)(expansion->end - expansion->at)}).size;
    g_string_append_len(expansion->out, expansion->at, (gssize)size);
    expansion->at += size;
    expansion->depth += (next == '{' || next == '[') - (next == '}' || next == ']');
    return size > 0 && reach(expansion, expansion->depth);
}

Text *references_expand(Fragment json)
{
    if (json.size == 0 || memmem(json.text, json.size, REF_HEAD, strlen(REF_HEAD)) == NULL)
        return NULL;
    g_autoptr(GString) out = g_string_sized_new(json.size);
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(Shared));
    g_autoptr(GHashTable) closed = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Expansion expansion = {json.text, json.text + json.size, out, open, closed, 0};
    while (expansion.at < expansion.end)
        if (!expand_next(&expansion))
            return NULL;
    return text_new(out->str, out->len);
}
