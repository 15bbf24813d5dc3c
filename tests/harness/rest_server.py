"""
An Iceberg REST catalog that follows the OpenAPI document and commits atomically, on loopback.

It runs as a process of its own, which opens one port for each catalog that a test asks for. Updates
and requirements are applied by PyIceberg. `OPTIONS` says how a catalog may differ, and `Faults` how
it can be made to fail.
"""

import base64
import itertools
import json
import re
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pydantic import ValidationError
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.io import load_file_io
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableRequest
from pyiceberg.table.metadata import TableMetadataV1, new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.table.update import AssertCreate, update_table_metadata

OPTIONS = {
    "location": None,  # where tables go
    "io": {},  # the server's own S3 settings
    "prefix": "main",
    "warehouse": None,  # the name that /v1/config insists on
    "separator": "\x1f",
    "page_size": None,
    "nested": True,
    "exclusive_names": False,  # a table and a namespace cannot share a name
    "staging": "yes",  # "refused" as in S3 Tables, "ignored", or "kept" as in Lakekeeper
    "places": "by name",  # or "by uuid": then only the server may choose a location
    "head_only": None,  # the properties of a server that, like Nessie, shows only the head
    "table_config": {},
    "advertise": True,  # whether the configuration lists the endpoints
    "token": None,  # a fixed bearer token
    "client": None,  # "id:secret" for OAuth2
    "token_seconds": 3600,
    "signed": None,  # for SigV4: the key, its secret, the service and the region
    "vend": None,  # S3 settings to hand out
    "vend_seconds": 3600,
}

NAMESPACE = "/v1/{prefix}/namespaces/{namespace}"
TABLE = NAMESPACE + "/tables/{table}"
ROUTES = {
    "GET /v1/config": "config",
    "POST /v1/oauth/tokens": "token",
    "GET /v1/{prefix}/namespaces": "list_namespaces",
    "POST /v1/{prefix}/namespaces": "create_namespace",
    f"GET {NAMESPACE}": "load_namespace",
    f"HEAD {NAMESPACE}": "namespace_exists",
    f"DELETE {NAMESPACE}": "drop_namespace",
    f"GET {NAMESPACE}/tables": "list_tables",
    f"POST {NAMESPACE}/tables": "create_table",
    f"GET {TABLE}": "load_table",
    f"HEAD {TABLE}": "table_exists",
    f"POST {TABLE}": "commit",
    f"DELETE {TABLE}": "drop_table",
    f"GET {TABLE}/credentials": "credentials",
    "POST /v1/{prefix}/tables/rename": "rename_table",
}


class Refusal(Exception):
    def __init__(self, status, kind, message):
        self.reply = status, {"error": {"message": message, "type": kind, "code": status}}


def check_signature(request, key, secret, service, region):
    given = request.headers.get("Authorization", "")
    names = re.search(r"SignedHeaders=([^,]*)|$", given)[1] or "host"
    headers = {name: request.headers[name] for name in names.split(";")}
    url = f"http://{request.headers['Host']}{request.path}"
    signed = AWSRequest(request.command, url, headers, request.body)
    signed.context["timestamp"] = request.headers.get("X-Amz-Date", "")
    signer = SigV4Auth(Credentials(key, secret), service, region)
    text = signer.string_to_sign(signed, signer.canonical_request(signed))
    if not given.endswith(signer.signature(text, signed)):
        raise Refusal(403, "ForbiddenException", "the signature is wrong")


def only_head(metadata, properties):
    head = [s.model_copy(update={"parent_snapshot_id": None}) for s in metadata.snapshots[-1:]]
    changes = {"snapshots": head, "snapshot_log": metadata.snapshot_log[-1:]}
    return metadata.model_copy(update={**changes, "properties": metadata.properties | properties})


class Faults:
    """
    Each fault has a `route`, and strikes the next `times` requests for it. It may `hold` the
    request until `release`, `apply` it that many times, and then answer with `status`, `body` and
    `headers`, or hang up if `status` is 0. With no `status` the last real answer is given.
    """

    def __init__(self):
        self.waiting = []
        self.released = threading.Event()

    def take(self, route):
        for fault in self.waiting:
            if fault["route"] == route and fault["times"] > 0:
                fault["times"] -= 1
                return fault
        return {"apply": 1}


class Catalog:
    def __init__(self, options):
        self.options = {**OPTIONS, **options}
        self.lock = threading.Lock()
        self.namespaces = {}
        self.tables = {}  # by namespace and name: the file, the metadata, and its JSON
        self.staged = {}
        self.tokens = {}  # when each expires
        self.faults = Faults()
        self.requests = []

    def find_route(self, method, path):
        for endpoint, route in ROUTES.items():
            pattern = endpoint.replace("{prefix}", re.escape(self.options["prefix"]))
            pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern)
            if match := re.fullmatch(pattern, f"{method} {path}"):
                return route, {key: unquote(value) for key, value in match.groupdict().items()}
        return "no_route", {}

    def serve(self, request):
        route, steps = self.find_route(request.command, request.url.path)
        with self.lock:
            self.requests.append(route)
            fault = self.faults.take(route)
        if fault.get("hold"):
            self.faults.released.wait(120)
        for _ in range(fault["apply"]):
            reply = self.answer(route, steps, request)
        if "status" in fault:
            reply = Refusal(fault["status"], "Injected", "an injected fault").reply
            reply = *reply, fault.get("headers")
        return (reply[0], fault["body"]) if "body" in fault else reply

    def answer(self, route, steps, request):
        try:
            with self.lock:
                if self.options["signed"]:
                    check_signature(request, *self.options["signed"])
                elif route != "token":
                    self.authenticate(request.headers.get("Authorization", ""))
                if "namespace" in steps:
                    steps = {**steps, "namespace": self.levels(steps["namespace"])}
                return getattr(self, route)(request, **steps)
        except Refusal as refusal:
            return refusal.reply
        except CommitFailedException as error:
            return Refusal(409, "CommitFailedException", str(error)).reply
        except (ValueError, ValidationError) as error:
            return Refusal(400, "BadRequestException", str(error)).reply

    def authenticate(self, header):
        token = header.removeprefix("Bearer ")
        if not (self.options["token"] or self.options["client"]) or token == self.options["token"]:
            return
        if time.time() > self.tokens.get(token, 0):
            # As careless servers do, it repeats what it was given.
            raise Refusal(401, "NotAuthorizedException", f"not authorized: {token}")

    def levels(self, text):
        levels = tuple(text.split(self.options["separator"]))
        if len(levels) > 1 and not self.options["nested"]:
            raise Refusal(400, "BadRequestException", "namespaces have one level")
        return levels

    def need_namespace(self, namespace):
        if namespace not in self.namespaces:
            raise Refusal(404, "NoSuchNamespaceException", f"no namespace {namespace}")

    def need_table(self, namespace, table):
        if (namespace, table) not in self.tables:
            raise Refusal(404, "NoSuchTableException", f"no table {table}")
        return self.tables[namespace, table]

    def need_free_name(self, namespace, table):
        self.need_namespace(namespace)
        shadowed = self.options["exclusive_names"] and (*namespace, table) in self.namespaces
        if shadowed or (namespace, table) in self.tables:
            raise Refusal(409, "AlreadyExistsException", f"{table} exists already")

    def page(self, request, key, items):
        size = self.options["page_size"]
        if not size or "pageToken" not in request.query:
            return 200, {key: items}
        start = int(request.query["pageToken"].removeprefix("at &=") or 0)
        following = f"at &={start + size}" if start + size < len(items) else None
        return 200, {key: items[start : start + size], "next-page-token": following}

    def vended(self, request, location):
        asked = "vended-credentials" in request.headers.get("X-Iceberg-Access-Delegation", "")
        if not (asked and self.options["vend"]):
            return {}
        expiry = str(int((time.time() + self.options["vend_seconds"]) * 1000))
        config = {**self.options["vend"], "s3.session-token-expires-at-ms": expiry}
        decoy = {"prefix": "s3://", "config": {**config, "s3.secret-access-key": "too-general"}}
        return {"storage-credentials": [decoy, {"prefix": location, "config": config}]}

    def store(self, namespace, table, metadata):
        if self.options["head_only"] is not None:
            metadata = only_head(metadata, self.options["head_only"])
        number = len(metadata.metadata_log)
        if previous := self.tables.get((namespace, table)):
            number = int(previous[0].rsplit("/", 1)[1].split("-")[0]) + 1
        file = f"{metadata.location}/metadata/{number:05d}-{uuid.uuid4()}.metadata.json"
        text = metadata.model_dump_json()
        with load_file_io(self.options["io"], file).new_output(file).create() as output:
            output.write(text.encode())
        self.tables[namespace, table] = file, metadata, json.loads(text)
        return {"metadata-location": file, "metadata": self.tables[namespace, table][2]}

    def no_route(self, request):
        raise Refusal(404, "NotFoundException", f"no route for {request.url.path}")

    def config(self, request):
        if self.options["warehouse"] not in (None, request.query.get("warehouse")):
            raise Refusal(404, "NoSuchWarehouseException", "no such warehouse")
        overrides = {"prefix": self.options["prefix"]}
        if self.options["separator"] != OPTIONS["separator"]:
            overrides["namespace-separator"] = f"%{ord(self.options['separator']):02X}"
        reply = {"defaults": {}, "overrides": overrides}
        if self.options["advertise"]:
            reply["endpoints"] = [endpoint for endpoint in ROUTES if "{prefix}" in endpoint]
        return 200, reply

    def token(self, request):
        form = {key: values[0] for key, values in parse_qs(request.body.decode()).items()}
        client = f"{form.get('client_id')}:{form.get('client_secret')}"
        if (header := request.headers.get("Authorization", "")).startswith("Basic "):
            client = base64.b64decode(header.removeprefix("Basic ")).decode()
        if form.get("grant_type") != "client_credentials" or client != self.options["client"]:
            return 401, {"error": "invalid_client", "error_description": f"who is {client}?"}
        token, seconds = f"issued-{uuid.uuid4().hex}", self.options["token_seconds"]
        self.tokens[token] = time.time() + seconds
        return 200, {"access_token": token, "token_type": "bearer", "expires_in": seconds}

    def list_namespaces(self, request):
        parent = self.levels(request.query["parent"]) if request.query.get("parent") else ()
        if parent:
            self.need_namespace(parent)
        return self.page(request, "namespaces", [n for n in self.namespaces if n[:-1] == parent])

    def create_namespace(self, request):
        body = json.loads(request.body)
        namespace = self.levels(self.options["separator"].join(body["namespace"]))
        if len(namespace) > 1:
            self.need_namespace(namespace[:-1])
        if namespace in self.namespaces:
            raise Refusal(409, "AlreadyExistsException", f"{namespace} exists already")
        self.namespaces[namespace] = body.get("properties", {})
        return self.load_namespace(request, namespace)

    def load_namespace(self, request, namespace):
        self.need_namespace(namespace)
        return 200, {"namespace": namespace, "properties": self.namespaces[namespace]}

    def namespace_exists(self, request, namespace):
        self.need_namespace(namespace)
        return 204, None

    def drop_namespace(self, request, namespace):
        self.need_namespace(namespace)
        parents = itertools.chain((n[:-1] for n in self.namespaces), (n for n, _ in self.tables))
        if namespace in parents:
            raise Refusal(409, "NamespaceNotEmptyException", f"{namespace} is not empty")
        del self.namespaces[namespace]
        return 204, None

    def list_tables(self, request, namespace):
        self.need_namespace(namespace)
        tables = [{"namespace": n, "name": table} for n, table in self.tables if n == namespace]
        return self.page(request, "identifiers", tables)

    def create_table(self, request, namespace):
        body = json.loads(request.body)
        self.need_free_name(namespace, body["name"])
        if body.get("stage-create") and self.options["staging"] == "refused":
            raise Refusal(400, "BadRequestException", "stage-create is not supported")
        table_uuid, steps = uuid.uuid4(), [*namespace, body["name"]]
        if self.options["places"] == "by uuid":
            steps = [str(table_uuid)]
            if body.get("location"):
                raise Refusal(400, "BadRequestException", "the location is not yours to choose")
        metadata = new_table_metadata(
            Schema.model_validate(body["schema"]),
            PartitionSpec.model_validate(body.get("partition-spec") or {}),
            UNSORTED_SORT_ORDER,
            body.get("location") or "/".join([self.options["location"], *steps]),
            body.get("properties", {}),
            table_uuid,
        )
        if body.get("stage-create") and self.options["staging"] in ("yes", "kept"):
            self.staged[namespace, body["name"]] = metadata
            reply = {"metadata": json.loads(metadata.model_dump_json())}
        else:
            reply = self.store(namespace, body["name"], metadata)
        return 200, {**reply, **self.vended(request, metadata.location)}

    def load_table(self, request, namespace, table):
        file, metadata, document = self.need_table(namespace, table)
        etag = f'"{uuid.uuid5(uuid.NAMESPACE_URL, file)}"'
        if request.headers.get("If-None-Match") == etag:
            return 304, None
        reply = {
            "metadata-location": file,
            "metadata": document,
            "config": self.options["table_config"],
        }
        return 200, {**reply, **self.vended(request, metadata.location)}, {"ETag": etag}

    def table_exists(self, request, namespace, table):
        self.need_table(namespace, table)
        return 204, None

    def credentials(self, request, namespace, table):
        return 200, self.vended(request, self.need_table(namespace, table)[1].location)

    def commit(self, request, namespace, table):
        body = {"identifier": {"namespace": ["unused"], "name": table}, **json.loads(request.body)}
        change = CommitTableRequest.model_validate_json(json.dumps(body))  # Java sends none
        if any(len(getattr(update, "snapshot_ids", [])) > 1 for update in change.updates):
            raise ValueError("one snapshot to an update, as in Iceberg's Java library before 1.9")
        creates = any(isinstance(requirement, AssertCreate) for requirement in change.requirements)
        if creates and self.options["staging"] in ("yes", "kept"):
            self.need_free_name(namespace, table)
            file, base = None, None
        else:
            file, base, _ = self.need_table(namespace, table)
        for requirement in change.requirements:
            requirement.validate(base)
        if creates and self.options["staging"] == "kept":
            return 200, self.store(namespace, table, self.build_on_staged(namespace, table, change))
        empty = TableMetadataV1.model_construct(
            location="", last_column_id=-1, schema=Schema(), partition_spec=[]
        )
        metadata = update_table_metadata(base or empty, change.updates, not base, file)
        return 200, self.store(namespace, table, metadata)

    def build_on_staged(self, namespace, table, change):
        """The placeholder has the first ids, so the server numbers what is added from there."""
        updates = []
        for update in change.updates:
            if update.action == "add-schema":
                schema = update.schema_.model_copy(update={"schema_id": 1})
                update = update.model_copy(update={"schema_": schema})
            elif update.action == "add-spec":
                spec = update.spec.model_copy(update={"spec_id": 1})
                update = update.model_copy(update={"spec": spec})
            if "sort-order" not in update.action:
                updates.append(update)
        return update_table_metadata(self.staged.pop((namespace, table)), tuple(updates))

    def rename_table(self, request):
        body = json.loads(request.body)
        old, new = (
            (tuple(body[k]["namespace"]), body[k]["name"]) for k in ("source", "destination")
        )
        self.need_table(*old)
        self.need_free_name(*new)
        self.tables[new] = self.tables.pop(old)
        return 204, None

    def drop_table(self, request, namespace, table):
        self.need_table(namespace, table)
        del self.tables[namespace, table]
        return 204, None

    def control(self, command, arguments):
        with self.lock:
            if command == "inject":
                self.faults.released.clear()
                self.faults.waiting.append(arguments)
            elif command == "release":
                self.faults.released.set()
            elif command == "revoke":
                self.tokens.clear()
            elif command == "copy":
                namespace, table = tuple(arguments["namespace"]), arguments["table"]
                for name in arguments["names"]:
                    self.tables[namespace, name] = self.tables[namespace, table]
            return list(self.requests)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.url = urlsplit(self.path)
        query = parse_qs(self.url.query, keep_blank_values=True)
        self.query = {key: values[0] for key, values in query.items()}
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.url.path == "/control/open":
            server = listen(0, Catalog(json.loads(self.body)))
            threading.Thread(target=server.serve_forever, args=(60,), daemon=True).start()
            self.reply(200, server.server_port)
        elif self.url.path.startswith("/control/"):
            command = self.url.path.removeprefix("/control/")
            self.reply(200, self.server.catalog.control(command, json.loads(self.body)))
        else:
            self.reply(*self.server.catalog.serve(self))

    do_GET = do_HEAD = do_POST = do_DELETE = serve

    def reply(self, status, document, headers=None):
        if status == 0:
            self.close_connection = True
            return
        body = b"" if document is None else json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Listener(ThreadingHTTPServer):
    request_queue_size = 128


def listen(port, catalog):
    server = Listener(("127.0.0.1", port), Handler)
    server.catalog = catalog
    return server


if __name__ == "__main__":
    load_file_io(location="file:///")  # loads Arrow, which must not happen on a passing thread
    listen(int(sys.argv[1]), None).serve_forever()
