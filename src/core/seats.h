/* The children of each token in the order of the elements that they are in, so that a join need not look at them all.
 * A token between two elements is seated at NULL, which comes first. The order is made when it is first asked for. */
#pragma once

#include "core/tokens.h"

/* How many of the children of `parent` are at `element`. Compensable tokens have no seat. */
size_t seats_count(Record *record, int64_t parent, const Text *element);
/* The first child that is at `element` and past the number `after`, or else at a later element. */
const Token *seats_next(Record *record, int64_t parent, const Text *element, int64_t after);

static inline const Text *token_seat(const Token *token)
{
    return token->visit != 0 ? token->element : NULL;
}

/* For tokens.c: a token leaves its seat before it changes, and takes one afterwards. */
void seats_leave(Record *record, Token *token);
void seats_take(Record *record, Token *token);
