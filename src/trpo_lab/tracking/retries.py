"""Which requests to a tracking server are sent again."""

import os
from typing import Any

from mlflow.utils import request_utils
from urllib3.util import Retry

# A 429 says that nothing was done, so any request may follow it. The waits double, to a minute in all,
# unless the server names one in Retry-After.
_WHEN_ASKED_TO_WAIT = Retry(
    total=7,
    connect=0,
    read=0,
    other=0,
    allowed_methods=None,
    status_forcelist=[429],
    backoff_factor=0.5,
    retry_after_max=60,
)


def retry_only_when_asked_to_wait() -> None:
    """MLflow also repeats a request whose answer was lost, which can create a run twice.

    Its one setting turns off all retries or none, so its sessions are given this rule instead.
    """
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    mlflows_own: Any = request_utils._get_request_session

    def session(*arguments: Any, **keywords: Any) -> Any:
        made = mlflows_own(*arguments, **keywords)
        for adapter in made.adapters.values():
            if adapter.max_retries.total == 0:
                adapter.max_retries = _WHEN_ASKED_TO_WAIT
        return made

    request_utils._get_request_session = session
