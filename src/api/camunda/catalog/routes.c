#include "api/camunda/catalog/handlers.h"

#define DECISION(method, tail, handle)                                                                                 \
    DEFINITION_ROUTES(method, "/decision-definition", DEFINITION_DECISION, tail, handle)
#define REQUIREMENTS(method, tail, handle)                                                                             \
    DEFINITION_ROUTES(method, "/decision-requirements-definition", DEFINITION_REQUIREMENTS, tail, handle)

const RestRoute CATALOG_ROUTES[] = {
    {"POST", "/deployment/create", create_deployment, 0, true},
    {"GET", "/deployment/*", get_one_deployment, 0, false},
    {"DELETE", "/deployment/*", delete_one_deployment, 0, false},
    {"POST", "/deployment/*/redeploy", post_redeployment, 0, false},
    {"GET", "/deployment/*/resources", get_resources, 0, false},
    {"GET", "/deployment/*/resources/*", get_resource, 0, false},
    {"GET", "/deployment/*/resources/*/data", get_resource_data, 0, false},

    PROCESS("GET", "", get_definition),
    PROCESS("GET", "/xml", get_definition_xml),
    PROCESS("GET", "/diagram", get_definition_diagram),
    PROCESS("DELETE", "", delete_definition),
    PROCESS("PUT", "/suspended", put_definition_suspended),
    PROCESS("PUT", "/history-time-to-live", put_history_time_to_live),
    {"PUT", "/process-definition/suspended", put_definitions_suspended, 0, false},
    {"DELETE", "/process-definition/key/*/delete", delete_definitions, 0, false},
    {"DELETE", "/process-definition/key/*/tenant-id/*/delete", delete_definitions, 0, false},

    DECISION("GET", "", get_definition),
    DECISION("GET", "/xml", get_definition_xml),
    DECISION("GET", "/diagram", get_definition_diagram),
    DECISION("POST", "/evaluate", post_evaluation),
    DECISION("PUT", "/history-time-to-live", put_history_time_to_live),
    REQUIREMENTS("GET", "", get_definition),
    REQUIREMENTS("GET", "/xml", get_definition_xml),
    REQUIREMENTS("GET", "/diagram", get_definition_diagram),

    {"PUT", "/job-definition/suspended", put_job_definitions_suspended, 0, false},
    {"PUT", "/job-definition/*/suspended", put_job_definition_suspended, 0, false},
    {"PUT", "/job-definition/*/jobPriority", put_job_definition_priority, 0, false},
    {"PUT", "/job-definition/*/retries", put_job_definition_retries, 0, false},
    {0},
};
