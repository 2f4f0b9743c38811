# The image for `--backend podman` and `--backend docker`: a shell, Python and Node.
#
#   podman build -t frisk-sandbox -f Containerfile .
#
# A server's packages are installed for the host's Python, so match its version:
# add `--build-arg BASE=python:3.13-slim`. frisk itself does not go in the image.
ARG BASE=python:3.12-slim
FROM ${BASE}

# Servers often start git or curl, and a detonation should see what they do with them.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git nodejs npm \
    && rm -rf /var/lib/apt/lists/*
