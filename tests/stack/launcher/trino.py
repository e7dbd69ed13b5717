"""A client for Trino's HTTP protocol, since the server's package has none."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

from launcher.instance import Instance
from launcher.statements import QueryError, Row

TIMEOUT_SECONDS = 120


def has_started(instance: Instance) -> bool:
    try:
        with closing(_connect(instance)) as connection:
            connection.request("GET", "/v1/info")
            return not json.load(connection.getresponse())["starting"]
    except (OSError, http.client.HTTPException, ValueError, LookupError):
        return False


class Session:
    def __init__(self, instance: Instance, version: int, zone: str) -> None:
        self._instance = instance
        self._settings: dict[str, str] = {}
        self._headers = {
            "X-Trino-User": "test",
            "X-Trino-Catalog": f"hms{version}",
            "X-Trino-Schema": "default",
            "X-Trino-Time-Zone": zone,
            # Otherwise the server rounds every timestamp that it sends to milliseconds.
            "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME",
        }
        metastore = f"thrift://127.0.0.1:{instance.ports[f'hms{version}']}"
        self.execute(
            f"""create catalog if not exists hms{version} using hive with ("hive.metastore.uri" = '{metastore}')"""
        )

    def execute(self, statement: str) -> list[Row]:
        rows: list[Row] = []
        headers = {**self._headers, "X-Trino-Session": ",".join(map("=".join, self._settings.items()))}
        try:
            with closing(_connect(self._instance)) as connection:
                connection.request("POST", "/v1/statement", statement.encode(), headers)
                while True:
                    response = connection.getresponse()
                    self._follow_changes(response)
                    page = json.load(response)
                    if "error" in page:
                        raise QueryError(page["error"]["message"])
                    if "updateType" not in page:
                        rows += [list(map(_cell, row)) for row in page.get("data", [])]
                    if "nextUri" not in page:
                        return rows
                    connection.request("GET", urlsplit(page["nextUri"]).path, headers=headers)
        except (OSError, http.client.HTTPException, ValueError) as error:
            raise QueryError(f"Trino gave no usable answer: {error}") from error

    def _follow_changes(self, response: http.client.HTTPResponse) -> None:
        """The server keeps no session: it tells the client what USE and SET SESSION have changed."""
        for part in ("Catalog", "Schema"):
            if name := response.getheader(f"X-Trino-Set-{part}"):
                self._headers[f"X-Trino-{part}"] = name
        if setting := response.getheader("X-Trino-Set-Session"):
            name, _, value = setting.partition("=")
            self._settings[name] = value
        if name := response.getheader("X-Trino-Clear-Session"):
            self._settings.pop(name, None)


def _connect(instance: Instance) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", instance.ports["trino"], timeout=TIMEOUT_SECONDS)


def _cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
