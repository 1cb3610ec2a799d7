"""Carries the caller's trace to tasks. OpenTelemetry is used if the program has imported it."""

from sys import modules

from .jobs.context import TaskContext, running_task


def callers_trace() -> dict[str, str] | None:
    """The active span's context or, in a task that has none, the task's."""
    if "opentelemetry.trace" in modules:
        from opentelemetry.trace import get_current_span

        span = get_current_span().get_span_context()
        if span.is_valid:
            parent = f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}"
            return {"traceparent": parent, "tracestate": span.trace_state.to_header()}
    task = running_task.get()
    return {"traceparent": task.traceparent, "tracestate": task.tracestate or ""} if task and task.traceparent else None


def enter_trace(task: TaskContext) -> None:
    """Makes the span that started the instance the parent of those that are made in the current context."""
    if "opentelemetry.trace" in modules and task.traceparent:
        from opentelemetry.context import attach
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        carrier = {"traceparent": task.traceparent, "tracestate": task.tracestate or ""}
        attach(TraceContextTextMapPropagator().extract(carrier))
