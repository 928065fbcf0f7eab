import http.client
import json
import signal
import subprocess
import sys
import threading

import pytest

from carom.view.page_server import LOOPBACK, serving


def fetched(port, path="/", **headers):
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=30)
    try:
        connection.request("GET", path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


def test_only_the_page_is_served_and_only_under_this_machines_name():
    with serving(b"first") as first, serving(b"second") as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        port = server.server_port
        assert (server.server_address[0], port == first.server_port) == (LOOPBACK, False)
        assert fetched(port) == fetched(port, Host=f"localhost:{port}") == (200, b"second")
        assert (fetched(port, "/kit.3mf")[0], fetched(port, Host="example.org")[0]) == (404, 403)
        server.shutdown()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_the_exported_page_until_ctrl_c(gearbox, tmp_path):
    # A shell starts its background jobs with Ctrl-C ignored.
    script = (
        "import signal, carom.cli; signal.signal(2, signal.default_int_handler); carom.cli.main()"
    )
    options = "--view", "--json", "--export", tmp_path / "a.html"
    command, pipe = [sys.executable, "-c", script, "check", gearbox, *options], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as run:
        try:
            address = next(line for line in run.stderr if "http" in line).split()[2].rstrip(",")
            start, _, port = address.rpartition(":")
            assert start == "http://127.0.0.1"
            assert fetched(int(port)) == (200, (tmp_path / "a.html").read_bytes())
        finally:
            run.send_signal(signal.SIGINT)
        report = json.loads(run.stdout.read())
    assert (run.returncode, len(report["clashes"])) == (1, 2)
