/* Pairs of a record's address and a value's digest, found by either. A pair takes about 40 bytes, which is a third of
 * what GLib's tables would need. */
#pragma once

#include "base/address.h"

typedef struct ValueTable ValueTable;

ValueTable *value_table_new(void);
void value_table_free(ValueTable *table);

/* `digest` is not 0. A pair may be there twice. */
void value_table_add(ValueTable *table, const Address *address, uint32_t digest);
bool value_table_has(const ValueTable *table, const Address *address);
/* Removes all pairs of that address. */
void value_table_forget(ValueTable *table, const Address *address);
/* Appends to an array of Address. Gives up, and returns false, if there are more than `most`. */
bool value_table_find(const ValueTable *table, uint32_t digest, size_t most, GArray *addresses);
