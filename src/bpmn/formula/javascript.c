#include "bpmn/formula/javascript.h"

#include "base/error.h"
#include "base/limits.h"
#include "bpmn/formula/javascript/run.h"
#include "bpmn/formula/operators.h"

/* A scope counts cost in units of about two microseconds. */
#define TICKS_PER_COST 1000
#define START_COST 5

struct JavaScript {
    GBytes *bytecode;
    GPtrArray *declared;  /* The names of its top-level `var`s. */
    GPtrArray *accessors; /* Each getX, isX and setX that it seems to call, and then NULL. */
};

/* ---- Compiling ---- */

/* A sandbox's data is always a Run. */
typedef struct {
    Run run;
    const char *source;
    JavaScript *script;
    char *problem;
} Compilation;

/* Duktape ends a syntax error's message with "(line 3)" or, anywhere near the end, "(line 3, end of input)". */
static char *describe_syntax_error(const char *source, const char *message)
{
    static const char NEWER_SYNTAX[] = "\\b(let|class|import|export|async|await)\\s+[\\w${[]|\\bconst\\s*[{[]|=>|`|"
                                       "\\.\\.\\.|\\?\\.\\D|\\?\\?|\\bfor\\s*(each\\b|\\(\\s*const\\b|\\(.*\\bof\\b)|"
                                       "\\bvar\\s*[{[]|\\bfunction\\b[^(]*\\([^)]*=|[{,]\\s*\\w+\\s*(,\\s*\\w+\\s*)*}";
    const char *place = g_strrstr(message, " (line ");
    guint64 line = place == NULL ? 0 : g_ascii_strtoull(place + strlen(" (line "), NULL, 10);
    const char *start = source;
    for (guint64 i = 1; i < line && strchr(start, '\n') != NULL; i++)
        start = strchr(start, '\n') + 1;
    g_autofree char *text = g_strndup(start, MIN(strcspn(start, "\n"), KIB));
    bool is_newer = g_regex_match_simple(NEWER_SYNTAX, text, G_REGEX_RAW, 0);
    g_autofree char *reason = g_strndup(message, place == NULL ? strlen(message) : (size_t)(place - message));
    g_autofree char *shown = excerpt(reason);
    return g_strdup_printf(", at line %" PRIu64 ": %s%s", MAX(line, 1), shown,
                           is_newer ? ". The language is ES5.1, without let, =>, `templates`, class, for-of, "
                                      "destructuring, spreading or optional chaining"
                                    : "");
}

static bool compile_text(duk_context *ctx, const char *prefix, const char *source)
{
    duk_push_string(ctx, prefix);
    duk_push_string(ctx, source);
    duk_concat(ctx, 2);
    duk_push_literal(ctx, SCRIPT_FILE_NAME);
    return duk_pcompile(ctx, 0) == 0;
}

/* Declarations are hoisted, so a script that throws at once leaves just them. */
static void find_declared(duk_context *ctx, const char *source, GPtrArray *names)
{
    if (compile_text(ctx, "throw 0;", source))
        duk_pcall(ctx, 0);
    duk_push_global_object(ctx);
    duk_enum(ctx, -1, DUK_ENUM_OWN_PROPERTIES_ONLY);
    for (; duk_next(ctx, -1, true); duk_pop_2(ctx))
        if (duk_is_undefined(ctx, -1))
            g_ptr_array_add(names, g_strdup(duk_get_string(ctx, -2)));
}

static void compile(duk_context *ctx, void *data)
{
    Compilation *compilation = data;
    if (!compile_text(ctx, "", compilation->source)) {
        compilation->problem = describe_syntax_error(compilation->source, duk_safe_to_string(ctx, -1));
        return;
    }
    duk_dump_function(ctx);
    size_t size;
    const void *bytecode = duk_get_buffer(ctx, -1, &size);
    compilation->script->bytecode = g_bytes_new(bytecode, size);
    find_declared(ctx, compilation->source, compilation->script->declared);
}

static GPtrArray *find_accessors(const char *source)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *dot = strchr(source, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
        const char *word = dot + 1;
        size_t prefix = strncmp(word, "is", 2) == 0                                    ? 2
                        : strncmp(word, "get", 3) == 0 || strncmp(word, "set", 3) == 0 ? 3
                                                                                       : 0;
        if (prefix == 0 || !g_ascii_isupper(word[prefix]))
            continue;
        g_autofree char *name = g_strndup(word, strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"));
        if (!g_hash_table_contains(seen, name)) {
            g_hash_table_add(seen, name);
            g_ptr_array_add(names, g_steal_pointer(&name));
        }
    }
    g_ptr_array_add(names, NULL);
    return names;
}

JavaScript *javascript_compile(const char *source, GError **error)
{
    if (strlen(source) > SCRIPT_BYTES_MAX) {
        fail(error, PAWL_ERROR_BAD_MODEL, "Unable to compile script: it is longer than %zu KiB",
             SCRIPT_BYTES_MAX / KIB);
        return NULL;
    }
    g_autoptr(JavaScript) script = g_new0(JavaScript, 1);
    script->declared = g_ptr_array_new_with_free_func(g_free);
    script->accessors = find_accessors(source);
    Compilation compilation = {.source = source, .script = script};
    g_autoptr(GError) limit = NULL;
    sandbox_run(&(SandboxJob){.set_up = natives_set_up, .body = compile, .data = &compilation}, &limit);
    g_autofree char *problem = compilation.problem;
    if (limit == NULL && problem == NULL)
        return g_steal_pointer(&script);
    if (limit != NULL)
        fail(error, PAWL_ERROR_BAD_MODEL, "Unable to compile script: %s", limit->message);
    else
        fail(error, PAWL_ERROR_BAD_MODEL, "Unable to compile script%s", problem);
    return NULL;
}

void javascript_free(JavaScript *script)
{
    if (script == NULL)
        return;
    g_bytes_unref(script->bytecode);
    g_ptr_array_unref(script->declared);
    g_ptr_array_unref(script->accessors);
    g_free(script);
}

/* ---- Running ---- */

/* Its values are borrowed from the run's working stack. */
typedef struct {
    Run run;
    const JavaScript *script;
    Value *result;
    int thrown_line;
    Value *thrown_code; /* A string for a BpmnError. */
    Value *thrown_message;
} Evaluation;

static duk_ret_t evaluate(duk_context *ctx, void *data)
{
    Evaluation *evaluation = data;
    const JavaScript *script = evaluation->script;
    /* `var total = total + 1` reads the process's variable. */
    for (guint i = 0; i < script->declared->len; i++)
        if (push_variable(ctx, script->declared->pdata[i]))
            duk_put_global_string(ctx, script->declared->pdata[i]);

    duk_push_external_buffer(ctx);
    duk_config_buffer(ctx, -1, (void *)g_bytes_get_data(script->bytecode, NULL), g_bytes_get_size(script->bytecode));
    duk_load_function(ctx);
    duk_push_global_object(ctx);
    duk_call_method(ctx, 0);

    Value *result = duk_is_function(ctx, -1) ? value_null() : read_value(ctx, -1);
    store_changed_variables(ctx);
    evaluation->result = result;
    return 0;
}

static duk_ret_t describe_thrown(duk_context *ctx, void *data)
{
    Evaluation *evaluation = data;
    push_shared(ctx, "describe");
    duk_dup(ctx, -2);
    duk_call(ctx, 1);
    duk_get_prop_index(ctx, -1, 0);
    duk_get_prop_index(ctx, -2, 1);
    evaluation->thrown_message = duk_is_null_or_undefined(ctx, -1) ? NULL : read_string(ctx, -1);
    evaluation->thrown_code = duk_is_null_or_undefined(ctx, -2) ? NULL : read_string(ctx, -2);
    if (evaluation->thrown_code != NULL)
        store_changed_variables(ctx);
    return 0;
}

static void run_body(duk_context *ctx, void *data)
{
    Evaluation *evaluation = data;
    if (duk_safe_call(ctx, evaluate, data, 0, 1) == DUK_EXEC_SUCCESS)
        return;
    evaluation->thrown_line = evaluation->run.line;
    duk_safe_call(ctx, describe_thrown, data, 1, 1);
}

static void fail_at(GError **error, int line, const char *reason)
{
    g_autofree char *shown = g_utf8_make_valid(reason, (gssize)strnlen(reason, MESSAGE_BYTES_MAX / 2));
    if (line > 0)
        fail(error, PAWL_ERROR_PROCESS, "Unable to evaluate script, at line %d: %s", line, shown);
    else
        fail(error, PAWL_ERROR_PROCESS, "Unable to evaluate script: %s", shown);
}

static void report_thrown(const Evaluation *evaluation, GError **error)
{
    Text *message = evaluation->thrown_message == NULL ? NULL : value_content(evaluation->thrown_message);
    if (evaluation->thrown_code == NULL) {
        fail_at(error, evaluation->thrown_line, message != NULL ? message->data : "it threw a value that has no text");
        return;
    }
    Scope *scope = evaluation->run.scope;
    text_set(&scope->thrown_code, value_content(evaluation->thrown_code));
    text_set(&scope->thrown_message, message);
    g_autofree char *reason =
        g_strconcat("BpmnError ", scope->thrown_code->data, message == NULL ? NULL : ": ", text_string(message), NULL);
    fail_at(error, evaluation->thrown_line, reason);
}

Value *javascript_run(const JavaScript *script, Scope *scope, GError **error)
{
    g_autoptr(GPtrArray) held = value_array_new();
    g_autoptr(GPtrArray) working = value_array_new();
    g_autoptr(GHashTable) bound = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)value_unref);
    g_autoptr(GString) scratch = g_string_new(NULL);
    Evaluation evaluation = {
        .run = {scope, (char **)script->accessors->pdata, held, working, bound, .scratch = scratch},
        .script = script,
    };
    SandboxJob job = {.set_up = natives_set_up, .body = run_body, .data = &evaluation, .now = scope->now};
    g_autoptr(GError) limit = NULL;
    sandbox_run(&job, &limit);
    scope->cost += START_COST + job.ticks / TICKS_PER_COST;

    if (limit != NULL)
        fail_at(error, job.line, limit->message);
    else if (evaluation.run.scope_error != NULL)
        g_propagate_error(error, evaluation.run.scope_error);
    else if (evaluation.result == NULL)
        report_thrown(&evaluation, error);
    return value_ref(evaluation.result);
}
