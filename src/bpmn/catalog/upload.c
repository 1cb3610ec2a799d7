#include "bpmn/catalog/upload.h"

#include "base/error.h"

static const char *const BPMN_SUFFIXES[] = {"bpmn", "bpmn20.xml", NULL};
static const char *const DMN_SUFFIXES[] = {"dmn", "dmn11.xml", NULL};

typedef struct {
    const Upload *upload;
    Source *reader;
} Finding;

static size_t suffix_size(const char *name, const char *const *suffixes)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (; *suffixes != NULL; suffixes++)
        if (g_str_has_suffix(lower, *suffixes))
            return strlen(*suffixes);
    return 0;
}

size_t model_suffix_size(const char *name)
{
    return suffix_size(name, BPMN_SUFFIXES) + suffix_size(name, DMN_SUFFIXES);
}

static void source_clear(void *data)
{
    Source *source = data;
    text_unref(source->name);
    text_unref(source->bytes);
    g_clear_pointer(&source->models, g_ptr_array_unref);
    g_clear_pointer(&source->decisions, dmn_free);
    g_array_unref(source->contents);
    g_hash_table_unref(source->scripts);
}

Source *source_ref(Source *source)
{
    return g_atomic_rc_box_acquire(source);
}

void source_unref(Source *source)
{
    g_atomic_rc_box_release_full(source, source_clear);
}

Upload *upload_new(void)
{
    Upload upload = {
        .sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_unref),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .problems = problems_new(),
        .warnings = problems_new(),
    };
    return g_memdup2(&upload, sizeof upload);
}

void upload_free(Upload *upload)
{
    g_hash_table_unref(upload->by_name);
    g_ptr_array_unref(upload->sources);
    g_array_unref(upload->problems);
    g_array_unref(upload->warnings);
    g_free(upload);
}

bool upload_add(Upload *upload, Text *name, Text *bytes, GError **error)
{
    if (g_hash_table_contains(upload->by_name, name->data))
        return fail(error, PAWL_ERROR_INVALID, "the deployment has two files with the name \"%s\"", name->data);
    if (upload->sources->len == DEPLOYMENT_FILES_MAX)
        return fail(error, PAWL_ERROR_TOO_LARGE, "a deployment may have at most %d files", DEPLOYMENT_FILES_MAX);
    Source *source = g_atomic_rc_box_new(Source);
    *source = (Source){
        .name = text_ref(name),
        .bytes = text_ref(bytes),
        .contents = g_array_new(FALSE, FALSE, sizeof(Content)),
        .scripts = text_table_new(NULL),
    };
    g_ptr_array_add(upload->sources, source);
    g_hash_table_insert(upload->by_name, name->data, source);
    return true;
}

void source_complain(GArray *problems, const Source *source, const Node *node, const Text *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Problem problem = {
        .file = g_strdup(source->name->data),
        .line = node == NULL ? 0 : node->line,
        .element = g_strdup(text_string(node == NULL ? key : node->id)),
        .reason = g_strdup_vprintf(format, arguments),
    };
    va_end(arguments);
    g_array_append_val(problems, problem);
}

static const Text *find_script(void *context, const char *name)
{
    const Finding *finding = context;
    const Source *script = g_hash_table_lookup(finding->upload->by_name, name);
    if (script == NULL)
        return NULL;
    g_hash_table_add(finding->reader->scripts, text_ref(script->name));
    return script->bytes;
}

static void add_content(Source *source, Content content)
{
    g_array_append_val(source->contents, content);
}

static void read_models(Upload *upload, Source *source)
{
    source->models = models_read(source->name->data, source->bytes, find_script, &(Finding){upload, source},
                                 upload->problems, upload->warnings);
    upload->has_bad_bpmn = upload->has_bad_bpmn || source->models == NULL;
    for (guint i = 0; i < count_of(source->models); i++) {
        const Model *model = source->models->pdata[i];
        add_content(source, (Content){DEFINITION_PROCESS, model->root.id, .model = model});
    }
}

static void read_decisions(Upload *upload, Source *source)
{
    const DmnFile *file = source->decisions = dmn_read(source->name->data, source->bytes, upload->problems);
    guint count = file == NULL ? 0 : count_of(file->decisions);
    if (count > 1 && file->key != NULL)
        add_content(source, (Content){.kind = DEFINITION_REQUIREMENTS, .key = file->key});
    for (guint i = 0; i < count; i++) {
        const DmnDecision *decision = file->decisions->pdata[i];
        add_content(source, (Content){DEFINITION_DECISION, decision->key, .decision = decision});
    }
}

static void check_keys(Upload *upload, DefinitionKind kind)
{
    g_autoptr(GHashTable) owners = text_table_new(NULL);
    for (guint i = 0; i < upload->sources->len; i++) {
        const Source *source = upload->sources->pdata[i];
        for (guint j = 0; j < source->contents->len; j++) {
            const Content *content = &g_array_index(source->contents, Content, j);
            if (content->kind != kind)
                continue;
            const Source *owner = g_hash_table_lookup(owners, content->key);
            if (owner == NULL)
                g_hash_table_insert(owners, text_ref(content->key), (void *)source);
            else
                source_complain(upload->problems, source, content->model == NULL ? NULL : &content->model->root,
                                content->key,
                                "The deployment contains definitions with the same key '%s': %s has one too",
                                content->key->data, owner->name->data);
        }
    }
}

static bool looks_like_model(const Source *source)
{
    return g_str_has_suffix(source->name->data, ".xml") && (strstr(source->bytes->data, "omg.org/spec/BPMN/") != NULL ||
                                                            strstr(source->bytes->data, "omg.org/spec/DMN/") != NULL);
}

void upload_read(Upload *upload)
{
    for (guint i = 0; i < upload->sources->len; i++) {
        Source *source = upload->sources->pdata[i];
        if (suffix_size(source->name->data, BPMN_SUFFIXES) > 0)
            read_models(upload, source);
        else if (suffix_size(source->name->data, DMN_SUFFIXES) > 0)
            read_decisions(upload, source);
        else if (looks_like_model(source))
            source_complain(upload->warnings, source, NULL, NULL,
                            "It is stored but not read as a model, since its name does not end in .bpmn or .dmn");
    }
    for (DefinitionKind kind = 0; kind < DEFINITION_KINDS; kind++)
        check_keys(upload, kind);
}

static int compare_names(const void *a, const void *b)
{
    return text_compare(*(const Text *const *)a, *(const Text *const *)b);
}

GPtrArray *upload_task_names(const Upload *upload)
{
    g_autoptr(GHashTable) seen = text_table_new(NULL);
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < upload->sources->len; i++) {
        const GPtrArray *models = ((const Source *)upload->sources->pdata[i])->models;
        for (guint j = 0; j < count_of(models); j++) {
            const GPtrArray *own = ((const Model *)models->pdata[j])->task_names;
            for (guint k = 0; k < count_of(own); k++)
                if (g_hash_table_add(seen, text_ref(own->pdata[k])))
                    g_ptr_array_add(names, own->pdata[k]);
        }
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}

void problem_write(GString *out, const Problem *problem)
{
    g_string_append(out, problem->file);
    if (problem->line > 0)
        g_string_append_printf(out, ":%d", problem->line);
    if (problem->element != NULL)
        g_string_append_printf(out, ": %s", problem->element);
    g_string_append_printf(out, ": %s", problem->reason);
}
