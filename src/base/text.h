/* Immutable, shared bytes: names, users' JSON values and stored chunks. NULL stands for "none" throughout. */
#pragma once

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>

/* Joins names into one text. No name may contain it. */
#define SEPARATOR "\x1f"

typedef struct {
    int references;
    size_t size;
    char *data;     /* Ends with a NUL. NULL in a stub: a value that has not been read from its chunk. */
    uint64_t chunk; /* Where the record that holds this value has stored it, or 0. */
    char inside[];
} Text;

Text *text_new(const void *data, size_t size);
Text *text_from(const char *string);
Text *text_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* `first` and `count` more parts with SEPARATOR between them. A NULL part counts as empty. */
Text *text_join(const char *first, size_t count, const Text *const parts[]);
Text *text_stub(uint64_t chunk, size_t size);
void text_fill(Text *stub, const Text *content);
/* The same value for another record, which must store it in a chunk of its own. */
Text *text_detach(Text *text);

Text *text_ref(Text *text);
void text_unref(Text *text);
/* Makes `*place` a new reference to `text`, and lets go of what it held. */
void text_set(Text **place, Text *text);

bool text_equal(const Text *a, const Text *b);
int text_compare(const Text *a, const Text *b);
bool text_is(const Text *text, const char *string);

/* Control characters, and those that break a line or reverse its direction. */
static inline bool character_is_unsafe(gunichar c)
{
    return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

static inline bool text_is_unshared(const Text *text)
{
    return g_atomic_int_get(&text->references) == 1;
}

static inline const char *text_string(const Text *text)
{
    return text == NULL ? NULL : text->data;
}

static inline size_t text_size(const Text *text)
{
    return text == NULL ? 0 : text->size;
}

/* A table keyed by Text. It owns one reference to each key. */
GHashTable *text_table_new(GDestroyNotify free_value);

/* The same for the hot path, where keys are groups. Its hash takes eight bytes at a time. */
GHashTable *group_table_new(GDestroyNotify free_value);
guint group_hash(gconstpointer text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Text, text_unref)
