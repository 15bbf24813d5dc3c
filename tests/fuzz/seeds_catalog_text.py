"""A settings file, a REST server's reply, and names of metadata files."""

import json

SETTINGS = """\
default-catalog: prod
catalog:
  prod:
    uri: "https://catalog.invalid/api"  # a comment
    s3.region: eu-west-1
    ignored: [a, {b: c}]
    auth:
      type: oauth2
      oauth2: {client_id: me, client_secret: 's''t'}
"""


def seeds():
    keys = {"s3.access-key-id": "a", "s3.secret-access-key": "s"}
    reply = {
        "metadata-location": None,
        "metadata": {"format-version": 2},
        "config": {"client.region": "r", "s3.session-token": "t"},
        "storage-credentials": [
            {"prefix": prefix, "config": keys} for prefix in ("s3", "s3a://b/")
        ],
    }
    names = [
        "metadata/v12.gz.metadata.json",
        "00003-9c12d441-03fe-4693-9a96-a0705ddf69c1.metadata.json.gz",
        "9c12d441-03fe-4693-9a96-a0705ddf69c1.metadata.json",
    ]
    yield from (text.encode() for text in [SETTINGS, json.dumps(reply), *names])
