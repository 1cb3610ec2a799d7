/* Whatever a model computes: a JUEL expression or a script. It is compiled once, and is then immutable. */
#pragma once

#include "bpmn/value/value.h"

typedef struct Formula Formula;

/* The objects that a formula can ask things of, by these names: execution, task, externalTask, connector. */
typedef enum {
    HOST_EXECUTION,
    HOST_TASK,
    HOST_EXTERNAL_TASK,
    HOST_CONNECTOR,
    HOSTS
} Host;

/* What a formula sees. Each call that gives a Value gives a reference of its own. */
typedef struct Scope Scope;
struct Scope {
    /* NULL if there is no such variable. */
    Value *(*find)(Scope *scope, const char *name);
    /* A bit for each Host that is there. */
    unsigned hosts;
    /* A method of a host. A property is asked for by its getter: `execution.id` is "getId". */
    Value *(*ask)(Scope *scope, Host host, const char *method, Value *const *arguments, size_t count, GError **error);
    /* Optional. JUEL's `bean.method(...)`, where no variable is called `bean`. `name` is "bean.method". An argument
     * that is a host is left out. Whatever error it sets ends the evaluation. */
    Value *(*call_bean)(Scope *scope, const char *name, Value *const *arguments, size_t count, GError **error);
    int64_t now;
    /* Scripts add the work that they have done, in units of about two microseconds. */
    int64_t cost;
    /* Set, along with the error, by a script that throws a BpmnError. The scope's owner frees them. */
    Text *thrown_code;
    Text *thrown_message;
};

/* Fails once the scope's cost is past its limit. No formula starts after that. */
bool scope_check_cost(const Scope *scope, GError **error);

/* JUEL: text with any number of ${...} or #{...} in it. A syntax error sets PAWL_ERROR_BAD_MODEL, and names the place.
 */
Formula *formula_of_expression(const char *source, GError **error);
/* A script in JavaScript, JUEL or FEEL, by any of the names that models give these. Another language is an error. */
Formula *formula_of_script(const char *language, const char *source, GError **error);
void formula_free(Formula *formula);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Formula, formula_free)

const char *formula_source(const Formula *formula);
/* Whether it is plain text, with nothing to evaluate. */
bool formula_is_literal(const Formula *formula);
/* Borrowed: `name` if the formula is just ${name}, or else NULL. */
const char *formula_sole_name(const Formula *formula);
/* Adds, as new Text, each "bean.method" in it whose method no value has, so that it can only be a bean's. */
void formula_list_beans(const Formula *formula, GPtrArray *names);

/* On one thread only. Its own failures are PAWL_ERROR_PROCESS, and quote an expression's source. */
Value *formula_evaluate(const Formula *formula, Scope *scope, GError **error);

/* A scope of these variables alone. It borrows them. */
typedef struct {
    Scope scope;
    const GArray *variables;
} PlainScope;
PlainScope plain_scope(const GArray *variables, int64_t now);
