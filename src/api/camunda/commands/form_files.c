#include "api/camunda/commands/form_files.h"

#include "base/error.h"

#include <jansson.h>

static const Resource *find_by_key(const Deployment *deployment, const Text *key, GError **error)
{
    static const char *const PREFIXES[] = {"deployment:", "embedded:deployment:", "camunda-forms:deployment:"};
    for (size_t i = 0; i < G_N_ELEMENTS(PREFIXES); i++) {
        if (!g_str_has_prefix(key->data, PREFIXES[i]))
            continue;
        const Resource *file = deployment_resource(deployment, key->data + strlen(PREFIXES[i]));
        if (file == NULL)
            fail(error, PAWL_ERROR_INVALID, "The form with the key '%s' is not in the deployment", key->data);
        return file;
    }
    fail(error, PAWL_ERROR_INVALID, "The form key '%s' does not reference a deployed form", key->data);
    return NULL;
}

static const Resource *find_by_id(const Deployment *deployment, const Text *id)
{
    for (guint i = 0; i < deployment->resources->len; i++) {
        const Resource *file = deployment->resources->pdata[i];
        if (!g_str_has_suffix(file->name->data, ".form") || strstr(file->bytes->data, id->data) == NULL)
            continue;
        json_auto_t *form = json_loadb(file->bytes->data, file->bytes->size, 0, NULL);
        if (g_strcmp0(json_string_value(json_object_get(form, "id")), id->data) == 0)
            return file;
    }
    return NULL;
}

/* A form's versions are the tenant's deployments that have it, counted from the oldest. */
static const Resource *find_by_reference(const Catalog *catalog, const Deployment *own, const FormName *name)
{
    if (text_is(name->binding, "deployment"))
        return find_by_id(own, name->reference);
    bool is_latest = !text_is(name->binding, "version");
    gint64 left = 1;
    if (!is_latest &&
        !g_ascii_string_to_signed(name->version == NULL ? "" : name->version->data, 10, 1, INT32_MAX, &left, NULL))
        return NULL;
    const GPtrArray *deployments = catalog_deployments(catalog);
    for (guint i = 0; i < deployments->len; i++) {
        const Deployment *deployment = deployments->pdata[is_latest ? deployments->len - 1 - i : i];
        const Resource *file =
            text_equal(deployment->tenant, own->tenant) ? find_by_id(deployment, name->reference) : NULL;
        if (file != NULL && --left == 0)
            return file;
    }
    return NULL;
}

const Resource *form_file(const Catalog *catalog, const Definition *definition, const FormName *name, GError **error)
{
    if (name->key != NULL)
        return find_by_key(definition->deployment, name->key, error);
    if (name->reference == NULL) {
        fail(error, PAWL_ERROR_INVALID, "There is no deployed form: the element has no formKey and no formRef");
        return NULL;
    }
    const Resource *file = find_by_reference(catalog, definition->deployment, name);
    if (file == NULL)
        fail(error, PAWL_ERROR_INVALID, "No Camunda Form with the id '%s' fits its binding", name->reference->data);
    return file;
}
