/* One run of a script: how values cross between it and its scope. All of this is called inside the sandbox. */
#pragma once

#include "bpmn/formula/formula.h"
#include "bpmn/formula/javascript/sandbox.h"

typedef struct {
    Scope *scope;
    char **accessors;   /* The getters and setters that the script calls. NULL once maps have them. */
    GPtrArray *held;    /* The values that JavaScript objects stand for, or were made from. */
    GPtrArray *working; /* A stack of values in use by C, so that they are freed however the run ends. */
    GHashTable *bound;  /* Variable's name -> the Value that the prelude's `bound[name]` was made from. */
    GString *scratch;
    int line;            /* Of the last throw. */
    GError *error;       /* Of the call that is being made. */
    GError *scope_error; /* It has ended the run. */
} Run;

static inline Run *current_run(void)
{
    return sandbox_data();
}

/* ---- convert.c ---- */

/* Takes over `value`, which may be NULL, and gives it back borrowed from the working stack. */
Value *keep(Value *value);
/* Pushes what the prelude has shared under that name, which is a string literal. */
void push_shared(duk_context *ctx, const char *name);

void push_text(duk_context *ctx, const char *utf8, size_t size);
void push_value(duk_context *ctx, Value *value);
/* An object that stands for the value, and has its methods. */
void push_handle(duk_context *ctx, Value *value);
/* The place in `held` of the value that the object at `index` stands for, or NULL. It lasts until the next push. */
Value **handle_at(duk_context *ctx, duk_idx_t index);

/* These two leave their result on the working stack. They throw for what no value can hold. */
Value *read_string(duk_context *ctx, duk_idx_t index);
Value *read_value(duk_context *ctx, duk_idx_t index);

/* ---- natives.c ---- */

/* Gives a new heap its globals. */
void natives_set_up(duk_context *ctx);
/* Pushes the variable of that name, if there is one. */
bool push_variable(duk_context *ctx, const char *name);
/* Sets each variable whose list, map or JSON node the script has changed in place. */
void store_changed_variables(duk_context *ctx);
