"""A client that openapi-python-client generates from the server's own OpenAPI document."""

import importlib
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import Api, until

MODEL = b"""<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="test"
    xmlns:camunda="http://camunda.org/schema/1.0/bpmn">
  <message id="paid" name="Paid"/>
  <process id="order" isExecutable="true">
    <startEvent id="start"/>
    <receiveTask id="pay" messageRef="paid"/>
    <serviceTask id="pack" camunda:type="external" camunda:topic="Pack"/>
    <sequenceFlow id="a" sourceRef="start" targetRef="pay"/>
    <sequenceFlow id="b" sourceRef="pay" targetRef="pack"/>
  </process>
</definitions>"""


@pytest.fixture(scope="module")
def generated(server, module_namespace, tmp_path_factory):
    """`call(name, …)` calls an operation by the name of its module, and gives the parsed answer."""
    directory = tmp_path_factory.mktemp("generated")
    document = Api(server.url, module_namespace).get("/v1/openapi.json")
    (directory / "openapi.json").write_text(json.dumps(document))
    (directory / "config.json").write_text('{"post_hooks": []}')
    options = ["--path", "openapi.json", "--config", "config.json", "--meta", "none", "--fail-on-warning"]
    command = [sys.executable, "-m", "openapi_python_client", "generate", *options]
    ended = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, ""), ended.stdout

    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory)
        operations = {
            path.stem: importlib.import_module(f"pawl_client.api.{path.parent.name}.{path.stem}")
            for path in directory.glob("pawl_client/api/*/[!_]*.py")
        }
        settings = {"raise_on_unexpected_status": True, "httpx_args": {"trust_env": False}}
        with importlib.import_module("pawl_client").Client(server.url, **settings) as client:

            def call(name, *args, **kwargs):
                return operations[name].sync(*args, client=client, pawl_namespace=module_namespace, **kwargs)

            yield SimpleNamespace(
                document=document,
                operations=operations,
                client=client,
                call=call,
                models=importlib.import_module("pawl_client.models"),
                types=importlib.import_module("pawl_client.types"),
            )


def take(generated, name):
    (task,) = generated.call("poll_tasks", body=generated.models.PollTasksBody(names=[name], wait=30)).items
    return task


def test_every_operation_is_generated(generated):
    assert len(generated.operations) == sum(len(methods) for methods in generated.document["paths"].values())


def test_a_client_and_a_worker_take_an_instance_to_its_end(generated):
    call, models = generated.call, generated.models
    call("deploy", body=models.DeployBody(file=[generated.types.File(MODEL, "order.bpmn", "text/xml")]))
    attributes = models.Attributes.from_dict({"customer": "ada"})
    start = models.StartInstanceBody(workflow="order", key="order-7", input_={"items": 2}, attributes=attributes)
    instance = call("start_instance", body=start, idempotency_key="once")
    assert call("start_instance", body=start, idempotency_key="once").id == instance.id
    assert call("start_instance", body=start).code == models.ProblemCode.KEY_IN_USE
    assert call("query", instance.id, body=models.QueryBody(name="variables")).result == {"items": 2}
    assert call("send_event", body=models.SendEventBody(name="Paid", instance=instance.id)).status == "accepted"

    task = take(generated, "Pack")
    assert call("heartbeat_task", task.id) is None
    assert call("complete_task", task.id, body=models.CompleteTaskBody(result={"parcel": "P-1"})) is None
    assert call("heartbeat_task", task.id).code == models.ProblemCode.STALE_ATTEMPT
    ended = call("get_instance", instance.id, wait=30)
    assert (ended.state, ended.result) == (models.State.COMPLETED, {"items": 2, "parcel": "P-1"})
    assert [found.id for found in call("list_instances", q='attributes.customer = "ada"').items] == [instance.id]
    assert models.HistoryEntryType.TASKCOMPLETED in [entry.type_ for entry in call("get_history", instance.id).items]


def test_a_worker_reports_failures(generated):
    call, models = generated.call, generated.models
    instance = call("start_task", body=models.StartTaskBody(name="Charge", input_=2**63))
    first = take(generated, "Charge")
    call("fail_task", first.id, body=models.FailTaskBody(message="No route"))
    (group,) = until(lambda: call("list_incidents").items)
    assert (group.kind, group.message) == (models.IncidentKind.TASKFAILED, "No route")
    call("retry_instance", instance.id, body=models.RetryInstanceBody())

    second = take(generated, "Charge")
    assert (second.input_, second.attempt, second.idempotency_key) == (2**63, 2, first.idempotency_key)
    call("fail_task", second.id, body=models.FailTaskBody(message="Declined", business=True, code="limit"))
    assert call("get_instance", instance.id, wait=30).error["code"] == "limit"


def test_what_an_operator_sets_and_reads_is_parsed(generated):
    call, models = generated.call, generated.models
    schedule = call("set_schedule", "yearly", body=models.ScheduleSpec(task="Report", cron="0 0 1 1 * 2099"))
    assert schedule.next_[0].year == 2099
    layer = models.PolicyLayer(concurrency=models.KeyedConcurrencyLimit(limit=2, key="customer"))
    assert call("put_policy", models.PutPolicyType.TASK, "Report", body=layer).override == layer
    call("run_schedule", "yearly")
    for name in ["workflows", "schedules", "queues", "policies", "fields", "events", "agents", "alerts", "retention"]:
        assert isinstance(call(f"list_{name}").items, list)
    assert generated.operations["get_cluster"].sync(client=generated.client).mirror is None
