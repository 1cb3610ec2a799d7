#include "api/http/definitions/deploy.h"

#include "api/http/multipart.h"
#include "api/http/writer.h"
#include "engine/models/catalogs.h"

static void deploy_free(Deploy *deploy)
{
    request_clear(&deploy->request);
    g_free(deploy);
}

static const Deployment *find_numbered(const Catalog *catalog, int64_t number)
{
    const GPtrArray *deployments = catalog_deployments(catalog);
    for (guint i = deployments->len; i-- > 0;)
        if (((const Deployment *)deployments->pdata[i])->number == number)
            return deployments->pdata[i];
    return NULL;
}

static void finish(Request *request)
{
    Deploy *deploy = (Deploy *)request;
    Verdict *verdict = &request->verdict;
    if (verdict->error == NULL) {
        const Exchange *exchange = deploy->exchange;
        const Catalog *own = deploy->change->result;
        deploy->catalog = own != NULL ? own : engine_catalog(exchange->engine, exchange->space);
        deploy->deployment = find_numbered(deploy->catalog, verdict->count);
        deploy->is_new = verdict->status == SEND_STARTED;
        if (deploy->deployment == NULL)
            fail(&verdict->error, PAWL_ERROR_NOT_FOUND, "the deployment with this Idempotency-Key has been deleted");
    }
    deploy->answer(deploy, verdict->error);
    deploy_free(deploy);
}

Deploy *deploy_new(Exchange *exchange, void (*answer)(Deploy *deploy, const GError *error))
{
    Deploy *deploy = g_new(Deploy, 1);
    *deploy = (Deploy){
        .request = {.command = {.space = text_ref(exchange->space), .id = text_ref(exchange->idempotency_key)},
                    .done = finish},
        .exchange = exchange,
        .answer = answer,
    };
    deploy->change = catalog_change_attach(&deploy->request.command, CATALOG_DEPLOY);
    deploy->change->upload = upload_new();
    return deploy;
}

/* Of what the form holds, since its boundary differs from one attempt to the next. */
static int64_t fingerprint(const CatalogChange *change)
{
    g_autoptr(Text) labels = text_join("", 3, (const Text *[]){change->name, change->source, change->tenant});
    g_autoptr(GString) all = g_string_new(labels->data);
    g_string_append_printf(all, SEPARATOR "%d %" PRId64, (int)change->filter, change->time);
    for (guint i = 0; i < change->upload->sources->len; i++) {
        const Source *source = change->upload->sources->pdata[i];
        g_string_append_printf(all, SEPARATOR "%s %" PRId64, source->name->data,
                               digest(source->bytes->data, source->bytes->size));
    }
    return digest(all->str, all->len);
}

static void read_files(void *data)
{
    Deploy *deploy = data;
    upload_read(deploy->change->upload);
    if (deploy->request.command.id != NULL)
        deploy->request.command.fingerprint = fingerprint(deploy->change);
}

static void submit_files(void *data)
{
    Deploy *deploy = data;
    if (deploy->change->upload->problems->len == 0) {
        engine_submit(deploy->exchange->engine, &deploy->request);
        return;
    }
    fail(&deploy->request.verdict.error, PAWL_ERROR_BAD_MODEL, "the deployment has problems");
    finish(&deploy->request);
}

void deploy_submit(Deploy *deploy)
{
    Exchange *exchange = deploy->exchange;
    if (exchange->error == NULL && deploy->change->upload->sources->len == 0)
        fail(&exchange->error, PAWL_ERROR_INVALID, "No deployment resources: the form has no file");
    if (exchange->error == NULL)
        http_do_aside(exchange->http, read_files, submit_files, deploy);
    else
        deploy_free(deploy);
}

void put_problems(GString *out, const char *name, const GArray *problems)
{
    put_array(out, name);
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = &g_array_index(problems, Problem, i);
        put_object(out, NULL);
        put_string(out, "file", problem->file);
        put_real(out, "line", problem->line > 0 ? (double)problem->line : NAN);
        put_string(out, "element", problem->element);
        put_string(out, "message", problem->reason);
        end_object(out);
    }
    end_array(out);
}

void put_task_names(GString *out, const char *name, const Upload *upload)
{
    g_autoptr(GPtrArray) names = upload_task_names(upload);
    put_array(out, name);
    for (guint i = 0; i < names->len; i++)
        put_text(out, NULL, names->pdata[i]);
    end_array(out);
}

void problems_write(GString *out, const char *lead, const GArray *problems)
{
    for (guint i = 0; i < problems->len; i++)
        problem_write(g_string_append(out, lead), &g_array_index(problems, Problem, i));
}

typedef struct {
    Upload *upload;
    const char *names;
} Files;

static void add_file(void *context, const FormPart *part, GError **error)
{
    const Files *files = context;
    if (part->filename == NULL) {
        g_autofree char *excerpt = input_excerpt(part->name, strlen(part->name));
        fail(error, PAWL_ERROR_INVALID,
             "No file name found in the form's part \"%s\". The parts that are not files are: %s", excerpt,
             files->names);
        return;
    }
    g_autoptr(Text) name = input_command_id("a file's name", part->filename, strlen(part->filename), error);
    if (name != NULL)
        upload_add(files->upload, name, part->content, error);
}

GHashTable *upload_read_form(Upload *upload, Exchange *exchange, const char *names)
{
    return multipart_read(exchange, names, add_file, &(Files){upload, names});
}
