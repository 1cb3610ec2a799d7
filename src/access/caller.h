/* Who is asking, and what that allows. docs/access.md has the table of routes and roles. */
#pragma once

#include "base/text.h"

/* Stored by name. */
typedef enum {
    ROLE_VIEWER,
    ROLE_CLIENT,
    ROLE_AGENT,
    ROLE_OPERATOR,
    ROLE_ADMIN,
} Role;

/* By Role, and then NULL. */
extern const char *const ROLE_NAMES[];
/* `name` may be NULL. */
bool role_parse(const char *name, Role *role);

/* What a route or a message asks of its caller. Nobody meets 0, so a row that forgets its need is closed. */
typedef enum {
    NEED_NOTHING = 1,
    /* These three are about no one namespace, so the handler must keep to those that the caller sees. */
    NEED_TOKEN,
    NEED_SOME_ADMIN,
    NEED_CLUSTER, /* An admin of all namespaces. */
    /* That role, or one that includes it, in the request's namespace. */
    NEED_VIEWER,
    NEED_CLIENT,
    NEED_AGENT,
    NEED_OPERATOR,
    NEED_ADMIN,
} Need;

/* A token's rights. It is immutable, and any thread may read it while it holds a reference. */
typedef struct {
    Text *id;   /* The token's. NULL on an open server, where everybody is an admin of all namespaces. */
    Text *name; /* Optional. */
    Role role;
    GPtrArray *spaces; /* Of Text, or NULL for all. */
    int64_t created;
    int64_t expires; /* 0 for never. */
} Caller;

/* A viewer of all namespaces, for its maker to fill in. */
Caller *caller_new(void);
/* These two take NULL. */
Caller *caller_ref(Caller *caller);
void caller_unref(Caller *caller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Caller, caller_unref)

/* A NULL `caller` has shown no token, and so sees nothing and meets only NEED_NOTHING. */
bool caller_may(const Caller *caller, Need need);
/* A NULL `space` stands for all namespaces. */
bool caller_sees(const Caller *caller, const Text *space);
/* Both of those, with a PAWL_ERROR_FORBIDDEN that says what is lacking. */
bool caller_check(const Caller *caller, Need need, const Text *space, GError **error);
/* The namespace of a request that names none: the token's if it has only one, and otherwise "default". */
const char *caller_home(const Caller *caller);
