"""Reports what it was given, and sets variables of its own. Its first attempt fails."""

import base64
import os

from camunda.client.engine_client import EngineClient
from camunda.external_task.external_task_worker import ExternalTaskWorker

base_url = os.environ["PAWL_URL"] + "/engine-rest"
config = {"auth_basic": {"username": "demo", "password": os.environ["PAWL_TOKEN"]}}
engine = EngineClient(base_url, config)
worker = ExternalTaskWorker("python", base_url, config)


def echo(task):
    seen = task.get_variables()
    seen["file"] = base64.b64decode(
        engine.get_process_instance_variable(task.get_process_instance_id(), "file")
    ).decode()
    seen["colour"] = task.get_extension_property("colour")
    upload = {"type": "File", "value": base64.b64encode(b"from python").decode(), "valueInfo": {"filename": "out.txt"}}
    return task.complete({"seen": seen, "upload": upload, "count": 2**40, "ratio": 0.5, "flag": True})


worker.fetch_and_execute("echo", lambda task: task.failure("not yet", "details", 2, 0), {"text": "héllo"})
engine.correlate_message("Note", business_key="echo", process_variables={"note": "noted"})
worker.fetch_and_execute("echo", echo)
assert len(engine.get_process_instance("echo")) == 1
