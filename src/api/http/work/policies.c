/* Policies, and their overrides. */
#include "bpmn/catalog/policies.h"

#include "api/http/commands.h"
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "engine/models/catalogs.h"

static void put_policy(GString *out, const Catalog *catalog, const char *id)
{
    json_auto_t *policy = catalog_describe_policy(catalog, id);
    g_autoptr(Text) text = policy_format(policy);
    put_value(out, NULL, text);
}

void get_policies(Exchange *exchange)
{
    int64_t limit = query_integer(exchange, "limit", 1, PAGE_ITEMS_MAX, PAGE_ITEMS_DEFAULT);
    g_autoptr(Text) cursor = query_text(exchange, "cursor", input_key);
    g_autoptr(Text) type = query_choice(exchange, "type", POLICY_KIND_NAMES);
    if (exchange->error != NULL || !engine_check_catalogs(exchange->engine, &exchange->error))
        return;
    const Catalog *catalog = engine_catalog(exchange->engine, exchange->space);
    g_autoptr(GPtrArray) ids = catalog_policy_ids(catalog);
    GString *out = g_string_new(NULL);
    const Text *last = NULL;
    bool has_more = false;
    begin_list(out);
    for (guint i = 0; i < ids->len && !has_more; i++) {
        const Text *id = ids->pdata[i];
        if ((cursor != NULL && text_compare(id, cursor) <= 0) ||
            (type != NULL && !g_str_has_prefix(id->data, type->data)))
            continue;
        has_more = limit-- == 0;
        if (!has_more)
            put_policy(out, catalog, (last = id)->data);
    }
    end_items(out, has_more ? last : NULL);
    end_object(out);
    respond_json(exchange, MHD_HTTP_OK, out);
}

/* The name in the path, or NULL with an error. */
static Text *read_name(Exchange *exchange, PolicyKind *kind)
{
    const char *name = policy_id_split(exchange->path + strlen("/v1/policies/"), kind);
    return exchange->error != NULL ? NULL : input_name("the name", name, strlen(name), &exchange->error);
}

void get_policy(Exchange *exchange)
{
    PolicyKind kind;
    g_autoptr(Text) name = read_name(exchange, &kind);
    if (name == NULL || !engine_check_catalogs(exchange->engine, &exchange->error))
        return;
    g_autoptr(Text) id = policy_id(kind, name->data);
    GString *out = g_string_new(NULL);
    put_policy(out, engine_catalog(exchange->engine, exchange->space), id->data);
    respond_json(exchange, MHD_HTTP_OK, out);
}

static void put_result(GString *out, const Command *command, G_GNUC_UNUSED const Verdict *verdict)
{
    const CatalogChange *change = command->action;
    put_policy(out, change->result, json_object_iter_key(json_object_iter(change->layers)));
}

/* A repeat changes nothing, so it needs no command id. */
static void edit(Exchange *exchange, PolicyEdit how, const json_t *layer)
{
    PolicyKind kind;
    g_autoptr(Text) name = read_name(exchange, &kind);
    json_t *checked = name == NULL ? NULL : policy_check(kind, name->data, layer, &exchange->error);
    if (checked == NULL)
        return;
    g_autoptr(Text) id = policy_id(kind, name->data);
    json_auto_t *layers = json_pack("{s:o}", id->data, checked);
    Command command = {.space = text_ref(exchange->space)};
    catalog_policies_attach(&command, how, layers);
    exchange_submit(exchange, &command, (Answering){.status = MHD_HTTP_OK, .from_verdict = put_result});
}

static void edit_with_body(Exchange *exchange, PolicyEdit how)
{
    Fragment body = body_without_mark(exchange->upload->str, exchange->upload->len);
    json_auto_t *layer = policy_parse("the body", body.text, body.size, &exchange->error);
    if (layer != NULL)
        edit(exchange, how, layer);
}

void patch_policy(Exchange *exchange)
{
    edit_with_body(exchange, EDIT_PATCH);
}

void put_policy_override(Exchange *exchange)
{
    edit_with_body(exchange, EDIT_REPLACE);
}

void delete_policy(Exchange *exchange)
{
    g_autoptr(Text) members = query_text(exchange, "members", input_name);
    bool forgets = query_flag(exchange, "declared");
    if (exchange->error == NULL && members != NULL && forgets)
        fail(&exchange->error, PAWL_ERROR_INVALID, "give \"members\" or \"declared\", and not both");
    json_auto_t *layer = json_object();
    g_auto(GStrv) names = g_strsplit(members != NULL ? members->data : "", ",", -1);
    for (char **name = names; *name != NULL; name++)
        json_object_set_new(layer, *name, json_null());
    edit(exchange, members != NULL ? EDIT_UNSET : forgets ? EDIT_FORGET : EDIT_REPLACE, layer);
}
