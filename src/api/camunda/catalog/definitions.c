#include "api/camunda/catalog/handlers.h"
#include "api/camunda/rows/members.h"
#include "engine/models/removals.h"

static const char *const KIND_NAMES[DEFINITION_KINDS] = {"process", "decision", "decision requirements"};

const Definition *path_definition(Rest *rest)
{
    DefinitionKind kind = (DefinitionKind)(rest->variant % BY_KEY);
    bool is_by_key = rest->variant >= BY_KEY;
    g_autoptr(Text) name = text_from(rest->segments[0]);
    g_autoptr(Text) tenant = text_from(rest->segments[1]);
    const Definition *definition =
        is_by_key ? catalog_latest(rest->catalog, kind, name, tenant) : catalog_definition(rest->catalog, name);
    if (definition != NULL && definition->kind == kind)
        return definition;
    if (is_by_key)
        fail(rest->error, PAWL_ERROR_NOT_FOUND, "No matching %s definition with key: %s and %s%s", KIND_NAMES[kind],
             name->data, tenant == NULL ? "no tenant-id" : "tenant-id: ", tenant == NULL ? "" : tenant->data);
    else
        fail(rest->error, PAWL_ERROR_NOT_FOUND, "No matching definition with id %s", name->data);
    return NULL;
}

void get_definition(Rest *rest)
{
    const Definition *definition = path_definition(rest);
    if (definition == NULL)
        return;
    GString *out = g_string_new("{");
    put_definition_members(out, rest->catalog, definition);
    end_object(out);
    rest_answer(rest, out);
}

void get_definition_xml(Rest *rest)
{
    const Definition *definition = path_definition(rest);
    if (definition == NULL || !http_reserve(rest->exchange, definition->resource->bytes->size, rest->error))
        return;
    g_autoptr(Text) xml = xml_to_utf8(definition->resource->bytes);
    GString *out = g_string_new("{");
    put_text(out, "id", definition->id);
    put_text(out, definition->kind == DEFINITION_PROCESS ? "bpmn20Xml" : "dmnXml", xml);
    end_object(out);
    rest_answer(rest, out);
}

void get_definition_diagram(Rest *rest)
{
    const Definition *definition = path_definition(rest);
    if (definition != NULL && definition->diagram != NULL)
        answer_resource(rest, definition->diagram);
    else if (definition != NULL)
        rest_answer_nothing(rest);
}

void answer_done(void *rest, const GError *error)
{
    if (error != NULL)
        rest_refuse(rest, 0, NULL, error);
    else
        rest_answer_nothing(rest);
}

void remove_from_catalog(Rest *rest, Text *deployment, GPtrArray *definitions)
{
    RemovalPlan plan = {deployment, definitions, .cascades = rest_query_flag(rest, "cascade", false)};
    plan.skips_listeners = rest_query_flag(rest, "skipCustomListeners", false);
    plan.skips_mappings = rest_query_flag(rest, "skipIoMappings", false);
    if (*rest->error == NULL)
        engine_remove(rest->exchange->engine, rest->exchange->space, &plan, answer_done, rest);
}

void delete_definition(Rest *rest)
{
    g_autoptr(GPtrArray) definitions = g_ptr_array_new();
    g_ptr_array_add(definitions, (void *)path_definition(rest));
    remove_from_catalog(rest, NULL, definitions);
}

/* With no tenant in the path, it means all of them. */
void delete_definitions(Rest *rest)
{
    g_auto(Suspension) choice = {.key = text_from(rest->segments[0]),
                                 .tenant = text_from(rest->segments[1]),
                                 .is_in_any_tenant = rest->segments[1] == NULL};
    g_autoptr(GPtrArray) definitions = suspension_targets(rest->catalog, &choice);
    if (definitions->len == 0)
        fail(rest->error, PAWL_ERROR_NOT_FOUND, "No process definition found with key '%s'", choice.key->data);
    remove_from_catalog(rest, NULL, definitions);
}

/* As in Camunda, an output that declares no type has none in the answer. */
static void put_output(GString *out, const DmnDecision *decision, const NamedValue *output)
{
    put_text(out, NULL, output->name);
    put_object(g_string_append_c(out, ':'), NULL);
    if (value_is_null(output->value) || dmn_output_is_typed(decision, output->name)) {
        value_write_typed(out, output->value, true);
    } else {
        g_autoptr(GString) typed = g_string_new("{");
        value_write_typed(typed, output->value, true);
        end_object(typed);
        Fragment value = fragment_get((Fragment){typed->str, typed->len}, "value");
        g_string_append(out, "\"type\":null,\"value\":");
        g_string_append(g_string_append_len(out, value.text, (gssize)value.size), ",\"valueInfo\":null");
    }
    end_object(out);
}

void post_evaluation(Rest *rest)
{
    const Definition *definition = path_definition(rest);
    g_autoptr(GArray) variables = rest_variables(rest, rest->json, "variables");
    if (*rest->error != NULL)
        return;
    PlainScope scope = plain_scope(variables, engine_now(rest->exchange->engine));
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) rows = dmn_evaluate(definition->decision, &scope.scope, &error);
    text_unref(scope.scope.thrown_code);
    text_unref(scope.scope.thrown_message);
    if (rows == NULL) {
        g_prefix_error(&error, "Cannot evaluate decision %s: ", definition->id->data);
        rest_refuse(rest, MHD_HTTP_INTERNAL_SERVER_ERROR, "RestException", error);
        return;
    }
    GString *out = g_string_new("[");
    for (guint i = 0; i < rows->len; i++) {
        const GArray *row = rows->pdata[i];
        put_object(out, NULL);
        for (guint j = 0; j < row->len; j++)
            put_output(out, definition->decision, &g_array_index(row, NamedValue, j));
        end_object(out);
    }
    end_array(out);
    rest_answer(rest, out);
}
