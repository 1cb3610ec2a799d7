/* What the form of a user task or a start event shows. */
#include "api/camunda/commands/form_files.h"
#include "api/camunda/commands/handlers.h"
#include "bpmn/flow/user_task.h"
#include "bpmn/form/form.h"

static const Form NO_FORM;

/* What a form's expressions see. It only reads. */
typedef struct {
    Scope scope;
    const Catalog *catalog;
    const Record *record; /* NULL for a start form, which sees nothing. */
    Place task;
} FormScope;

static Value *find(Scope *scope, const char *name)
{
    const FormScope *form = (FormScope *)scope;
    return form->record == NULL ? NULL : place_variable(form->catalog, form->record, form->task, false, name);
}

static Value *ask(Scope *scope, G_GNUC_UNUSED Host host, const char *method, Value *const *arguments, size_t count,
                  GError **error)
{
    const FormScope *form = (FormScope *)scope;
    g_autoptr(Text) name = count == 1 ? value_to_text(arguments[0]) : NULL;
    g_autoptr(Value) value = name == NULL ? NULL : find(scope, name->data);
    Process process = token_process(form->catalog, form->record, place_token(form->record, form->task));
    if (name != NULL && g_str_equal(method, "getVariable"))
        return value != NULL ? g_steal_pointer(&value) : value_null();
    if (name != NULL && g_str_equal(method, "hasVariable"))
        return value_boolean(value != NULL);
    if (count == 0 && (g_str_equal(method, "getProcessBusinessKey") || g_str_equal(method, "getBusinessKey")))
        return value_string(text_string(process.key));
    if (count == 0 && g_str_equal(method, "getProcessInstanceId"))
        return value_string(place_format(&process.run, (Place){.token = process.token}).text);
    fail(error, PAWL_ERROR_PROCESS, "a form that is being shown cannot call execution.%s", method);
    return NULL;
}

static FormScope form_scope(const Rest *rest, const Catalog *catalog, const Record *record, Place task)
{
    Scope scope = {.find = find, .hosts = record == NULL ? 0 : 1U << HOST_EXECUTION, .ask = ask};
    scope.now = engine_now(rest->exchange->engine);
    return (FormScope){scope, catalog, record, task};
}

static Text *evaluate_text(const Formula *formula, Scope *scope, GError **error)
{
    g_autoptr(Value) value = formula == NULL || *error != NULL ? NULL : formula_evaluate(formula, scope, error);
    return value == NULL ? NULL : value_to_text(value);
}

static void put_form_key(GString *out, const Form *form, const Text *key, const Text *reference, const Text *version)
{
    put_object(out, NULL);
    put_text(out, "key", key);
    put_form_reference(out, reference, form->binding, version);
    put_string(out, "contextPath", NULL);
    end_object(out);
}

static void put_properties(GString *out, const char *name, const GPtrArray *properties, const char *left,
                           const char *right)
{
    put_array(out, name);
    for (guint i = 0; i < count_of(properties); i++) {
        const Property *property = properties->pdata[i];
        put_object(out, NULL);
        put_text(out, left, property->name);
        put_text(out, right, property->config);
        end_object(out);
    }
    end_array(out);
}

static void put_fields(GString *out, const Form *form, Scope *scope, GError **error)
{
    put_array(out, NULL);
    for (guint i = 0; i < count_of(form->fields); i++) {
        const FormField *field = form->fields->pdata[i];
        g_autoptr(Text) label = evaluate_text(field->label, scope, error);
        g_autoptr(Value) value = *error == NULL ? form_field_value(field, scope, error) : NULL;
        if (value == NULL)
            return;
        if (out->len + text_size(label) + value_size(value) > ROWS_BYTES_MAX) {
            fail(error, PAWL_ERROR_INVALID, "the form's fields are larger than the limit of %zu MiB",
                 ROWS_BYTES_MAX / MIB);
            return;
        }
        put_object(out, NULL);
        put_text(out, "id", field->id);
        put_text(out, "label", label);
        put_text(out, "type", field->type);
        put_object(out, "value");
        value_write_typed(out, value, true);
        end_object(out);
        put_string(out, "datePattern", form_date_pattern(field));
        put_flag(out, "isBusinessKey", field->is_business_key);
        put_properties(out, "choices", field->choices, "id", "name");
        put_properties(out, "constraints", field->constraints, "name", "config");
        put_properties(out, "properties", field->properties, "id", "value");
        end_object(out);
    }
    end_array(out);
}

/* The names in the request's variableNames, or NULL for all. */
static GHashTable *read_names(Rest *rest)
{
    g_autoptr(Text) list = query_text(rest->exchange, "variableNames", input_stack);
    g_auto(GStrv) names = list == NULL ? NULL : g_strsplit(list->data, ",", -1);
    GHashTable *wanted = list == NULL ? NULL : text_table_new(NULL);
    for (char **name = names; name != NULL && *name != NULL; name++)
        g_hash_table_add(wanted, text_from(*name));
    return wanted;
}

static bool is_to_show(GHashTable *wanted, GHashTable *shown, Text *name)
{
    return (wanted == NULL || g_hash_table_contains(wanted, name)) && g_hash_table_add(shown, text_ref(name));
}

/* The fields, and then those of `others` that are no field. */
static void put_variables(GString *out, Rest *rest, const Form *form, Scope *scope, const GArray *others)
{
    bool deserializes = rest_query_flag(rest, "deserializeValues", true);
    g_autoptr(GHashTable) wanted = read_names(rest);
    g_autoptr(GHashTable) shown = text_table_new(NULL);
    g_autoptr(GArray) variables = variables_new();
    for (guint i = 0; i < count_of(form->fields) && *rest->error == NULL; i++) {
        const FormField *field = form->fields->pdata[i];
        if (is_to_show(wanted, shown, field->id))
            variables_add(variables, field->id, form_field_shown(field, scope, rest->error));
    }
    for (guint i = 0; i < array_size(others); i++) {
        const NamedValue *other = &g_array_index(others, NamedValue, i);
        if (is_to_show(wanted, shown, other->name))
            variables_add(variables, other->name, value_ref(other->value));
    }
    if (*rest->error == NULL && http_reserve(rest->exchange, variables_size(variables), rest->error))
        variables_write_typed(out, variables, deserializes);
}

/* The catalog is kept, since the file may be deleted before the answer. */
static void keep_file(Act *act, const Resource *file)
{
    Catalog *catalog = catalog_ref((Catalog *)act_catalog(act));
    catalog_unref(act->rest->catalog);
    act->rest->catalog = catalog;
    act->data = (void *)file;
    if (file == NULL && *act->rest->error == NULL)
        fail(act->rest->error, PAWL_ERROR_NOT_FOUND, "its definition has been deleted");
}

static void answer_file(Act *act)
{
    answer_resource(act->rest, act->data);
}

static bool show_task_form(Act *act, const Record *record, GError **error)
{
    Rest *rest = act->rest;
    FormScope scope = form_scope(rest, act_catalog(act), record, act->place);
    const Node *node = token_node(scope.catalog, place_token(record, act->place));
    const Form *form = node == NULL ? &NO_FORM : &node->form;
    if (rest->variant == FORM_KEY) {
        g_autoptr(UserTask) task = user_task_load(record_step(record, act->place.step)->detail);
        put_form_key(act_begin_answer(act), form, task->form_key, task->form_reference, task->form_version);
    } else if (rest->variant == FORM_FILE) {
        g_autoptr(UserTask) task = user_task_load(record_step(record, act->place.step)->detail);
        const Definition *definition = catalog_definition(scope.catalog, place_token(record, act->place)->definition);
        FormName name = {task->form_key, task->form_reference, form->binding, task->form_version};
        keep_file(act, definition == NULL ? NULL : form_file(scope.catalog, definition, &name, rest->error));
    } else if (rest->variant == FORM_VARIABLES) {
        g_autoptr(GArray) others = place_variables(scope.catalog, record, act->place, false);
        put_variables(act_begin_answer(act), rest, form, &scope.scope, others);
    } else {
        put_fields(act_begin_answer(act), form, &scope.scope, rest->error);
    }
    *error = g_steal_pointer(rest->error);
    return *error == NULL;
}

void get_task_form(Rest *rest)
{
    static const Endpoint SHOW[] = {
        [FORM_KEY] = {SUBJECT_USER_TASK,
                      .missing = {MHD_HTTP_BAD_REQUEST, "RestException", "Cannot get form for task %s"},
                      .prepare = show_task_form},
        [FORM_VARIABLES] = {SUBJECT_USER_TASK,
                            .missing = {MHD_HTTP_BAD_REQUEST, "BadUserRequestException",
                                        "Cannot find task with id '%s'"},
                            .prepare = show_task_form},
        [FORM_FIELDS] = {SUBJECT_USER_TASK, .missing = NOT_FOUND(NO_SUCH_TASK), .prepare = show_task_form},
        [FORM_FILE] = {SUBJECT_USER_TASK, .missing = NOT_FOUND(NO_SUCH_TASK), .prepare = show_task_form,
                       .finish = answer_file},
    };
    act_submit(act_new_command(rest, &SHOW[rest->variant], rest->segments[0], COMMAND_READ));
}

static void show_start_form(Rest *rest, int part)
{
    const Definition *definition = path_definition(rest);
    if (definition == NULL)
        return;
    const Form *form = definition->model->root.start == NULL ? &NO_FORM : &definition->model->root.start->form;
    FormScope scope = form_scope(rest, rest->catalog, NULL, ROOT_PLACE);
    g_autoptr(GString) out = g_string_new(NULL);
    const Resource *file = NULL;
    if (part == FORM_KEY || part == FORM_FILE) {
        g_autoptr(Text) key = evaluate_text(form->key, &scope.scope, rest->error);
        g_autoptr(Text) reference = evaluate_text(form->reference, &scope.scope, rest->error);
        g_autoptr(Text) version = evaluate_text(form->version, &scope.scope, rest->error);
        if (part == FORM_KEY)
            put_form_key(out, form, key, reference, version);
        else if (*rest->error == NULL)
            file =
                form_file(rest->catalog, definition, &(FormName){key, reference, form->binding, version}, rest->error);
    } else if (part == FORM_VARIABLES) {
        put_variables(out, rest, form, &scope.scope, NULL);
    } else {
        put_fields(out, form, &scope.scope, rest->error);
    }
    if (file != NULL)
        answer_resource(rest, file);
    else if (*rest->error == NULL)
        rest_answer(rest, g_steal_pointer(&out));
}

void get_start_form_key(Rest *rest)
{
    show_start_form(rest, FORM_KEY);
}

void get_start_form_variables(Rest *rest)
{
    show_start_form(rest, FORM_VARIABLES);
}

void get_start_form_file(Rest *rest)
{
    show_start_form(rest, FORM_FILE);
}

void get_start_form_fields(Rest *rest)
{
    show_start_form(rest, FORM_FIELDS);
}
