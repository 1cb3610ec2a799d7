#include "bpmn/flow/flow.h"
#include "bpmn/migration/plan.h"

static void clear_arrays(GArray **const arrays[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_clear_pointer(arrays[i], g_array_unref);
}

static void move_clear(void *data)
{
    Move *move = data;
    text_unref(move->element);
    text_unref(move->target);
    clear_arrays((GArray **[]){&move->variables, &move->local_variables}, 2);
}

GArray *moves_new(void)
{
    GArray *moves = g_array_new(FALSE, TRUE, sizeof(Move));
    g_array_set_clear_func(moves, move_clear);
    return moves;
}

static void action_free(void *data)
{
    Action *action = data;
    Text *texts[] = {action->definition, action->element, action->key,    action->name,
                     action->worker,     action->message, action->details};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        text_unref(texts[i]);
    GArray **const arrays[] = {&action->variables, &action->local_variables, &action->triggered_variables,
                               &action->instructions, &action->returned};
    clear_arrays(arrays, G_N_ELEMENTS(arrays));
    migration_free(action->migration);
    user_task_free(action->edit);
    g_free(action);
}

Action *action_attach(Command *command, ActionKind kind, Place place)
{
    Action *action = g_new(Action, 1);
    *action = (Action){.kind = kind, .place = place};
    command->kind = COMMAND_ACT;
    command->action = action;
    command->free_action = action_free;
    return action;
}
