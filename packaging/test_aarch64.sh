#!/usr/bin/env bash
# Cross-compiles for aarch64 and runs tests under emulation. Its arguments go to pytest. It needs Debian 12 with the
# packages g++-aarch64-linux-gnu, qemu-user and mmdebstrap.
set -euo pipefail
cd "$(dirname "$0")/.."
base=$PWD/build/aarch64
root=$base/root

if [ ! -e "$base/ready" ]; then
    rm -rf "$base" && mkdir -p "$base"
    mmdebstrap --quiet --variant=extract --arch=arm64 --include=python3,libpython3-dev,libstdc++6 bookworm "$root" \
        /etc/apt/sources.list.d/debian.sources
    "${PYTHON:-python3}" -m pip install --quiet --target "$base/site" --python-version 3.11 --only-binary=:all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 "setuptools>=77" pybind11 \
        narwhals numpy scikit-learn scipy threadpoolctl tqdm networkx pandas pillow polars pytest rapidfuzz
    touch "$base/ready"
fi

export PYTHONPATH=$base/lib:$base/site PYTHONSAFEPATH=1 OPENBLAS_CORETYPE=ARMV8
python=(qemu-aarch64 -cpu cortex-a72 -L "$root" "$root/usr/bin/python3.11")
CPPFLAGS="${CPPFLAGS:-} -idirafter $root/usr/include" "${python[@]}" setup.py --quiet build --build-base "$base" --build-lib "$base/lib"
"${python[@]}" -m pytest -q "$@"
