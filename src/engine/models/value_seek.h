/* Finds the records that may have some values in their variables, for a scan that would otherwise read them all.
 * The two compete: the scan goes on, and as it does it pays for building the index. So it never takes much longer than
 * it would have, and a short one builds nothing. */
#pragma once

#include "base/reading.h"
#include "bpmn/value/value.h"
#include "store/store.h"

/* All zero at first. */
typedef struct {
    GArray *wants;
    GArray *leads; /* Of Address, each once. NULL until it has found them. */
} ValueSeek;

void value_seek_clear(ValueSeek *seek);
/* Each record that is sought has a variable of that name which is value_equal to `value`. */
void value_seek_want(ValueSeek *seek, Text *name, const Value *value);
/* Call it on the store's thread before each part of the scan, which has `passed` that many records. False on an error.
 */
bool value_seek_go_on(ValueSeek *seek, Store *store, int64_t passed, GError **error);
/* Says that up to `count` leads from the index `first` on are about to be read. */
void value_seek_pin(const ValueSeek *seek, Store *store, guint first, guint count);

/* For QUESTION_VALUES. */
bool answer_values(Reading *fields, Store *store, GString *rows, GError **error);
