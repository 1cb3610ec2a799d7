/* The variables of process instances, executions and user tasks. */
#include "api/camunda/commands/handlers.h"
#include "api/http/multipart.h"
#include "bpmn/value/json.h"

#define NO_EXECUTION "execution %s doesn't exist"
#define NO_TASK "task %s doesn't exist"

/* A process instance's routes take any execution's id, which Camunda's Java client relies on. */
#define ENDPOINTS(missing_wording, ...)                                                                                \
    {                                                                                                                  \
        {SUBJECT_EXECUTION, .missing = missing_wording(NO_EXECUTION), __VA_ARGS__},                                    \
            {SUBJECT_USER_TASK, .missing = missing_wording(NO_TASK), __VA_ARGS__},                                     \
    }

static const Endpoint *pick(const Endpoint endpoints[2], const Rest *rest)
{
    return &endpoints[rest->variant == OF_TASK || rest->variant == OF_TASK_ALONE];
}

static bool is_local(const Rest *rest)
{
    return rest->variant == OF_EXECUTION || rest->variant == OF_TASK_ALONE;
}

static void read_all(Act *act, const Record *record)
{
    act->data = place_variables(act_catalog(act), record, act->place, is_local(act->rest));
    act->free_data = (GDestroyNotify)g_array_unref;
}

static void read_one(Act *act, const Record *record)
{
    act->data = place_variable(act_catalog(act), record, act->place, is_local(act->rest), act->rest->segments[1]);
    act->free_data = (GDestroyNotify)value_unref;
}

/* Answers with the request's error, if it has one. */
static bool has_refused(Rest *rest)
{
    if (*rest->error == NULL)
        return false;
    rest_refuse(rest, 0, NULL, *rest->error);
    return true;
}

static void answer_all(Act *act)
{
    const GArray *variables = act->data;
    bool deserializes = rest_query_flag(act->rest, "deserializeValues", true);
    if (*act->rest->error == NULL)
        http_reserve(act->rest->exchange, variables_size(variables), act->rest->error);
    if (has_refused(act->rest))
        return;
    GString *out = g_string_new(NULL);
    variables_write_typed(out, variables, deserializes);
    rest_answer(act->rest, out);
}

static bool check_found(Act *act)
{
    static const char *const OWNERS[] = {"process instance", "execution", "task", "task"};
    return act->data != NULL || fail(act->rest->error, PAWL_ERROR_NOT_FOUND, "%s variable with name %s does not exist",
                                     OWNERS[act->rest->variant], act->rest->segments[1]);
}

static void answer_one(Act *act)
{
    bool deserializes = rest_query_flag(act->rest, "deserializeValue", true);
    if (*act->rest->error == NULL && check_found(act))
        http_reserve(act->rest->exchange, value_size(act->data), act->rest->error);
    if (has_refused(act->rest))
        return;
    GString *out = g_string_new("{");
    value_write_typed(out, act->data, deserializes);
    rest_answer(act->rest, g_string_append_c(out, '}'));
}

static void answer_data(Act *act)
{
    if (check_found(act))
        rest_answer_content(act->rest, act->data, act->id);
    else
        has_refused(act->rest);
}

void get_variables(Rest *rest)
{
    static const Endpoint GET[] = ENDPOINTS(NULL_VALUE, .inspect = read_all, .finish = answer_all);
    act_submit(act_new_command(rest, pick(GET, rest), rest->segments[0], COMMAND_READ));
}

void get_variable(Rest *rest)
{
    static const Endpoint GET[] = ENDPOINTS(FAILURE, .inspect = read_one, .finish = answer_one);
    act_submit(act_new_command(rest, pick(GET, rest), rest->segments[0], COMMAND_READ));
}

void get_variable_data(Rest *rest)
{
    static const Endpoint GET[] = ENDPOINTS(FAILURE, .inspect = read_one, .finish = answer_data);
    act_submit(act_new_command(rest, pick(GET, rest), rest->segments[0], COMMAND_READ));
}

/* Takes `changes`. */
static void submit_changes(Rest *rest, GArray *changes)
{
    static const Endpoint SET[] = ENDPOINTS(FAILURE, .failed = FAILURE("Cannot modify variables for %s"),
                                            .invalid.phrase = "Cannot modify variables for %s",
                                            .suspended = {MHD_HTTP_BAD_REQUEST, "RestException"});
    Act *act = act_new(rest, pick(SET, rest), rest->segments[0], ACTION_SET);
    *(is_local(rest) ? &act->action->local_variables : &act->action->variables) = changes;
    act_submit(act);
}

/* Takes `value`, which is NULL to remove the variable. */
static void submit_change(Rest *rest, Value *value)
{
    g_autoptr(Text) name = text_from(rest->segments[1]);
    GArray *changes = variables_new();
    variables_add(changes, name, value);
    submit_changes(rest, changes);
}

void post_variables(Rest *rest)
{
    GArray *changes = rest_variables(rest, rest->json, "modifications");
    g_autoptr(GPtrArray) deletions = rest_texts(rest, rest->body, "deletions");
    for (guint i = 0; i < count_of(deletions); i++)
        variables_add(changes, deletions->pdata[i], NULL);
    submit_changes(rest, changes);
}

void put_variable(Rest *rest)
{
    submit_change(rest, value_from_typed(rest->json, rest->error));
}

void delete_variable(Rest *rest)
{
    submit_change(rest, NULL);
}

typedef struct {
    Text *content;
    Text *filename;
    char *type;
} Data;

static void take_data(void *context, const FormPart *part, GError **error)
{
    Data *data = context;
    if (!g_str_equal(part->name, "data") || data->content != NULL)
        fail(error, PAWL_ERROR_INVALID, "the form takes one part \"data\", and besides only \"valueType\" or \"type\"");
    else if (part->type != NULL && (strlen(part->type) > NAME_BYTES_MAX || !g_str_is_ascii(part->type)))
        fail(error, PAWL_ERROR_INVALID, "Invalid mime type given");
    else
        *data = (Data){
            text_ref(part->content),
            part->filename == NULL ? NULL : input_key("the file's name", part->filename, strlen(part->filename), error),
            g_strdup(part->type != NULL ? part->type : "application/octet-stream")};
}

/* A parameter of a media type, or NULL. */
static Text *find_parameter(char *const *parameters, const char *prefix)
{
    for (; *parameters != NULL; parameters++)
        if (g_str_has_prefix(g_strstrip(*parameters), prefix))
            return text_from(g_strstrip(g_strdelimit(*parameters + strlen(prefix), "\"", ' ')));
    return NULL;
}

static Value *make_file(const Data *data, GError **error)
{
    if (data->filename == NULL) {
        fail(error, PAWL_ERROR_INVALID, "Cannot create file without filename: give the part \"data\" one");
        return NULL;
    }
    g_auto(GStrv) parts = g_strsplit(*data->type == '\0' ? ";" : data->type, ";", -1);
    g_autoptr(Text) type = text_from(g_strstrip(parts[0]));
    g_autoptr(Text) encoding = find_parameter(parts + 1, "encoding=");
    g_autoptr(Text) transient = find_parameter(parts + 1, "transient=");
    g_autoptr(Value) file = value_file(data->content, data->filename, type, encoding);
    return value_with_transience(file, text_is(transient, "true"));
}

static Value *make_value(const Data *data, GHashTable *fields, GError **error)
{
    Text *class_name = g_hash_table_lookup(fields, "type");
    const Text *kind = g_hash_table_lookup(fields, "valueType");
    if (data->content == NULL)
        fail(error, PAWL_ERROR_INVALID, "the form needs a part \"data\"");
    else if (class_name != NULL && !g_str_has_prefix(data->type, "application/json"))
        fail(error, PAWL_ERROR_INVALID, "Unrecognized content type for serialized java type: %s", data->type);
    else if (class_name != NULL)
        return json_text_check(data->content, error) ? value_object(data->content, class_name, NULL) : NULL;
    else if (kind == NULL || g_ascii_strcasecmp(kind->data, "Bytes") == 0)
        return value_document(VALUE_BYTES, data->content);
    else if (g_ascii_strcasecmp(kind->data, "File") == 0)
        return make_file(data, error);
    else
        fail(error, PAWL_ERROR_INVALID, "Unsupported value type '%s': data is Bytes or a File", kind->data);
    return NULL;
}

void post_variable_data(Rest *rest)
{
    Data data = {0};
    g_autoptr(GHashTable) fields = multipart_read(rest->exchange, "valueType type", take_data, &data);
    submit_change(rest, *rest->error == NULL ? make_value(&data, fields, rest->error) : NULL);
    text_unref(data.content);
    text_unref(data.filename);
    g_free(data.type);
}
