#include "bpmn/formula/formula.h"

#include "base/error.h"
#include "base/limits.h"
#include "bpmn/feel/feel.h"
#include "bpmn/formula/javascript.h"
#include "bpmn/formula/juel.h"
#include "bpmn/formula/method.h"

/* One of the three is set. */
struct Formula {
    char *source;
    Juel *juel;
    JavaScript *javascript;
    Feel *feel;
};

static Formula *formula_new(Formula compiled, const char *source)
{
    if (compiled.juel == NULL && compiled.javascript == NULL && compiled.feel == NULL)
        return NULL;
    compiled.source = g_strdup(source);
    return g_memdup2(&compiled, sizeof compiled);
}

Formula *formula_of_expression(const char *source, GError **error)
{
    return formula_new((Formula){.juel = juel_parse(source, error)}, source);
}

Formula *formula_of_script(const char *language, const char *source, GError **error)
{
    static const char *const javascript_names[] = {"javascript", "ecmascript", "js", "graal.js", "nashorn", NULL};
    static const char *const feel_names[] = {"feel", "feel-scala", NULL};
    g_autofree char *name = g_ascii_strdown(language, -1);
    if (g_str_equal(name, "juel"))
        return formula_of_expression(source, error);
    if (g_strv_contains(javascript_names, name))
        return formula_new((Formula){.javascript = javascript_compile(source, error)}, source);
    if (g_strv_contains(feel_names, name))
        return formula_new((Formula){.feel = feel_compile(source, error)}, source);
    g_autofree char *shown = excerpt(language);
    fail(error, PAWL_ERROR_BAD_MODEL,
         "Scripts in '%s' cannot run: Pawl runs JavaScript, JUEL and FEEL. Rewrite the script in one of these, or let "
         "a service task do the work",
         shown);
    return NULL;
}

void formula_free(Formula *formula)
{
    if (formula == NULL)
        return;
    g_clear_pointer(&formula->juel, juel_free);
    g_clear_pointer(&formula->javascript, javascript_free);
    g_clear_pointer(&formula->feel, feel_free);
    g_free(formula->source);
    g_free(formula);
}

const char *formula_source(const Formula *formula)
{
    return formula->source;
}

bool formula_is_literal(const Formula *formula)
{
    return formula->juel != NULL && formula->juel->kind == JUEL_TEXT;
}

const char *formula_sole_name(const Formula *formula)
{
    return formula->juel != NULL && formula->juel->kind == JUEL_NAME ? formula->juel->name : NULL;
}

static void list_beans(const Juel *node, GPtrArray *names)
{
    for (guint i = 0; i < node->operands->len; i++)
        list_beans(juel_operand(node, i), names);
    if (node->kind != JUEL_METHOD)
        return;
    const Juel *target = juel_operand(node, 0);
    const char *method = juel_member(node);
    if (target->kind == JUEL_NAME && target->host == HOSTS && method != NULL &&
        !method_exists(method, node->operands->len - 2))
        g_ptr_array_add(names, text_printf("%s.%s", target->name, method));
}

void formula_list_beans(const Formula *formula, GPtrArray *names)
{
    if (formula->juel != NULL)
        list_beans(formula->juel, names);
}

bool scope_check_cost(const Scope *scope, GError **error)
{
    return scope->cost <= COST_MAX ||
           fail(error, PAWL_ERROR_PROCESS, "too much work has been done without a wait: more than %d units", COST_MAX);
}

Value *formula_evaluate(const Formula *formula, Scope *scope, GError **error)
{
    if (!scope_check_cost(scope, error))
        return NULL;
    if (formula->juel != NULL)
        return juel_evaluate(formula->juel, formula->source, scope, error);
    if (formula->javascript != NULL)
        return javascript_run(formula->javascript, scope, error);
    return feel_evaluate(formula->feel, scope, error);
}

static Value *find_plain(Scope *scope, const char *name)
{
    return value_ref(variables_find(((PlainScope *)scope)->variables, name));
}

PlainScope plain_scope(const GArray *variables, int64_t now)
{
    return (PlainScope){.scope = {.find = find_plain, .now = now}, .variables = variables};
}
