"""Certificates for the throw-away database servers."""

import subprocess


def make_certificates(folder):
    """`ca` signs `server`, which is for 127.0.0.1 alone, and `client`. `other` is a CA that signs nothing."""
    leaf = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:false"]
    for name, options in {
        "ca": [],
        "other": [],
        "server": [*leaf, "-addext", "subjectAltName=IP:127.0.0.1"],
        "client": leaf,
    }.items():
        request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem"
        subprocess.run([*request.split(), *options], cwd=folder, check=True, capture_output=True)
    return folder
