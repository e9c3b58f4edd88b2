"""An S3 server on loopback, with made-up keys."""

import logging
import os
import uuid

import pytest


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3_variables(s3_server, monkeypatch):
    """Those that name a new, empty bucket. They are set in this process too."""
    from projects.storage.bucket import storage_of

    name = f"test-{uuid.uuid4().hex}"
    variables = {
        "FORECLICK_S3_URL": f"s3://{name}/labels",
        "AWS_ENDPOINT_URL": s3_server,
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up-too",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for variable in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(variable)
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    storage_of(name).bucket.create()
    return variables


@pytest.fixture
def bucket(s3_variables, settings, tmp_path):
    """Files are on S3 for this test, and it fails if one lands on the disk."""
    from projects.storage.bucket import storage_of

    settings.BUCKET = s3_variables["FORECLICK_S3_URL"].split("/")[2], "labels"
    settings.MEDIA_ROOT = tmp_path / "no-files"
    yield storage_of(settings.BUCKET[0]).bucket
    assert not (tmp_path / "no-files").exists()
