"""Adds 1 to `value`, on the PyPI package camunda-external-task-client-python3."""

import os

from camunda.external_task.external_task_worker import ExternalTaskWorker

worker = ExternalTaskWorker("bench", os.environ["PAWL_URL"] + "/engine-rest", {"maxTasks": 100})
worker.subscribe("outside", lambda task: task.complete({"value": task.get_variable("value") + 1}))
