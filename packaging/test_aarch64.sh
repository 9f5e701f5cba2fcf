#!/usr/bin/env bash
# Cross-compiles for aarch64 and runs tests under emulation. Its arguments go to pytest. It needs micromamba, which
# fetches Python for aarch64, and Debian's packages g++-aarch64-linux-gnu and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."
base=$PWD/build/aarch64
version=$(cat .python-version)

if [ ! -e "$base/ready" ]; then
    rm -rf "$base" && mkdir -p "$base"
    micromamba create --quiet --yes --prefix "$base/python" --channel conda-forge --platform linux-aarch64 --no-pyc \
        python="$version" libstdcxx
    "${PYTHON:-python3}" -m pip install --quiet --target "$base/site" --python-version "$version" --only-binary=:all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 setuptools pybind11 \
        narwhals numpy scikit-learn scipy threadpoolctl tqdm networkx pandas pillow polars pytest rapidfuzz
    touch "$base/ready"
fi

export PYTHONPATH=$base/lib:$base/site PYTHONSAFEPATH=1 OPENBLAS_CORETYPE=ARMV8
python=(qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu "$base/python/bin/python$version")
CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ LDCXXSHARED="aarch64-linux-gnu-g++ -shared" \
    "${python[@]}" setup.py --quiet build --build-base "$base" --build-lib "$base/lib"
"${python[@]}" -m pytest -q "$@"
