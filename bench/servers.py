"""Starts MinIO on loopback, and a proxy in front of it that adds latency."""

import contextlib
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import programs
import pyarrow.fs

ACCESS = {
    "AWS_ACCESS_KEY_ID": "bench",
    "AWS_SECRET_ACCESS_KEY": "bench-secret",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@contextlib.contextmanager
def listening(argv: list[str], env: dict[str, str]) -> Iterator[str]:
    """Runs a server whose last argument is to be its address, and gives that address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"127.0.0.1:{port}"
    server = subprocess.Popen([*argv, address], env=os.environ | env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield address
    finally:
        server.terminate()
        server.wait()


@contextlib.contextmanager
def minio(folder: Path) -> Iterator[tuple[str, pyarrow.fs.FileSystem]]:
    """Gives the address of a server with the bucket "bench", and a client of it."""
    user, password = ACCESS["AWS_ACCESS_KEY_ID"], ACCESS["AWS_SECRET_ACCESS_KEY"]
    env = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    os.environ.update(ACCESS)
    with listening(["minio", "server", str(folder), "--address"], env) as address:
        client = pyarrow.fs.S3FileSystem(
            access_key=user, secret_key=password, region=ACCESS["AWS_REGION"], endpoint_override=f"http://{address}",
            allow_bucket_creation=True, retry_strategy=pyarrow.fs.AwsDefaultS3RetryStrategy(max_attempts=10),
        )
        client.create_dir("bench")
        yield address, client


@contextlib.contextmanager
def near_and_far(scratch: Path) -> Iterator[tuple[pyarrow.fs.FileSystem, dict[str, str]]]:
    """Gives a client of a new MinIO, and its endpoints: "minio", and "delayed" for the one behind the proxy."""
    proxy = programs.build("./bench/delay", scratch)
    with minio(scratch / "minio") as (address, client), listening([proxy, "-to", address, "-from"], {}) as delayed:
        yield client, {"minio": f"http://{address}", "delayed": f"http://{delayed}"}


def copy_in(client: pyarrow.fs.FileSystem, table: Path) -> None:
    """Copies a folder to the top of the bucket."""
    pyarrow.fs.copy_files(str(table), f"bench/{table.name}", destination_filesystem=client, use_threads=False)
