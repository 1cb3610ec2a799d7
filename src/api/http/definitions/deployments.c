/* /v1/deployments */
#include "api/http/definitions/deploy.h"
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "engine/models/catalogs.h"
#include "engine/models/removals.h"

static void put_definition(GString *out, const Definition *definition)
{
    static const char *const KINDS[DEFINITION_KINDS] = {"process", "decision", "requirements"};
    put_object(out, NULL);
    put_text(out, "id", definition->id);
    put_string(out, "kind", KINDS[definition->kind]);
    put_text(out, "key", definition->key);
    put_text(out, "name", definition->name);
    put_int(out, "version", definition->version);
    put_text(out, "file", definition->resource->name);
    end_object(out);
}

/* The object stays open. */
static void begin_deployment(GString *out, const Catalog *catalog, const Deployment *deployment)
{
    put_object(out, NULL);
    put_text(out, "id", deployment->id);
    put_text(out, "name", deployment->name);
    put_text(out, "tenant", deployment->tenant);
    put_time(out, "deployedAt", deployment->time);
    put_array(out, "files");
    for (guint i = 0; i < deployment->resources->len; i++)
        put_text(out, NULL, ((const Resource *)deployment->resources->pdata[i])->name);
    end_array(out);
    put_array(out, "definitions");
    for (guint i = 0; i < deployment->definitions->len; i++)
        if (catalog_has(catalog, deployment->definitions->pdata[i]))
            put_definition(out, deployment->definitions->pdata[i]);
    end_array(out);
    if (deployment->problems->len > 0)
        put_problems(out, "problems", deployment->problems);
}

static void put_unchanged(GString *out, const Deploy *deploy)
{
    const GPtrArray *sources = deploy->change->upload->sources;
    put_array(out, "unchanged");
    for (guint i = 0; i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        bool is_deployed = deploy->is_new && deployment_resource(deploy->deployment, source->name->data) != NULL;
        for (guint j = 0; !is_deployed && j < source->contents->len; j++) {
            const Content *content = &g_array_index(source->contents, Content, j);
            const Definition *latest =
                catalog_latest(deploy->catalog, content->kind, content->key, deploy->change->tenant);
            if (latest != NULL)
                put_definition(out, latest);
        }
    }
    end_array(out);
}

static void refuse_models(Exchange *exchange, const Upload *upload)
{
    g_autoptr(GString) text = g_string_new("nothing was deployed:");
    problems_write(text, "\n", upload->problems);
    g_autoptr(GError) error = g_error_new_literal(PAWL_ERROR, PAWL_ERROR_BAD_MODEL, text->str);
    put_problems(g_string_truncate(text, 0), "problems", upload->problems);
    respond_error_with(exchange, error, text->str);
}

static void answer_deployment(Deploy *deploy, const GError *error)
{
    const Upload *upload = deploy->change->upload;
    if (g_error_matches(error, PAWL_ERROR, PAWL_ERROR_BAD_MODEL)) {
        refuse_models(deploy->exchange, upload);
    } else if (error != NULL) {
        respond_error(deploy->exchange, error, NULL);
    } else {
        GString *out = g_string_new(NULL);
        begin_deployment(out, deploy->catalog, deploy->deployment);
        put_flag(out, "created", deploy->is_new);
        put_unchanged(out, deploy);
        put_task_names(out, "tasks", upload);
        put_problems(out, "warnings", upload->warnings);
        end_object(out);
        respond_json(deploy->exchange, deploy->is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, out);
    }
}

void post_deployment(Exchange *exchange)
{
    static const char *const FLAGS[] = {"true", "false", NULL};
    Deploy *deploy = deploy_new(exchange, answer_deployment);
    g_autoptr(GHashTable) fields = upload_read_form(deploy->change->upload, exchange, "name tenant force");
    const Text *force = g_hash_table_lookup(fields, "force");
    if (force != NULL && exchange->error == NULL)
        input_choice("the field \"force\"", force, FLAGS, &exchange->error);
    deploy->change->name = text_ref(g_hash_table_lookup(fields, "name"));
    deploy->change->tenant = text_ref(g_hash_table_lookup(fields, "tenant"));
    deploy->change->filter = text_is(force, "true") ? FILTER_NOTHING : FILTER_BY_KEY;
    deploy_submit(deploy);
}

static bool read_cursor(Listing *listing, G_GNUC_UNUSED Store *store, GError **error)
{
    return listing_offset(listing, &listing->offset, error);
}

/* Newest first. The cursor is the last one's number. */
static void write_deployments(Listing *listing)
{
    const Catalog *catalog = engine_catalog(listing->exchange->engine, listing->space);
    const GPtrArray *deployments = catalog_deployments(catalog);
    for (guint i = deployments->len; i-- > 0 && listing->next == NULL;) {
        const Deployment *deployment = deployments->pdata[i];
        if (listing->cursor != NULL && deployment->number >= listing->offset)
            continue;
        begin_deployment(listing->out, catalog, deployment);
        end_object(listing->out);
        listing->count++;
        if (i > 0 && listing_is_full(listing))
            listing->next = text_printf("%" PRId64, deployment->number);
    }
}

void get_deployments(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, read_cursor);
    listing->join = write_deployments;
    if (exchange->error == NULL)
        engine_check_catalogs(exchange->engine, &exchange->error);
    listing_run(listing);
}

void delete_deployment(Exchange *exchange)
{
    bool cascades = query_flag(exchange, "cascade");
    if (exchange->error != NULL || !engine_check_catalogs(exchange->engine, &exchange->error))
        return;
    g_autoptr(Text) id = text_from(exchange->id);
    const Deployment *deployment = catalog_deployment(engine_catalog(exchange->engine, exchange->space), id);
    g_autofree char *excerpt = input_excerpt(id->data, id->size);
    if (deployment == NULL)
        fail(&exchange->error, PAWL_ERROR_NOT_FOUND, "there is no deployment \"%s\" in the namespace %s", excerpt,
             exchange->space->data);
    else
        engine_remove(exchange->engine, exchange->space,
                      &(RemovalPlan){id, deployment->definitions, .cascades = cascades}, respond_done, exchange);
}
