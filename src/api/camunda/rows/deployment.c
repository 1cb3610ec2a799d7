#include "api/camunda/rows/kinds.h"
#include "api/camunda/rows/members.h"

PRIVATE_READER(read_own_id, cell_text(row->deployment->id))
PRIVATE_READER(read_own_name, cell_text(row->deployment->name))
PRIVATE_READER(read_source, cell_text(row->deployment->source))
PRIVATE_READER(read_time, cell_date(row->deployment->time))

static const Column COLUMNS[] = {
    SHOWN("id", read_own_id, TEXT, IS("id"), SORT("id")),
    SHOWN("name", read_own_name, TEXT, SORT("name"), IS("name"), LIKE("nameLike")),
    SHOWN("source", read_source, TEXT, IS("source"), WITHOUT("withoutSource")),
    SHOWN("deploymentTime", read_time, DATE, SORT("deploymentTime"), BELOW("before"), ABOVE("after")),
    HIDDEN(read_null, FLAG, OPTION("includeDeploymentsWithoutTenantId", OPTION_NO_TENANT)),
    {0},
};

static void list_deployments(const Row *source, Sink *sink)
{
    const GPtrArray *deployments = catalog_deployments(source->catalog);
    Row row = *source;
    for (guint i = 0; i < deployments->len; i++) {
        row.deployment = deployments->pdata[i];
        sink->take(sink, &row);
    }
}

const Kind DEPLOYMENT_ROWS = {
    .parts = {COLUMNS, TENANT_COLUMNS}, .put_more = put_no_links, .list_catalog = list_deployments};

void put_deployment_members(GString *out, const Deployment *deployment)
{
    put_cells(out, &DEPLOYMENT_ROWS, &(Row){.deployment = deployment});
}
