/* How each entry changes a record. Loading and stepping share this, so they cannot disagree. */
#pragma once

#include "core/record.h"

/* Returns false for an entry that does not fit the record, which only a damaged store can bring about. */
bool record_apply(Record *record, const Entry *entry);
