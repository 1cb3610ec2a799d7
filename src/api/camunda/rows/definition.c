/* Process, decision and decision requirements definitions. */
#include "api/camunda/rows/kinds.h"
#include "api/camunda/rows/members.h"

#define DEFINITION (row->definition)
#define REQUIREMENTS(member) (DEFINITION->requirements == NULL ? NULL : DEFINITION->requirements->member)

PRIVATE_READER(read_category,
               cell_text(DEFINITION->model != NULL ? DEFINITION->model->category : DEFINITION->file->category))
PRIVATE_READER(read_resource, cell_text(DEFINITION->resource->name))
PRIVATE_READER(read_time, cell_date(DEFINITION->deployment->time))
PRIVATE_READER(read_history_days, cell_amount(catalog_history_days(row->catalog, DEFINITION)))
PRIVATE_READER(read_description, cell_text(DEFINITION->model->description))
PRIVATE_READER(read_diagram, cell_text(DEFINITION->diagram == NULL ? NULL : DEFINITION->diagram->name))
PRIVATE_READER(read_suspension, value_boolean(catalog_is_suspended(row->catalog, DEFINITION)))
PRIVATE_READER(read_is_startable, value_boolean(DEFINITION->model->is_startable_in_tasklist))
PRIVATE_READER(read_requirements_id, cell_text(REQUIREMENTS(id)))
PRIVATE_READER(read_requirements_key, cell_text(REQUIREMENTS(key)))

static Value *read_is_latest(const Row *row)
{
    return value_boolean(
        catalog_latest(row->catalog, DEFINITION->kind, DEFINITION->key, DEFINITION->deployment->tenant) == DEFINITION);
}

static const Column COMMON_COLUMNS[] = {
    SHOWN("key", read_definition_key, TEXT, SORT("key"), IS("key"), IN("keysIn"), LIKE("keyLike")),
    SHOWN("category", read_category, TEXT, SORT("category"), IS("category"), LIKE("categoryLike")),
    SHOWN("version", read_definition_version, NUMBER, SORT("version"), IS("version"), IS("ver")),
    SHOWN("resource", read_resource, TEXT, IS("resourceName"), LIKE("resourceNameLike")),
    SHOWN("deploymentId", read_deployment_id, TEXT, SORT("deploymentId"), IS("deploymentId")),
    HIDDEN(read_time, DATE, SORT("deployTime"), ABOVE("deployedAfter"), IS("deployedAt")),
    HIDDEN(read_is_latest, FLAG, WITH("latestVersion"), WITH("latest")),
    {0},
};

static const Column VERSIONED_COLUMNS[] = {
    SHOWN("versionTag", read_version_tag, TEXT, SORT("versionTag"), IS("versionTag"), LIKE("versionTagLike"),
          WITHOUT("withoutVersionTag")),
    SHOWN("historyTimeToLive", read_history_days, NUMBER, NO_USES),
    {0},
};

static const Column PROCESS_COLUMNS[] = {
    SHOWN("id", read_definition_id, TEXT, IS("processDefinitionId"), IN("processDefinitionIdIn"), SORT("id")),
    SHOWN("name", read_definition_name, TEXT, SORT("name"), IS("name")),
    HIDDEN(read_definition_name, TEXT | CASELESS, LIKE("nameLike")),
    SHOWN("description", read_description, TEXT, NO_USES),
    SHOWN("diagram", read_diagram, TEXT, NO_USES),
    SHOWN("suspended", read_suspension, FLAG, WITH("suspended"), WITHOUT("active")),
    SHOWN("startableInTasklist", read_is_startable, FLAG, WITH("startableInTasklist"),
          WITHOUT("notStartableInTasklist")),
    /* Nobody lacks a permission. */
    HIDDEN(read_true, FLAG, WITH("startablePermissionCheck"),
           OPTION("includeProcessDefinitionsWithoutTenantId", OPTION_NO_TENANT)),
    {0},
};

static const Column DECISION_COLUMNS[] = {
    SHOWN("id", read_definition_id, TEXT, IS("decisionDefinitionId"), IN("decisionDefinitionIdIn"), SORT("id")),
    SHOWN("name", read_definition_name, TEXT, SORT("name"), IS("name"), LIKE("nameLike")),
    SHOWN("decisionRequirementsDefinitionId", read_requirements_id, TEXT, IS("decisionRequirementsDefinitionId"),
          WITHOUT("withoutDecisionRequirementsDefinition")),
    SHOWN("decisionRequirementsDefinitionKey", read_requirements_key, TEXT, SORT("decisionRequirementsDefinitionKey"),
          IS("decisionRequirementsDefinitionKey")),
    HIDDEN(read_null, FLAG, OPTION("includeDecisionDefinitionsWithoutTenantId", OPTION_NO_TENANT)),
    {0},
};

static const Column REQUIREMENTS_COLUMNS[] = {
    SHOWN("id", read_definition_id, TEXT, IS("decisionRequirementsDefinitionId"),
          IN("decisionRequirementsDefinitionIdIn"), SORT("id")),
    SHOWN("name", read_definition_name, TEXT, SORT("name"), IS("name"), LIKE("nameLike")),
    HIDDEN(read_null, FLAG, OPTION("includeDecisionRequirementsDefinitionsWithoutTenantId", OPTION_NO_TENANT)),
    {0},
};

static void list_definitions(const Row *source, Sink *sink, DefinitionKind kind)
{
    const GPtrArray *definitions = catalog_definitions(source->catalog, kind);
    Row row = *source;
    for (guint i = 0; i < definitions->len; i++) {
        row.definition = definitions->pdata[i];
        sink->take(sink, &row);
    }
}

static void list_processes(const Row *source, Sink *sink)
{
    list_definitions(source, sink, DEFINITION_PROCESS);
}

static void list_decisions(const Row *source, Sink *sink)
{
    list_definitions(source, sink, DEFINITION_DECISION);
}

static void list_requirements(const Row *source, Sink *sink)
{
    list_definitions(source, sink, DEFINITION_REQUIREMENTS);
}

const Kind PROCESS_DEFINITION_ROWS = {.parts = {PROCESS_COLUMNS, COMMON_COLUMNS, VERSIONED_COLUMNS, TENANT_COLUMNS},
                                      .list_catalog = list_processes};
const Kind DECISION_ROWS = {.parts = {DECISION_COLUMNS, COMMON_COLUMNS, VERSIONED_COLUMNS, TENANT_COLUMNS},
                            .list_catalog = list_decisions};
const Kind REQUIREMENTS_ROWS = {.parts = {REQUIREMENTS_COLUMNS, COMMON_COLUMNS, TENANT_COLUMNS},
                                .list_catalog = list_requirements};

void put_definition_members(GString *out, const Catalog *catalog, const Definition *definition)
{
    static const Kind *const KINDS[] = {
        [DEFINITION_PROCESS] = &PROCESS_DEFINITION_ROWS,
        [DEFINITION_DECISION] = &DECISION_ROWS,
        [DEFINITION_REQUIREMENTS] = &REQUIREMENTS_ROWS,
    };
    put_cells(out, KINDS[definition->kind], &(Row){.catalog = catalog, .definition = definition});
}
