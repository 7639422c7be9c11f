"""A real nginx on loopback, which ends TLS in front of a server."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.browsers import missing
from tests.running import wait_for
from tests.server import Site

CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate key.pem; ssl_certificate_key key.pem;
        location / { proxy_pass %s; }
    }
}
"""


@contextmanager
def nginx(folder, certificate, upstream):
    """Gives the proxy's origin. As by default, it does not pass on the Host header."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin") or missing("nginx")
    with Site({}) as spare:
        port = spare.port
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "key.pem")
    (folder / "nginx.conf").write_text(CONFIG % (port, upstream))

    def is_listening():
        assert process.poll() is None, "nginx did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for(is_listening)
            yield f"https://127.0.0.1:{port}"
        finally:
            process.terminate()
