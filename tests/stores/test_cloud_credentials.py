"""
Every source of Google and Azure credentials. The token services are mocks on loopback, and a proxy
in front of each emulator lets through only the tokens that they have issued.
"""

import base64
import json
import math
import os
from urllib.parse import parse_qsl

import pytest

from harness.catalogs import RestLake, settings_env
from harness.clouds import ACCOUNT, ACCOUNT_KEY, AZURE_HOST, connection_string
from harness.lakes import static_table
from harness.mounts import MountError, commit, rows
from harness.proxy import Proxy

ROW = [{"id": 1}]
CLOUD_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
STORAGE_RESOURCE = "https://storage.azure.com/"


class Issuer(Proxy):
    def __init__(self):
        super().__init__()
        self.valid = set()

    def token(self):
        self.valid.add(token := f"issued-{len(self.log)}")
        return token

    def grant(self, accepts):
        """Answers as an OAuth2 server. `accepts` gets the request, and its form or query."""

        def answer(request):
            fields = dict(parse_qsl(request.body.decode())) or request.query
            if not accepts(request, fields):
                refusal = {"error": "invalid_grant", "error_description": str(fields)}
                return 400, {}, json.dumps(refusal).encode()
            return 200, {}, json.dumps({"access_token": self.token(), "expires_in": 3599}).encode()

        self.inject(answer, times=math.inf)

    def knows(self, request):
        return request.headers.get("Authorization", "").removeprefix("Bearer ") in self.valid


@pytest.fixture
def issuer():
    with Issuer() as mock:
        yield mock


@pytest.fixture
def google(issuer, gcs_lake):
    with Proxy(gcs_lake.endpoint) as gate:
        gate.inject(gcs_lake.fault("expired"), lambda r: not issuer.knows(r), times=math.inf)
        gcs_lake.env, gcs_lake.gate = {"BERGFS_GCS_ENDPOINT": gate.endpoint}, gate
        gcs_lake.env["GCE_METADATA_HOST"] = None
        yield gcs_lake


@pytest.fixture
def azure(issuer, azure_lake):
    signature = azure_lake.signature()

    def exchange(request):
        if not issuer.knows(request):
            return azure_lake.refusals["expired"]
        del request.headers["Authorization"]
        request.target += ("&" if "?" in request.target else "?") + signature

    with Proxy(azure_lake.endpoint) as gate:
        gate.inject(exchange, times=math.inf)
        azure_lake.env = {
            "AZURE_STORAGE_SERVICE_ENDPOINT": f"{gate.endpoint}/{ACCOUNT}",
            "AZURE_AUTHORITY_HOST": issuer.endpoint,
            "AZURE_POD_IDENTITY_AUTHORITY_HOST": issuer.endpoint,
        }
        yield azure_lake


def use(lake, **env):
    """Commits and reads, and gives the table."""
    table = lake.mount(env=env).folder / f"t{len(lake.mounter.mounts)}"
    table.mkdir()
    commit(table, ROW)
    assert rows(table) == ROW
    return table


def assert_refused(lake, words, **env):
    with pytest.raises(MountError, match=words) as failure:
        lake.mount(env=env)
    assert "hunter2" not in str(failure.value)


def write_json(path, **document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


@pytest.fixture
def key_file(issuer, tmp_path):
    """A service account's, whose assertions the issuer checks with PyJWT."""
    jwt = pytest.importorskip("jwt")
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())

    def accepts(request, form):
        audience = "https://oauth2.googleapis.com/token"
        claims = jwt.decode(form["assertion"], key.public_key(), ["RS256"], audience=audience)
        return (form["grant_type"], claims["iss"], claims["scope"]) == (
            "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "robot@project.test",
            CLOUD_SCOPE,
        )

    issuer.grant(accepts)
    return write_json(
        tmp_path / "key.json",
        type="service_account",
        client_email="robot@project.test",
        private_key=pem.decode(),
        token_uri=f"{issuer.endpoint}/token",
    )


def test_a_service_account_gets_a_new_token_when_one_is_refused(google, issuer, key_file):
    table = use(google, GOOGLE_APPLICATION_CREDENTIALS=key_file)
    assert len(issuer.log) == 1
    issuer.valid.clear()
    commit(table, ROW)
    assert len(issuer.log) == 2


def test_the_login_of_gcloud_is_used_but_not_on_an_emulator(google, issuer, mount):
    secrets = {"client_id": "c", "client_secret": "s+", "refresh_token": "r/"}
    issuer.grant(lambda _, form: form == {"grant_type": "refresh_token", **secrets})
    file = mount.home / ".config/gcloud/application_default_credentials.json"
    login = {"type": "authorized_user", "token_uri": issuer.endpoint, **secrets}
    write_json(file, **login)
    use(google)
    use(google, BERGFS_GCS_ENDPOINT=None, STORAGE_EMULATOR_HOST=google.endpoint[len("http://") :])
    assert len(issuer.log) == 1
    write_json(file, **{**login, "refresh_token": "hunter2"})
    assert_refused(google, "application_default_credentials.json.*invalid_grant")


@pytest.mark.parametrize("source", ["file", "url"])
def test_a_federated_workload_impersonates_a_service_account(google, issuer, tmp_path, source):
    def generate(request):
        assert issuer.knows(request) and json.loads(request.body) == {"scope": [CLOUD_SCOPE]}
        issuer.valid.clear()
        reply = {"accessToken": issuer.token(), "expireTime": "2999-01-01T00:00:00Z"}
        return 200, {}, json.dumps(reply).encode()

    subject = write_json(tmp_path / "subject", id="a+jwt")
    issuer.inject(generate, lambda request: request.path == "/iam")
    issuer.inject(lambda _: (200, {}, subject.read_bytes()), lambda r: r.headers["Asks"] == "me")
    issuer.grant(lambda _, form: (form["subject_token"], form["audience"]) == ("a+jwt", "//pool"))
    places = {"file": str(subject), "url": f"{issuer.endpoint}/subject"}
    file = write_json(
        tmp_path / "federation.json",
        type="external_account",
        audience="//pool",
        subject_token_type="urn:ietf:params:oauth:token-type:jwt",
        token_url=f"{issuer.endpoint}/sts",
        service_account_impersonation_url=f"{issuer.endpoint}/iam",
        credential_source={
            source: places[source],
            "headers": {"Asks": "me"},
            "format": {"type": "json", "subject_token_field_name": "id"},
        },
    )
    use(google, GOOGLE_APPLICATION_CREDENTIALS=file)
    assert [request.path for request in issuer.log][-2:] == ["/sts", "/iam"]


def test_googles_metadata_server_only_when_asked(google, issuer):
    path = "/computeMetadata/v1/instance/service-accounts/default/token"
    issuer.grant(lambda r, _: (r.path, r.headers["Metadata-Flavor"]) == (path, "Google"))
    assert_refused(google, "without credentials; set GOOGLE_APPLICATION_CREDENTIALS")
    use(google, GCE_METADATA_HOST=f"127.0.0.1:{issuer.port}")


def test_a_wrong_google_file_is_named(google, issuer, tmp_path):
    account = {"type": "service_account", "client_email": "e", "token_uri": issuer.endpoint}
    for file, words in [
        (tmp_path / "absent", "Google credentials file.*absent"),
        ('{"private_key": "hunter2"}', "must be the name of a file"),
        (write_json(tmp_path / "a", type="hunter2"), "not JSON with the type"),
        (write_json(tmp_path / "b", **account), "has no private_key"),
        (write_json(tmp_path / "c", **account, private_key="hunter2"), "not a key in PEM form"),
    ]:
        assert_refused(google, words, GOOGLE_APPLICATION_CREDENTIALS=file)


def test_a_rest_catalog_takes_google_authentication(issuer, key_file, rest_server, mount, tmp_path):
    lake = RestLake(mount, rest_server, tmp_path / "lake")
    with Proxy(lake.source) as gate:
        gate.inject(lambda _: (401, {}, b"{}"), lambda r: not issuer.knows(r), times=math.inf)
        lake.source = gate.endpoint
        lake.env = {**settings_env(auth__type="google"), "GCE_METADATA_HOST": None}
        assert_refused(lake, "auth.type google finds no credentials")
        use(lake, GOOGLE_APPLICATION_CREDENTIALS=key_file)
        table = use(lake, **settings_env(auth__google__credentials_path=key_file))
        issuer.valid.clear()
        commit(table, ROW)
        assert len(issuer.log) == 3


def test_an_azure_key_or_signature_in_variables(azure_lake):
    endpoint = f"{azure_lake.endpoint}/{ACCOUNT}"
    azure_lake.env = {"AZURE_STORAGE_SERVICE_ENDPOINT": endpoint, "AZURE_STORAGE_ACCOUNT": ACCOUNT}
    use(azure_lake, AZURE_STORAGE_KEY=ACCOUNT_KEY)
    use(azure_lake, AZURE_STORAGE_SAS_TOKEN=f"?{azure_lake.signature()}")
    text = f"BlobEndpoint={endpoint}/;SharedAccessSignature={azure_lake.signature('rl')}"
    table = azure_lake.mount(env={"AZURE_STORAGE_CONNECTION_STRING": text}).folder / "t1"
    assert rows(table) == ROW
    with pytest.raises(PermissionError):
        commit(table, ROW)


def test_a_service_principal_and_a_federated_workload(azure, issuer, tmp_path):
    def accepts(request, form):
        proof = form.get("client_secret"), form.get("client_assertion")
        asked = request.path, form["grant_type"], form["client_id"], form["scope"]
        return proof in [("s+", None), (None, "a+jwt")] and asked == (
            "/tenant/oauth2/v2.0/token",
            "client_credentials",
            "client",
            f"{STORAGE_RESOURCE}.default",
        )

    issuer.grant(accepts)
    azure.env.update(AZURE_TENANT_ID="tenant", AZURE_CLIENT_ID="client")
    table = use(azure, AZURE_CLIENT_SECRET="s+")
    issuer.valid.clear()
    commit(table, ROW)
    (tmp_path / "token").write_text("a+jwt\n")
    use(azure, AZURE_FEDERATED_TOKEN_FILE=tmp_path / "token")
    assert_refused(azure, "Entra ID gave no token.*invalid_grant", AZURE_CLIENT_SECRET="hunter2")


def test_a_managed_identity_only_when_asked(azure, issuer):
    def accepts(request, query):
        asked = request.path, request.headers["Metadata"] or request.headers["X-IDENTITY-HEADER"]
        agents = [("/metadata/identity/oauth2/token", "true"), ("/msi", "ticket")]
        return asked in agents and query["resource"] == STORAGE_RESOURCE

    issuer.grant(accepts)
    assert_refused(azure, "without credentials")
    assert issuer.log == []
    use(azure, AZURE_TOKEN_CREDENTIALS="ManagedIdentityCredential")
    use(azure, IDENTITY_ENDPOINT=f"{issuer.endpoint}/msi", IDENTITY_HEADER="ticket")


def test_the_login_of_az_when_asked(azure, issuer, tmp_path):
    reply = json.dumps({"access_token": issuer.token(), "expires_on": 4102444800})
    (tmp_path / "az").write_text(f"#!/bin/sh\n[ $2 = get-access-token ] && echo '{reply}'\n")
    (tmp_path / "az").chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    use(azure, AZURE_TOKEN_CREDENTIALS="AzureCliCredential", PATH=path)


@pytest.mark.parametrize("kind", ["gcs", "azure"])
def test_vended_credentials_are_used_and_renewed(request, kind, rest_server, mount, tmp_path):
    cloud = request.getfixturevalue(f"{kind}_lake")
    with Proxy(cloud.endpoint) as gate:
        if kind == "gcs":
            secret = "vended-token"
            vend = {"gcs.service.host": gate.endpoint, "gcs.oauth2.token": secret}
        else:
            secret = cloud.signature()
            vend = {
                f"adls.connection-string.{AZURE_HOST}": f"{gate.endpoint}/{ACCOUNT}",
                f"adls.sas-token.{AZURE_HOST}": secret,
                f"adls.sas-token.{ACCOUNT}2.dfs.core.windows.net": "sig=wrong",
            }
        options = {"location": cloud.source, "io": cloud.properties, "vend": vend}
        lake = RestLake(mount, rest_server, tmp_path, cloud.properties, **options)
        wrong_key = f"AccountKey={base64.b64encode(b'wrong').decode()}"
        env = {"AZURE_STORAGE_CONNECTION_STRING": connection_string(gate.endpoint, wrong_key)}
        table = use(lake, **env)
        assert "credentials" not in lake.requests()
        gate.inject(cloud.fault("expired"))
        commit(table, ROW)
        assert "credentials" in lake.requests()
        assert all(secret in r.target + str(r.headers) for r in gate.log)
        peer = static_table(lake.pyiceberg(table.name).metadata_location, cloud.properties)
        assert peer.scan().to_arrow().to_pylist() == ROW + ROW
