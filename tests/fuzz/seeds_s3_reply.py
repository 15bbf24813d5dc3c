"""Listings, errors, headers and credentials, shaped as S3 and its neighbours send them."""

import json

TIME = "2026-12-01T08:30:00.250Z"


def element(name, *children, **leaves):
    inner = "".join(children) + "".join(f"<{key}>{text}</{key}>" for key, text in leaves.items())
    return f"<{name}>{inner}</{name}>"


def seeds():
    entries = [
        element("Contents", Key="t/a+b%2B&amp;.parquet", Size=7, LastModified=TIME),
        element("CommonPrefixes", Prefix="t/d%3D1/"),
    ]
    more = {"IsTruncated": "true", "NextContinuationToken": "t", "EncodingType": "url"}
    texts = [
        '<?xml version="1.0" encoding="UTF-8"?>\n' + element("ListBucketResult", *entries),
        element("ListBucketResult", *entries, **more),
        element("Error", Code="ExpiredToken", Message="The token has expired."),
        element("Error", Code="AuthorizationHeaderMalformed", Region="eu-west-1"),
        element("Error", Code="Unheard", Message="<![CDATA[of]]>"),
        json.dumps({"AccessKeyId": "a", "SecretAccessKey": "s", "Token": "t", "Expiration": TIME}),
        "[profile 'p']\nREGION: r\ns3 =\n  addressing_style = path\nrun = a\n  b\n",
        "bytes 0-1048575/5368709120",
        "Tue, 01 Dec 2026 08:30:00 GMT",
        "https://user@[::1]:9000/bucket/key?uploads=#x",
    ]
    yield from (text.encode() for text in texts)
