#!/bin/sh
# Run tests/portable with a Windows Python under Wine, in a network that has only loopback.
set -eu
cd "$(dirname "$0")/.."
cache=$PWD/.cache/wine
if [ ! -e "$cache/.ready" ]; then
    micromamba create -q -y -p "$cache/python" --platform win-64 -c conda-forge python=3.11
    install() {
        .venv/bin/uv pip install --quiet --target "$cache/python/Lib/site-packages" \
            --python-platform x86_64-pc-windows-msvc --python-version 3.11 --only-binary :all: "$@"
    }
    install -c constraints.txt -r pyproject.toml pytest
    # Later builds need a system library that Wine 8 lacks.
    install --no-deps --upgrade rpds-py==0.18.0
    touch "$cache/.ready"
fi
export WINEPREFIX="$cache/prefix" WINEDEBUG=-all
export PYTHONPATH="Z:$PWD;Z:$PWD/adapters" WINEPATH="Z:$cache/python/Library/bin"
exec unshare --user --map-root-user --net sh -c 'ip link set lo up && exec wine "$@"' sh \
    "$cache/python/python.exe" -m pytest --confcutdir tests/portable -p no:cacheprovider \
    -o addopts= tests/portable </dev/null
