#!/usr/bin/env bash
# Installs a wheel or a URL into an empty environment outside the checkout, and runs test_installed.py there.
set -euo pipefail
tests=$(cd "$(dirname "$0")" && pwd)/test_installed.py
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${PYTHON:-python3}" -m venv "$scratch/venv"  # Before leaving the checkout, whose .python-version may choose it.
cd "$scratch"
venv/bin/pip install --quiet "$1"
venv/bin/pip install --quiet pytest Cython setuptools
venv/bin/pytest -q -c /dev/null -p no:cacheprovider "$tests"
