#include "api/camunda/catalog/handlers.h"

#define DECISION(method, tail, handle, need)                                                                           \
    DEFINITION_ROUTES(method, "/decision-definition", DEFINITION_DECISION, tail, handle, need)
#define REQUIREMENTS(method, tail, handle, need)                                                                       \
    DEFINITION_ROUTES(method, "/decision-requirements-definition", DEFINITION_REQUIREMENTS, tail, handle, need)

const RestRoute CATALOG_ROUTES[] = {
    {"POST", "/deployment/create", create_deployment, 0, true, NEED_OPERATOR},
    {"GET", "/deployment/*", get_one_deployment, 0, false, NEED_VIEWER},
    {"DELETE", "/deployment/*", delete_one_deployment, 0, false, NEED_OPERATOR},
    {"POST", "/deployment/*/redeploy", post_redeployment, 0, false, NEED_OPERATOR},
    {"GET", "/deployment/*/resources", get_resources, 0, false, NEED_VIEWER},
    {"GET", "/deployment/*/resources/*", get_resource, 0, false, NEED_VIEWER},
    {"GET", "/deployment/*/resources/*/data", get_resource_data, 0, false, NEED_VIEWER},

    PROCESS("GET", "", get_definition, NEED_VIEWER),
    PROCESS("GET", "/xml", get_definition_xml, NEED_VIEWER),
    PROCESS("GET", "/diagram", get_definition_diagram, NEED_VIEWER),
    PROCESS("DELETE", "", delete_definition, NEED_OPERATOR),
    PROCESS("PUT", "/suspended", put_definition_suspended, NEED_OPERATOR),
    PROCESS("PUT", "/history-time-to-live", put_history_time_to_live, NEED_ADMIN),
    {"PUT", "/process-definition/suspended", put_definitions_suspended, 0, false, NEED_OPERATOR},
    {"DELETE", "/process-definition/key/*/delete", delete_definitions, 0, false, NEED_OPERATOR},
    {"DELETE", "/process-definition/key/*/tenant-id/*/delete", delete_definitions, 0, false, NEED_OPERATOR},

    DECISION("GET", "", get_definition, NEED_VIEWER),
    DECISION("GET", "/xml", get_definition_xml, NEED_VIEWER),
    DECISION("GET", "/diagram", get_definition_diagram, NEED_VIEWER),
    DECISION("POST", "/evaluate", post_evaluation, NEED_CLIENT),
    DECISION("PUT", "/history-time-to-live", put_history_time_to_live, NEED_ADMIN),
    REQUIREMENTS("GET", "", get_definition, NEED_VIEWER),
    REQUIREMENTS("GET", "/xml", get_definition_xml, NEED_VIEWER),
    REQUIREMENTS("GET", "/diagram", get_definition_diagram, NEED_VIEWER),

    {"PUT", "/job-definition/suspended", put_job_definitions_suspended, 0, false, NEED_OPERATOR},
    {"PUT", "/job-definition/*/suspended", put_job_definition_suspended, 0, false, NEED_OPERATOR},
    {"PUT", "/job-definition/*/jobPriority", put_job_definition_priority, 0, false, NEED_OPERATOR},
    {"PUT", "/job-definition/*/retries", put_job_definition_retries, 0, false, NEED_OPERATOR},
    {0},
};
