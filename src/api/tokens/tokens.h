/* Making, listing and revoking tokens, for /v1/tokens and for a command that has the store itself. */
#pragma once

#include "access/access.h"
#include "api/http/body.h"

#define TOKEN_FIELDS "role namespaces name expires"
/* They fit in one page of a list. */
#define STORED_TOKENS_MAX 1000

typedef struct {
    Engine *engine;
    const Access *access;
    Caller *caller; /* An admin, or NULL for whoever has the store. */
    const char *id;
    const Body *body;
    /* Called once, maybe at once, with JSON to free or with an error. A revocation has neither. */
    void (*answer)(void *context, GString *json, const GError *error);
    void *context;
    size_t limit; /* Of a list, or 0 for all. */
    const Text *cursor;
} TokenQuestion;

/* The question need last only until this returns. */
typedef void (*TokenAsking)(const TokenQuestion *question);

void tokens_create(const TokenQuestion *question);
void tokens_list(const TokenQuestion *question);
void tokens_revoke(const TokenQuestion *question);
/* Ends all logins with the caller's own token, which may have any role. */
void tokens_log_out(const TokenQuestion *question);

/* The members of a token's object. */
void put_caller(GString *out, const Caller *caller);
