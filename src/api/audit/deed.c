#include "api/audit/deed.h"

#include "base/secrets.h"

#define CHARACTERS_MAX 255
#define LIST_ITEMS_MAX 20

static const char *const DETAILS[] = {
    "workflow",
    "version",
    "group",
    "kind",
    "action",
    "name",
    "step",
    "until",
    "limit",
    "keep",
    "archive",
    "cascade",
    "partitions",
    "to",
    "repair",
    "role",
    "suspended",
    "retries",
    "priority",
    "historyTimeToLive",
    "processDefinitionId",
    "processDefinitionKey",
    "processInstanceIds",
    "historicProcessInstanceIds",
    "jobIds",
    "externalTaskIds",
};

static json_t *shown_text(const char *text)
{
    if (text == NULL)
        return json_null();
    g_autofree char *hidden = secrets_hide(text);
    g_autofree char *valid = g_utf8_make_valid(hidden, -1);
    if (g_utf8_strlen(valid, -1) > CHARACTERS_MAX)
        *g_utf8_offset_to_pointer(valid, CHARACTERS_MAX) = '\0';
    return json_string(valid);
}

/* NULL for what is no text, number or flag. */
static json_t *shown_scalar(const json_t *value)
{
    if (json_is_string(value))
        return shown_text(json_string_value(value));
    return json_is_number(value) || json_is_boolean(value) ? json_deep_copy(value) : NULL;
}

static void add_detail(json_t *details, const json_t *arguments, const char *name)
{
    const json_t *value = json_object_get(arguments, name);
    json_t *shown = json_is_array(value) ? json_array() : shown_scalar(value);
    for (size_t i = 0; i < MIN(json_array_size(value), LIST_ITEMS_MAX); i++)
        json_array_append_new(shown, shown_scalar(json_array_get(value, i)));
    if (shown != NULL)
        json_object_set_new(details, name, shown);
}

/* A token writes only to the logs of its own namespaces. One that is for all can name any, so its refusals have no
 * log of their own in each. */
static bool is_of_cluster(const Deed *deed, bool is_refused)
{
    if (deed->space == NULL || !caller_sees(deed->caller, deed->space))
        return true;
    return caller_sees(deed->caller, NULL) && (is_refused || deed->need < NEED_VIEWER);
}

static Text *find_log(const Deed *deed, bool is_refused)
{
    return is_of_cluster(deed, is_refused) ? text_from(AUDIT_OF_CLUSTER) : text_ref((Text *)deed->space);
}

static json_t *describe(const Deed *deed)
{
    json_t *details = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(DETAILS); i++)
        add_detail(details, deed->arguments, DETAILS[i]);
    /* Those of a new token, which no one namespace may learn of. */
    if (is_of_cluster(deed, false))
        add_detail(details, deed->arguments, "namespaces");
    const Caller *token = deed->caller != NULL && deed->caller->id != NULL ? deed->caller : NULL;
    bool names_space = deed->need >= NEED_VIEWER || !is_of_cluster(deed, false);
    return json_pack("{ss? so ss? ss? so ss ss so so}", "tokenId", token == NULL ? NULL : token->id->data, "tokenName",
                     shown_text(token == NULL ? NULL : text_string(token->name)), "role",
                     token == NULL ? NULL : ROLE_NAMES[token->role], "peer", deed->peer, "namespace",
                     shown_text(names_space ? text_string(deed->space) : NULL), "api", deed->api, "action",
                     deed->action, "target", shown_text(deed->target), "details", details);
}

AuditEntry *deed_open(Engine *engine, const Deed *deed)
{
    g_autoptr(Text) log = find_log(deed, false);
    bool is_anyones = deed->need == NEED_NOTHING || deed->need == NEED_TOKEN || deed->need == NEED_CLIENT;
    return audit_open(engine, log, is_anyones ? AUDIT_CONTROLS : AUDIT_ACTS, describe(deed), deed->near);
}

void deed_set_target(AuditEntry *entry, const char *target)
{
    if (json_is_null(json_object_get(audit_facts(entry), "target")))
        json_object_set_new(audit_facts(entry), "target", shown_text(target));
}

void deed_refuse(Engine *engine, const Deed *deed, const char *code)
{
    g_autoptr(Text) log = find_log(deed, true);
    int64_t omitted = 0;
    if (!audit_admits_refusal(engine, log, &omitted))
        return;
    json_t *facts = describe(deed);
    if (omitted > 0)
        json_object_set_new(json_object_get(facts, "details"), "omitted", json_integer(omitted));
    audit_close(audit_open(engine, log, AUDIT_REFUSALS, facts, NULL), code, NULL, NULL);
}
