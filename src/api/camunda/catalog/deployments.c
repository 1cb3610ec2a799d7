#include "api/camunda/catalog/handlers.h"
#include "api/camunda/rows/members.h"
#include "api/http/definitions/deploy.h"

#define FIELDS                                                                                                         \
    "deployment-name deployment-source tenant-id enable-duplicate-filtering deploy-changed-only "                      \
    "deployment-activation-time"
/* Camunda Modeler knows a bad model by these words. */
#define PARSE_FAILURE "ENGINE-09005 Could not parse BPMN process. Errors: "
/* Camunda's first letter here is a Cyrillic one. */
#define ELEMENT_IDS "\u0435lementIds"

static void put_file_problems(GString *out, const char *name, const GArray *problems, const Text *file)
{
    put_array(out, name);
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = &g_array_index(problems, Problem, i);
        if (!text_is(file, problem->file))
            continue;
        put_object(out, NULL);
        put_string(out, "message", problem->reason);
        put_int(out, "line", problem->line);
        put_int(out, "column", problem->column);
        put_string(out, "mainElementId", problem->element);
        put_array(out, ELEMENT_IDS);
        if (problem->element != NULL)
            put_string(out, NULL, problem->element);
        end_array(out);
        end_object(out);
    }
    end_array(out);
}

static void put_details(GString *out, const Upload *upload)
{
    g_autoptr(GHashTable) bad_files = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < upload->problems->len; i++)
        g_hash_table_add(bad_files, g_array_index(upload->problems, Problem, i).file);
    put_object(out, "details");
    for (guint i = 0; i < upload->sources->len; i++) {
        const Text *file = ((const Source *)upload->sources->pdata[i])->name;
        if (!g_hash_table_contains(bad_files, file->data))
            continue;
        put_text(out, NULL, file);
        put_object(g_string_append_c(out, ':'), NULL);
        put_file_problems(out, "errors", upload->problems, file);
        put_file_problems(out, "warnings", upload->warnings, file);
        end_object(out);
    }
    end_object(out);
}

/* To Camunda only a bad BPMN file is the caller's fault. */
static void refuse_models(Rest *rest, const Upload *upload)
{
    g_autoptr(GString) text = g_string_new(upload->has_bad_bpmn ? PARSE_FAILURE : "Cannot deploy. Errors: ");
    problems_write(text, "\n* ", upload->problems);
    g_autoptr(GError) error =
        g_error_new_literal(PAWL_ERROR, upload->has_bad_bpmn ? PAWL_ERROR_BAD_MODEL : PAWL_ERROR_PROCESS, text->str);
    put_details(g_string_truncate(text, 0), upload);
    rest_refuse_with(rest, 0, NULL, error, text->str);
}

static void put_deployed(GString *out, const char *name, const Deploy *deploy, DefinitionKind kind)
{
    const GPtrArray *definitions = deploy->deployment->definitions;
    bool has_any = false;
    for (guint i = 0; deploy->is_new && i < definitions->len; i++) {
        const Definition *definition = definitions->pdata[i];
        if (definition->kind != kind || !catalog_has(deploy->catalog, definition))
            continue;
        if (!has_any)
            put_object(out, name);
        has_any = true;
        put_text(out, NULL, definition->id);
        put_object(g_string_append_c(out, ':'), NULL);
        put_definition_members(out, deploy->catalog, definition);
        end_object(out);
    }
    if (has_any)
        end_object(out);
    else
        put_string(out, name, NULL);
}

static void answer_deployment(Deploy *deploy, const GError *error)
{
    Rest *rest = deploy->exchange->rest;
    const Upload *upload = deploy->change->upload;
    if (error != NULL) {
        if (error->code == PAWL_ERROR_BAD_MODEL)
            refuse_models(rest, upload);
        else
            rest_refuse(rest, 0, NULL, error);
        return;
    }
    GString *out = g_string_new("{");
    put_self_link(out, rest, "/deployment/", deploy->deployment->id->data);
    put_deployment_members(out, deploy->deployment);
    put_deployed(out, "deployedProcessDefinitions", deploy, DEFINITION_PROCESS);
    put_string(out, "deployedCaseDefinitions", NULL);
    put_deployed(out, "deployedDecisionDefinitions", deploy, DEFINITION_DECISION);
    put_deployed(out, "deployedDecisionRequirementsDefinitions", deploy, DEFINITION_REQUIREMENTS);
    put_task_names(out, "pawlTasks", upload);
    put_problems(out, "pawlWarnings", upload->warnings);
    end_object(out);
    rest_answer(rest, out);
}

static bool is_field_true(GHashTable *fields, const char *name)
{
    const Text *value = g_hash_table_lookup(fields, name);
    return value != NULL && g_ascii_strcasecmp(value->data, "true") == 0;
}

void create_deployment(Rest *rest)
{
    Deploy *deploy = deploy_new(rest->exchange, answer_deployment);
    CatalogChange *change = deploy->change;
    g_autoptr(GHashTable) fields = upload_read_form(change->upload, rest->exchange, FIELDS);
    change->name = text_ref(g_hash_table_lookup(fields, "deployment-name"));
    change->source = text_ref(g_hash_table_lookup(fields, "deployment-source"));
    change->tenant = text_ref(g_hash_table_lookup(fields, "tenant-id"));
    change->time = read_lenient_date(rest, "deployment-activation-time",
                                     g_hash_table_lookup(fields, "deployment-activation-time"));
    if (is_field_true(fields, "deploy-changed-only"))
        change->filter = FILTER_EACH_FILE;
    else if (is_field_true(fields, "enable-duplicate-filtering"))
        change->filter = FILTER_ALL_OR_NOTHING;
    deploy_submit(deploy);
}

static const Deployment *path_deployment(Rest *rest)
{
    g_autoptr(Text) id = text_from(rest->segments[0]);
    const Deployment *deployment = catalog_deployment(rest->catalog, id);
    if (deployment == NULL)
        fail(rest->error, PAWL_ERROR_NOT_FOUND, "Deployment with id '%s' does not exist", id->data);
    return deployment;
}

static const Resource *find_resource(Rest *rest, const Deployment *deployment, const char *wanted, bool is_by_name)
{
    const Resource *resource = is_by_name ? deployment_resource(deployment, wanted) : NULL;
    for (guint i = 0; !is_by_name && i < deployment->resources->len; i++)
        if (text_is(((const Resource *)deployment->resources->pdata[i])->id, wanted))
            return deployment->resources->pdata[i];
    if (resource == NULL)
        fail(rest->error, PAWL_ERROR_NOT_FOUND, "Deployment resource '%s' for deployment id '%s' does not exist",
             wanted, deployment->id->data);
    return resource;
}

static void add_again(Upload *upload, const Resource *resource)
{
    if (resource == NULL || g_hash_table_contains(upload->by_name, resource->name->data))
        return;
    g_autoptr(Text) bytes = text_new(resource->bytes->data, resource->bytes->size);
    upload_add(upload, resource->name, bytes, NULL);
}

void post_redeployment(Rest *rest)
{
    const Deployment *deployment = path_deployment(rest);
    g_autoptr(GPtrArray) ids = rest_texts(rest, rest->body, "resourceIds");
    g_autoptr(GPtrArray) names = rest_texts(rest, rest->body, "resourceNames");
    g_autoptr(Text) source = rest_text(rest, rest->body, "source");
    if (*rest->error != NULL)
        return;
    Deploy *deploy = deploy_new(rest->exchange, answer_deployment);
    CatalogChange *change = deploy->change;
    change->name = text_ref(deployment->name);
    change->tenant = text_ref(deployment->tenant);
    if (text_size(source) > 0)
        change->source = input_name("the field \"source\"", source->data, source->size, rest->error);
    for (guint i = 0; i < count_of(ids) && *rest->error == NULL; i++)
        add_again(change->upload, find_resource(rest, deployment, text_string(ids->pdata[i]), false));
    for (guint i = 0; i < count_of(names) && *rest->error == NULL; i++)
        add_again(change->upload, find_resource(rest, deployment, text_string(names->pdata[i]), true));
    for (guint i = 0; count_of(ids) + count_of(names) == 0 && i < deployment->resources->len; i++)
        add_again(change->upload, deployment->resources->pdata[i]);
    deploy_submit(deploy);
}

void get_one_deployment(Rest *rest)
{
    const Deployment *deployment = path_deployment(rest);
    if (deployment == NULL)
        return;
    GString *out = g_string_new("{\"links\":[]");
    put_deployment_members(out, deployment);
    end_object(out);
    rest_answer(rest, out);
}

void delete_one_deployment(Rest *rest)
{
    const Deployment *deployment = path_deployment(rest);
    if (deployment != NULL)
        remove_from_catalog(rest, deployment->id, deployment->definitions);
}

static GString *put_resource(GString *out, const char *deployment, const Resource *resource)
{
    put_object(out, NULL);
    put_text(out, "id", resource->id);
    put_text(out, "name", resource->name);
    put_string(out, "deploymentId", deployment);
    end_object(out);
    return out;
}

void get_resources(Rest *rest)
{
    const Deployment *deployment = path_deployment(rest);
    if (deployment == NULL)
        return;
    GString *out = g_string_new("[");
    for (guint i = 0; i < deployment->resources->len; i++)
        put_resource(out, deployment->id->data, deployment->resources->pdata[i]);
    end_array(out);
    rest_answer(rest, out);
}

static const Resource *path_resource(Rest *rest)
{
    const Deployment *deployment = path_deployment(rest);
    return deployment == NULL ? NULL : find_resource(rest, deployment, rest->segments[1], false);
}

void get_resource(Rest *rest)
{
    const Resource *resource = path_resource(rest);
    if (resource != NULL)
        rest_answer(rest, put_resource(g_string_new(NULL), rest->segments[0], resource));
}

static const char *media_type(const char *filename)
{
    static const struct {
        const char *type;
        const char *endings;
    } TYPES[] = {
        {"application/xml", "bpmn cmmn dmn xml"},
        {"application/json", "json form"},
        {"image/gif", "gif"},
        {"image/jpeg", "jpeg jpe jpg"},
        {"image/png", "png"},
        {"image/svg+xml", "svg"},
        {"image/tiff", "tiff tif"},
        {"text/html", "html"},
        {"text/plain", "groovy java js php py rb txt"},
    };
    const char *dot = strrchr(filename, '.');
    for (size_t i = 0; dot != NULL && i < G_N_ELEMENTS(TYPES); i++)
        if (is_listed(TYPES[i].endings, dot + 1, strlen(dot + 1)))
            return TYPES[i].type;
    return NULL;
}

void answer_resource(Rest *rest, const Resource *resource)
{
    const char *filename = resource->name->data;
    for (const char *slash; (slash = strpbrk(filename, "/\\")) != NULL;)
        filename = slash + 1;
    rest_answer_bytes(rest, media_type(filename), filename, resource->bytes);
}

void get_resource_data(Rest *rest)
{
    const Resource *resource = path_resource(rest);
    if (resource != NULL)
        answer_resource(rest, resource);
}
