/* Turns entries into the replay items of docs/protocol.md. */
#pragma once

#include "core/record.h"

/* Returns how many items it has written: none for an entry that replay does not need. `key` is the record's. */
size_t pack_replay_item(GString *out, const Entry *entry, const Text *key);

/* Writes the `activate` message for a record that wants a decision. */
void pack_activation(GString *out, const Record *record, bool wants_history);
