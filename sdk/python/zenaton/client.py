from typing import ClassVar

from pawl.connection.settings import configure, use_zenaton_token, zenaton_namespace


class Client:
    """Selects the namespace APP_ID.APP_ENV. There is one, and a later call only fills what is still empty."""

    _only: ClassVar["Client | None"] = None
    app_id = api_token = app_env = ""

    def __new__(cls, *args: object, **kwargs: object) -> "Client":  # noqa: PYI034
        Client._only = Client._only or super().__new__(cls)
        return Client._only

    def __init__(self, app_id: str = "", api_token: str = "", app_env: str = "") -> None:
        before = zenaton_namespace(self.app_id, self.app_env)
        self.app_id = self.app_id or app_id
        self.api_token = self.api_token or api_token
        self.app_env = self.app_env or app_env
        use_zenaton_token(self.api_token)
        if before is None:
            configure(namespace=zenaton_namespace(self.app_id, self.app_env))
