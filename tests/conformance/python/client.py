"""Makes the calls that come on stdin, each in a thread of its own, and prints their answers."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pawl


def make(client, request):
    run = client.instance(request["id"]) if "id" in request else client.where(request["workflow"], request["key"])
    arguments = [request["input"]] if "input" in request else []
    match request["do"]:
        case "start":
            if "inputFrom" in request:
                arguments = [client.instance(request["inputFrom"]).result()]
            return client.start(request["workflow"], *arguments, key=request["key"]).id
        case "send":
            return run.send(request["name"], request["data"])
        case "query" | "update" as method:
            return getattr(run, method)(request["name"], *arguments)
        case "state":
            return run.status().state
        case "cancel":
            return run.cancel(request.get("reason"))
        case method:
            return getattr(run, method)()


def describe(error):
    match error:
        case pawl.BusinessError():
            return {"message": error.message, "code": error.code, "data": error.data}
        case pawl.CancelledError():
            return {"cancelled": error.reason}
        case pawl.KilledError():
            return "killed"
        case pawl.RefusedError():
            return error.code
    return repr(error)


def answer(client, request):
    try:
        reply = {"gives": make(client, request)}
    except Exception as error:
        reply = {"fails": describe(error)}
    os.write(1, f"{json.dumps({'call': request['call'], **reply})}\n".encode())


with pawl.Client() as shared, ThreadPoolExecutor(1000) as threads:
    for line in sys.stdin:
        threads.submit(answer, shared, json.loads(line))
