"""service.py FOLDER [PORT]: answers its customers' SQL and scripts, each on their own data.

GET / lists the fields. POST /sql or POST /script runs the request's body and returns its rows,
which the next request can read as the table `previous`. FOLDER holds the data and `mask.key`.
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import mr

# A real service has its own way to tell who is calling, and keeps `PREVIOUS` for each user.
TENANTS = {"Bearer acme-key": "acme", "Bearer globex-key": "globex"}
PREVIOUS: dict[str, mr.Result] = {}
DATA, RUNS, CODE_BYTES = Path(sys.argv[1]), threading.Semaphore(8), 100_000


def tables(tenant: str, code: str = "") -> dict[str, mr.Table]:
    follows_up = tenant in PREVIOUS and "previous" in code
    return {
        "orders": mr.Table(DATA / "orders.csv", where={"tenant": tenant}, hide=["tenant"]),
        "lines": mr.Table(DATA / "lines.csv", within={"order_id": "orders.id"}),
        "customers": mr.Table(
            DATA / "customers.csv",
            within={"id": "orders.customer"},
            mask={"email": "hash", "card": "last(4)", "born": "year"},
            mask_key=DATA / "mask.key",
        ),
    } | ({"previous": mr.Table(PREVIOUS[tenant])} if follows_up else {})


def answer(tenant: str, path: str, code: str | None) -> tuple[int, object]:
    run = mr.query if path == "/sql" else mr.run
    ended: mr.Result | mr.JobError
    try:
        with RUNS:
            if code is None:
                return 200, mr.describe(tables(tenant))
            ended = run(code, tables(tenant, code), timeout=20, app_timeout=2, max_result=1 << 20)
        status, body = 200, {"rows": ended.rows, "log": ended.log}
        PREVIOUS[tenant] = ended
    except mr.JobError as error:
        ended, status, body = (
            error,
            422,
            {"error": str(error), "kind": error.kind, "log": error.log},
        )
    entry = {"tenant": tenant, "status": status, **vars(ended.usage), "detail": ended.detail}
    print(json.dumps(entry) + "\n", end="", flush=True)
    return status, body


class Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self, code: str | None = None) -> None:
        if not (tenant := TENANTS.get(self.headers.get("Authorization", ""))):
            return self.send_error(401)
        status, body = answer(tenant, self.path, code)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body, default=str).encode())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > CODE_BYTES:
            return self.send_error(413)
        self.do_GET(self.rfile.read(int(length)).decode(errors="replace"))


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int((sys.argv[2:] or ["8000"])[0])), Handler)
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
