/* One token: what its holder shows, and what is stored of it. */
#pragma once

#include "access/caller.h"

#define TOKEN_ID_CHARS 12
#define TOKEN_HASH_BYTES 32

typedef struct {
    Caller *caller;
    uint8_t hash[TOKEN_HASH_BYTES];
    int64_t logouts; /* A login counts until this rises. It is a time, which frequent logouts push into the future. */
    Text *stored;
} StoredToken;

/* Gives `caller` an id. Returns the token for its holder, and sets `stored` to the text for the store. */
char *token_mint(Caller *caller, Text **stored);
/* NULL if `stored` cannot be read, as when a later release has given it a new role. */
StoredToken *token_load(const char *id, Text *stored);
/* Its text for the store, with that member changed. */
Text *token_with_logouts(const StoredToken *token, int64_t logouts);
void stored_token_free(void *token);

/* False if `shown` has not the shape of a token. */
bool token_read_id(const char *shown, char id[TOKEN_ID_CHARS + 1]);
bool token_matches(const StoredToken *token, const char *shown);
