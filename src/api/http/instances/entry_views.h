/* How the entries of a history look over HTTP. */
#pragma once

#include "core/entry.h"

/* What the history calls an entry, or NULL if it leaves it out. `has_tokens` adds the bare moves of tokens. */
const char *entry_type_shown(const Entry *entry, bool has_tokens);
/* The entry must be one that is shown. `cursor` is its place, which is shown if its value is left out. */
void put_entry(GString *out, const Entry *entry, int64_t cursor);
