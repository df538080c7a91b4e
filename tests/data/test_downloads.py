"""Downloads, against a server on this machine that can be slow, stall or send the wrong file."""

import gzip
import hashlib
import io
import os
import shutil
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

import pytest
import torchvision

import cnnsvm_utils as cs
from cnnsvm_utils.data import datasets, downloads, flowers

# A MNIST of one image, in the format of the real one.
IMAGES = bytes([0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 28, 0, 0, 0, 28]) + bytes([9]) * 784
LABELS = bytes([0, 0, 8, 1, 0, 0, 0, 1, 3])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        content = server.files.get(self.path[1:], bytes(1000))
        if server.manner == "silent":
            server.finished.wait(120)
            return
        self.send_response(503 if server.manner == "failing" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", '"etag"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        if self.command == "GET":
            self.send_body(content)

    do_HEAD = do_GET

    def send_body(self, content):
        half = len(content) // 2
        self.wfile.write(content[:half])
        if self.server.manner == "stalling":
            self.server.finished.wait(120)
        elif self.server.manner == "slow":
            time.sleep(1.5)
        if self.server.manner == "wrong":
            self.wfile.write(bytes(len(content) - half))
        elif self.server.manner not in ("stalling", "cut off"):
            self.wfile.write(content[half:])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server, and an empty data folder."""
    monkeypatch.setenv("CNNSVM_DATA", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.files, running.requests, running.manner, running.finished = {}, [], "good", threading.Event()
        running.url = f"http://127.0.0.1:{running.server_port}/"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.finished.set()
        running.shutdown()


def md5(content):
    return hashlib.md5(content).hexdigest()


@pytest.fixture
def mnist(server, monkeypatch):
    reader, contents = torchvision.datasets.MNIST, [IMAGES, LABELS] * 2
    server.files = {name: gzip.compress(content) for (name, _), content in zip(reader.resources, contents)}
    monkeypatch.setattr(reader, "mirrors", [server.url])
    monkeypatch.setattr(reader, "resources", [(name, md5(archive)) for name, archive in server.files.items()])
    monkeypatch.setitem(datasets.DIGESTS, "MNIST", [hashlib.sha256(c).hexdigest() for c in contents])
    return server


def test_a_set_is_downloaded_once_and_left_as_torchvision_leaves_it(mnist, tmp_path, tmp_path_factory):
    assert [cs.load("mnist").train.labels.tolist() for _ in range(2)] == [[3], [3]]
    assert len(mnist.requests) == 4
    theirs = tmp_path_factory.mktemp("theirs")
    torchvision.datasets.MNIST(theirs, download=True)
    assert {p.relative_to(tmp_path) for p in tmp_path.rglob("*")} == {
        p.relative_to(theirs) for p in theirs.rglob("*")
    }


@pytest.mark.parametrize("manner", ["silent", "stalling", "cut off", "failing", "wrong"])
def test_a_failed_download_ends_with_the_remedy_and_can_be_repeated(mnist, tmp_path, monkeypatch, manner):
    mnist.manner = manner
    with monkeypatch.context() as patch:
        patch.setattr(downloads, "PATIENCE", 0.3)
        with pytest.raises(
            cs.DataUnavailable, match=r"train-images.*download it yourself and put it in .*raw"
        ):
            cs.load("mnist")
    assert not list(tmp_path.iterdir())
    mnist.manner = "good"
    assert len(cs.load("mnist").test) == 1


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_slow_download_shows_progress_in_a_terminal_but_not_in_a_log(server, monkeypatch, is_terminal):
    server.manner, server.files["slow.bin"] = "slow", bytes(8192)
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    downloads.fetch([downloads.Download(f"{server.url}slow.bin", md5(bytes(8192)), "set")])
    assert ("slow.bin" in stream.getvalue()) == ("\r" in stream.getvalue()) == is_terminal


@pytest.mark.parametrize("place", [".", "MNIST/raw"])
def test_archives_that_the_reader_put_there_are_used_and_kept(mnist, tmp_path, place):
    (tmp_path / place).mkdir(parents=True, exist_ok=True)
    for name, content in mnist.files.items():
        (tmp_path / place / name).write_bytes(content)
    assert len(cs.load("mnist").train) == 1 and not mnist.requests
    assert all((tmp_path / place / name).exists() for name in mnist.files)


def test_another_sets_archive_of_the_same_name_is_not_used(mnist, tmp_path):
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(LABELS[:-1] + b"\7"))
    with pytest.warns(UserWarning, match="so it is not used"):
        assert cs.load("mnist").train.labels.tolist() == [3]


@pytest.mark.parametrize("content", [IMAGES[:-1], IMAGES[:-1] + b"\0"])
def test_a_damaged_file_is_named_and_the_remedy_works(mnist, tmp_path, content):
    cs.load("mnist")
    file = tmp_path / "MNIST/raw/train-images-idx3-ubyte"
    file.write_bytes(content)
    with pytest.raises(OSError, match="train-images-idx3-ubyte is damaged.*Delete it"):
        cs.load("mnist")
    file.unlink()
    assert cs.load("mnist").train.images.min() == 9


@pytest.mark.needs("cifar10")
def test_torchvision_reads_our_cifar10_and_one_that_lacked_its_class_names(request, tmp_path, monkeypatch):
    reader, archive = torchvision.datasets.CIFAR10, io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=0) as tar:
        tar.add(cs.data_folder() / reader.base_folder, reader.base_folder)
    server = request.getfixturevalue("server")
    server.files[reader.filename] = archive.getvalue()
    monkeypatch.setattr(reader, "url", server.url + reader.filename)
    monkeypatch.setattr(reader, "tgz_md5", md5(archive.getvalue()))
    cs.load("cifar10")
    meta = tmp_path / reader.base_folder / "batches.meta"
    official = meta.read_bytes()
    meta.unlink()
    (tmp_path / reader.filename).unlink()
    cs.load("cifar10")
    assert meta.read_bytes() == official and len(server.requests) == 1
    assert reader(tmp_path, train=False).classes[0] == "airplane"
    shutil.rmtree(tmp_path / reader.base_folder)


def test_torchvision_reads_our_omniglot(server, tmp_path, monkeypatch):
    reader, wanted = torchvision.datasets.Omniglot, import_module("cnnsvm_utils.oneshot.omniglot").DOWNLOADS
    for download, (name, checksum) in zip(wanted, reader.zips_md5.items()):
        assert (download.url, download.md5) == (f"{reader.download_url_prefix}/{name}.zip", checksum)
        with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
            writer.writestr(f"{name}/Greek/character01/0001_01.png", b"")
        server.files[download.name] = archive.getvalue()
        monkeypatch.setitem(reader.zips_md5, name, md5(archive.getvalue()))
        downloads.fetch([replace(download, url=server.url + download.name, md5=md5(archive.getvalue()))])
    assert len(reader(tmp_path, background=True)) == len(reader(tmp_path, background=False)) == 1


def test_the_flowers_come_from_where_torchvision_gets_them():
    reader = torchvision.datasets.Flowers102
    theirs = [(reader._download_url_prefix + name, checksum) for name, checksum in reader._file_dict.values()]
    assert [(download.url, download.md5) for download in flowers.DOWNLOADS] == theirs


def fetch_weights(server, folder, seconds):
    hub = {
        "HF_ENDPOINT": server.url[:-1],
        "HF_HOME": str(folder),
        "HF_HUB_DOWNLOAD_TIMEOUT": seconds,
        "HF_HUB_ETAG_TIMEOUT": seconds,
    }
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | hub
    command = [sys.executable, "-m", "cnnsvm_utils", "fetch", "resnet18"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


def test_a_timeout_of_many_years_does_not_stop_the_request(server, tmp_path):
    done = fetch_weights(server, tmp_path, "1500000000")
    assert any("model.safetensors" in request for request in server.requests), done.stderr


@pytest.mark.parametrize("manner", ["silent", "stalling"])
def test_weights_that_stall_end_with_the_remedy(server, tmp_path, manner):
    server.manner = manner
    done = fetch_weights(server, tmp_path, "1")
    assert done.returncode == 1 and "Could not download the weights" in done.stderr.splitlines()[-1]
    assert len(server.requests) <= 9  # at 6 seconds and a pause each, they end within a minute


def test_an_error_inside_timm_is_not_called_a_failed_download(monkeypatch):
    def broken(*_, **__):
        raise AttributeError("a fault in timm")

    monkeypatch.setattr("timm.create_model", broken)
    with pytest.raises(AttributeError, match="a fault in timm"):
        cs.pretrained("resnet18", weights=False)
