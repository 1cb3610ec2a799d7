"""A project in Zenaton's Python API."""

from datetime import date
from enum import Enum

from zenaton.abstracts.event import Event
from zenaton.abstracts.task import Task
from zenaton.abstracts.workflow import Workflow
from zenaton.parallel import Parallel
from zenaton.tasks.wait import Wait
from zenaton.traits.zenatonable import Zenatonable
from zenaton.workflows.version import Version


class Size(Enum):
    LARGE = 2


class Parcel:
    __slots__ = ("due", "size", "twin")

    def __init__(self):
        self.size, self.due, self.twin = Size.LARGE, date(2030, 1, 31), self


class Signed(Event):
    def __init__(self, by):
        self.by = by


class Countersigned(Signed):
    pass


class Holding(Zenatonable):
    def __init__(self, value=None):
        self.value = value


class ZEcho(Holding, Task):
    def handle(self):
        return self.value


class ZFlaky(Task, Holding):
    def handle(self):
        if self.get_context().retry_index <= self.value:
            raise RuntimeError("not yet")
        return self.get_context().retry_index

    def on_error_retry_delay(self, error):
        return self.get_context().retry_index < 3 and 0.001


class ZSlow(Task, Holding):
    def max_processing_time(self):
        return 0.01

    def handle(self):
        import pawl

        pawl.task_context().wait_for_abort(30)
        raise RuntimeError("stopped")


class ZSteps(Workflow, Holding):
    def handle(self):
        first = ZEcho(self.value).execute()
        dispatched = ZEcho("background").dispatch()
        return [first, dispatched, *Parallel(ZEcho(2), Wait().seconds(0), ZChild(3)).execute(), Parallel().execute()]


class ZChild(Workflow, Holding):
    def handle(self):
        return ZEcho(self.value).execute()


class ZObjects(Workflow, Holding):
    def handle(self):
        first, second = ZEcho([self.value, self.value]).execute()
        return [type(first).__name__, first is second is first.twin, first.size is Size.LARGE, first.due.year]


class ZContract(Workflow, Holding):
    def id(self):
        return self.value

    def handle(self):
        self.stage = "open"
        try:
            event = Wait(Signed).days(1).execute()
        finally:
            self.stage = "closed"
        return [type(event).__name__, event.by, self.seen, self.get_context().id]

    def on_event(self, event):
        self.seen = [*getattr(self, "seen", []), isinstance(event, Signed)]
        self.echoed = ZEcho(event.by).execute()


class ZSigner(Workflow, Holding):
    def handle(self):
        ZContract.where_id(self.value).send_event(Signed("a workflow"))


class ZWaiting(Workflow, Holding):
    def handle(self):
        wait = Wait()
        for method, argument in self.value:
            wait = getattr(wait, method)(argument)
        wait.execute()


class ZVersions(Version):
    def versions(self):
        return [ZFirst, ZSecond]


class ZFirst(Workflow, Holding):
    def handle(self):
        return "first"


class ZSecond(ZFirst):
    def id(self):
        return self.value

    def handle(self):
        return ["second", self.value]
