"""Every source of credentials. The agents are mocks on loopback; the keys work on MinIO."""

import json
import math
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest

from harness.buckets import publish_bucket, table_of
from harness.machine import ACCESS_KEY, SECRET_KEY, wait_until
from harness.mounts import MountError, commit, rows
from harness.proxy import Proxy

ROW = [{"id": 1}]
ROLE = "arn:aws:iam::123456789012:role/reader"
KEYS = f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"


@pytest.fixture
def agent():
    with Proxy() as mock:
        yield mock


@pytest.fixture
def keyless(agent, proxied_lake):
    """A table, for mounts with no keys in the environment. Instance metadata is the mock."""
    table_of(proxied_lake, ROW)
    proxied_lake.env.update(
        AWS_ACCESS_KEY_ID=None,
        AWS_SECRET_ACCESS_KEY=None,
        AWS_CONFIG_FILE=None,
        AWS_SHARED_CREDENTIALS_FILE=None,
        AWS_EC2_METADATA_SERVICE_ENDPOINT=agent.endpoint,
    )
    (proxied_lake.mounter.home / ".aws").mkdir()
    return proxied_lake


@pytest.fixture(scope="module")
def issue(minio):
    """Gives new temporary credentials from MinIO's STS, said to last for so many seconds."""
    sts = pytest.importorskip("boto3").client("sts", endpoint_url=minio.endpoint)

    def temporary(seconds=3600):
        credentials = sts.assume_role(RoleArn=ROLE, RoleSessionName="test")["Credentials"]
        expiry = datetime.now(UTC) + timedelta(seconds=seconds)
        return {**credentials, "Expiration": expiry.isoformat()}

    return temporary


def write_aws_file(lake, name, text):
    (lake.mounter.home / ".aws" / name).write_text(text)


def as_agent_reply(credentials):
    credentials["Token"] = credentials.pop("SessionToken")
    return 200, {}, json.dumps(credentials).encode()


def use(lake, *options, **env):
    """Reads and commits, and gives the table."""
    table = lake.mount(*options, env=env).folder / "t"
    before = rows(table)
    commit(table, ROW)
    assert rows(table) == before + ROW
    return table


def tokens(requests):
    return {request.headers["x-amz-security-token"] for request in requests}


def test_a_session_in_the_environment(keyless, issue):
    session = issue()
    use(
        keyless,
        AWS_ACCESS_KEY_ID=session["AccessKeyId"],
        AWS_SECRET_ACCESS_KEY=session["SecretAccessKey"],
        AWS_SESSION_TOKEN=session["SessionToken"],
    )


def test_profiles_and_roles(proxy, keyless):
    write_aws_file(keyless, "credentials", f"[default]\n{KEYS}[base]\n{KEYS}")
    use(keyless)
    write_aws_file(
        keyless,
        "config",
        f"[profile work]\nrole_arn = {ROLE}\nsource_profile = base\n"
        f"[profile a]\nrole_arn = {ROLE}\nsource_profile = b\n"
        f"[profile b]\nrole_arn = {ROLE}\nsource_profile = a\n",
    )
    with proxy.recording() as requests:
        use(keyless, AWS_PROFILE="work")
    assert b"Action=AssumeRole&" in requests[0].body
    assert None not in tokens(requests[1:])
    with pytest.raises(MountError, match="loop"):
        keyless.mount(env={"AWS_PROFILE": "a"})


def test_a_credential_process_runs_again_when_its_keys_are_refused(proxy, keyless, issue, tmp_path):
    output = tmp_path / "the keys"
    write_aws_file(keyless, "config", f"[default]\ncredential_process = cat '{output}'\n")
    first, second = issue(), issue()
    output.write_text(json.dumps({"Version": 1, **first}))
    table = use(keyless)
    output.write_text(json.dumps({"Version": 1, **second}))
    proxy.inject("expired", lambda r: tokens([r]) == {first["SessionToken"]}, times=math.inf)
    commit(table, ROW)
    assert tokens(proxy.log[-1:]) == {second["SessionToken"]}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo hunter2 >&2; exit 3", "failed with status 3"),
        ("echo hunter2", "gave no JSON"),
        ("yes hunter2", "did not finish"),
    ],
)
def test_a_broken_credential_process(s3_lake, tmp_path, command, words):
    (tmp_path / "config").write_text(f"[default]\ncredential_process = {command}\n")
    env = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    with pytest.raises(MountError, match=words) as failure:
        s3_lake.mount(env={**env, "AWS_CONFIG_FILE": tmp_path / "config"})
    assert "hunter2" not in str(failure.value)


def test_web_identity(agent, keyless, issue, tmp_path):
    def sts(request):
        form = dict(parse_qsl(request.body.decode()))
        if (form["RoleArn"], form["WebIdentityToken"]) != (ROLE, "a+jwt"):
            error = f"<Code>InvalidIdentityToken</Code><Message>{form}</Message>"
            return 400, {}, f"<ErrorResponse><Error>{error}</Error></ErrorResponse>".encode()
        fields = "".join(f"<{key}>{value}</{key}>" for key, value in issue().items())
        action = form["Action"]
        result = f"<{action}Result><Credentials>{fields}</Credentials></{action}Result>"
        return 200, {}, f"<{action}Response>{result}</{action}Response>".encode()

    agent.inject(sts, times=math.inf)
    token = tmp_path / "token"
    token.write_text("a+jwt\n")
    env = {"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": ROLE}
    keyless.env.update(env, AWS_ENDPOINT_URL_STS=agent.endpoint)
    use(keyless)
    assert len(agent.log) == 1
    token.write_text("hunter2")
    with pytest.raises(MountError, match="InvalidIdentityToken") as failure:
        keyless.mount()
    assert "hunter2" not in str(failure.value)


def test_container_credentials_are_replaced_before_they_expire(
    proxy, agent, keyless, issue, tmp_path
):
    lifetimes = iter([2])
    agent.inject(
        lambda request: as_agent_reply(issue(next(lifetimes, 3600))),
        lambda request: (request.path, request.headers["Authorization"]) == ("/keys", "open"),
        times=math.inf,
    )
    (tmp_path / "token").write_text("open\n")
    with proxy.recording() as requests:
        table = use(
            keyless,
            "refresh=0",
            AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{agent.endpoint}/keys",
            AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=tmp_path / "token",
        )
        wait_until(lambda: (table / "log").read_text() and len(agent.log) > 1, "a renewal")
        commit(table, ROW)
    assert len(agent.log) == len(tokens(requests)) == 2
    assert 403 not in {request.status for request in requests}


def test_instance_metadata_only_when_asked(agent, keyless, issue):
    def service(request):
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            return 200, {}, b"ticket"
        if request.headers["X-aws-ec2-metadata-token"] != "ticket":
            return 401, {}, b""
        role = request.path.removeprefix("/latest/meta-data/iam/security-credentials/")
        return as_agent_reply(issue()) if role == "reader" else (200, {}, b"reader\n")

    agent.inject(service, times=math.inf)
    with pytest.raises(MountError, match="without credentials"):
        keyless.mount(env={"AWS_EC2_METADATA_DISABLED": None})
    assert agent.log == []
    use(keyless, AWS_EC2_METADATA_DISABLED="false")
    assert len(agent.log) == 3


def test_a_public_bucket_needs_none(proxy, keyless, minio):
    publish_bucket(minio, keyless.bucket)
    unsigned = {"AWS_NO_SIGN_REQUEST": "true", "AWS_ACCESS_KEY_ID": "unused"}
    for env in {}, unsigned:
        with proxy.recording() as requests:
            table = keyless.mount(env=env).folder / "t"
            assert rows(table) == ROW
        assert not [request for request in requests if "Authorization" in request.headers]
    with pytest.raises(PermissionError, match="without credentials"):
        commit(table, ROW)
