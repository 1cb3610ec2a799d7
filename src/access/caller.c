#include "access/caller.h"

#include "base/error.h"

#define ONLY(role) (1U << (role))
#define OPERATORS (ONLY(ROLE_OPERATOR) | ONLY(ROLE_ADMIN))
#define CLIENTS (ONLY(ROLE_CLIENT) | ONLY(ROLE_AGENT) | OPERATORS)
#define ALL_ROLES (ONLY(ROLE_VIEWER) | CLIENTS)

const char *const ROLE_NAMES[] = {"viewer", "client", "agent", "operator", "admin", NULL};

static const struct {
    const char *wording;
    unsigned roles;
    bool is_in_namespace;
} NEEDS[] = {
    {"a right that no role has", 0, false},
    [NEED_NOTHING] = {"nothing", ALL_ROLES, false},
    [NEED_TOKEN] = {"a token", ALL_ROLES, false},
    [NEED_SOME_ADMIN] = {"the role admin", ONLY(ROLE_ADMIN), false},
    [NEED_CLUSTER] = {"an admin of all namespaces", ONLY(ROLE_ADMIN), false},
    [NEED_VIEWER] = {"a token", ALL_ROLES, true},
    [NEED_CLIENT] = {"the role client, agent, operator or admin", CLIENTS, true},
    [NEED_AGENT] = {"the role agent or admin", ONLY(ROLE_AGENT) | ONLY(ROLE_ADMIN), true},
    [NEED_OPERATOR] = {"the role operator or admin", OPERATORS, true},
    [NEED_ADMIN] = {"the role admin", ONLY(ROLE_ADMIN), true},
};

bool role_parse(const char *name, Role *role)
{
    for (Role each = 0; ROLE_NAMES[each] != NULL; each++) {
        if (g_strcmp0(name, ROLE_NAMES[each]) == 0) {
            *role = each;
            return true;
        }
    }
    return false;
}

Caller *caller_new(void)
{
    return g_atomic_rc_box_new0(Caller);
}

Caller *caller_ref(Caller *caller)
{
    return caller == NULL ? NULL : g_atomic_rc_box_acquire(caller);
}

static void caller_clear(void *data)
{
    Caller *caller = data;
    text_unref(caller->id);
    text_unref(caller->name);
    g_clear_pointer(&caller->spaces, g_ptr_array_unref);
}

void caller_unref(Caller *caller)
{
    if (caller != NULL)
        g_atomic_rc_box_release_full(caller, caller_clear);
}

bool caller_may(const Caller *caller, Need need)
{
    if (caller == NULL)
        return need == NEED_NOTHING;
    return (NEEDS[need].roles & ONLY(caller->role)) != 0 && (need != NEED_CLUSTER || caller->spaces == NULL);
}

bool caller_sees(const Caller *caller, const Text *space)
{
    if (caller == NULL || caller->spaces == NULL)
        return caller != NULL;
    for (guint i = 0; space != NULL && i < caller->spaces->len; i++) {
        if (text_equal(caller->spaces->pdata[i], space))
            return true;
    }
    return false;
}

bool caller_check(const Caller *caller, Need need, const Text *space, GError **error)
{
    if (caller == NULL)
        return need == NEED_NOTHING || fail(error, PAWL_ERROR_UNAUTHORIZED, "this server needs a token");
    if (!caller_may(caller, need))
        return fail(error, PAWL_ERROR_FORBIDDEN, "this needs %s, and the token has the role %s%s", NEEDS[need].wording,
                    ROLE_NAMES[caller->role], need == NEED_CLUSTER && caller->spaces != NULL ? " in only some" : "");
    if (!NEEDS[need].is_in_namespace || caller_sees(caller, space))
        return true;
    g_autoptr(GString) own = g_string_new(NULL);
    for (guint i = 0; i < caller->spaces->len; i++)
        g_string_append_printf(own, "%s\"%s\"", i == 0 ? "" : ", ", text_string(caller->spaces->pdata[i]));
    return fail(error, PAWL_ERROR_FORBIDDEN, "the token is not for the namespace \"%s\", but only for %s",
                text_string(space), own->str);
}

const char *caller_home(const Caller *caller)
{
    bool has_one = caller != NULL && caller->spaces != NULL && caller->spaces->len == 1;
    return has_one ? text_string(caller->spaces->pdata[0]) : "default";
}
