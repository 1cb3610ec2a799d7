class Error(Exception):
    pass


class InternalError(Exception):
    """The server has failed."""


class ExternalError(Exception):
    """The program has asked for something that cannot be done."""


class InvalidArgumentError(ExternalError):
    pass


class UnknownWorkflowError(ExternalError):
    pass
