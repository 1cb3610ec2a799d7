/* Where a record lives, and the ids that users see. Both follow from names by arithmetic alone. */
#pragma once

#include "base/text.h"

/* A hash that covers the namespace. Its first byte is the partition. */
typedef struct {
    uint8_t bytes[16];
} Address;

/* One run at an address. Ordinals count from 1; in a command, 0 means the latest run. */
typedef struct {
    Address address;
    uint32_t ordinal;
} InstanceId;

typedef struct {
    char text[32 + 1 + 10 + 1];
} IdText;

/* The partition depends on namespace and key alone, so all workflows about one order share it. */
Address address_of_key(const Text *space, const Text *workflow, const Text *key);
/* For a start with no key. */
Address address_of_command(const Text *space, const Text *command_id);

bool address_equal(const Address *a, const Address *b);
guint address_hash(const Address *address);
/* A table keyed by `const Address *`, which must point into the value. */
GHashTable *address_table_new(GDestroyNotify free_value);

IdText id_format(const InstanceId *id);
bool id_parse(const char *text, size_t size, InstanceId *id);

/* A digest of `size` bytes that is positive, and fit to be stored and compared. */
int64_t digest(const void *bytes, size_t size);
