#!/usr/bin/env bash
# Install the ad3 package (LGPL-3.0) for the given Python. Needs a C++ compiler.
# Its released binding predates current Python, so Cython writes it again first.
set -euo pipefail
python=$(command -v "${1:-python3}")
python=$(cd "$(dirname "$python")" && pwd)/$(basename "$python")
if "$python" -c 'import ad3' 2>/dev/null; then
  exit 0
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"$python" -m pip install --quiet numpy cython setuptools wheel
"$python" -m pip download --quiet --no-deps --no-binary :all: --no-build-isolation ad3==2.2.1
tar xzf ad3-2.2.1.tar.gz
cd ad3-2.2.1
"$python" -m cython --cplus -2 python/ad3/*.pyx
CFLAGS="-O2 -DNDEBUG" CXXFLAGS="-O2 -DNDEBUG" "$python" -m pip install --quiet --no-build-isolation .
