"""Listings, errors, tokens and connection strings, shaped as Google and Azure have them."""

import json

TIME = "2026-12-01T08:30:00.250Z"
DATE = "Tue, 01 Dec 2026 08:30:00 GMT"
CONNECTION = "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=YQ==;EndpointSuffix=x.test"


def seeds():
    item = {"name": "t/a", "size": "7", "updated": TIME, "generation": "17"}
    documents = [
        item,
        {"kind": "storage#objects", "items": [item], "prefixes": ["t/d/"], "nextPageToken": "p"},
        {"error": {"code": 403, "message": "no", "errors": [{"reason": "forbidden"}]}},
        {"access_token": "t", "expires_in": "3599", "expires_on": 1796113800},
        {"accessToken": "t", "expireTime": TIME},
        {"uri": "https://b.test/k", "headers": {"Authorization": ["a"], "X-Amz-Date": ["1", "2"]}},
        {"adls.account-name": "a", "adls.blob-storage-authority": ".blob.test"},
        {"adls.account-name": "a", "adls.connection-string.a.dfs.test": CONNECTION},
    ]
    properties = f"<Last-Modified>{DATE}</Last-Modified><Content-Length>7</Content-Length>"
    texts = [
        f"<EnumerationResults><Blobs><Blob><Name>a</Name><Properties>{properties}</Properties>"
        "<Metadata><hdi_isfolder>false</hdi_isfolder></Metadata></Blob>"
        "<BlobPrefix><Name>d/</Name></BlobPrefix></Blobs><NextMarker>m</NextMarker>"
        "</EnumerationResults>",
        "<Error><Code>Unheard</Code><Message>of\nRequestId:1</Message></Error>",
        CONNECTION,
        "BlobEndpoint=http://127.0.0.1:1/a/;SharedAccessSignature=sv=1&sig=x",
        "https://a.dfs.core.windows.net/?sv=1&sig=x",
        "wasbs://c@a.blob.core.windows.net/t/",
        DATE,
    ]
    yield from (text.encode() for text in [*map(json.dumps, documents), *texts])
