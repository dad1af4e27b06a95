#!/usr/bin/env bash
# Set up two environments, then lint, check types and run the tests in both:
#
#   .venv-pymol      NumPy 2, PyMOL, PyQt5, and the outside judges RNApolis and cctbx
#   .venv-chimerax   NumPy 1.26, ChimeraX, PyQt6 (Linux on x86-64 only)
#
#   bash tests/run.sh [PYTEST ARGUMENTS...]
#
# Needs Python 3.11, which is ChimeraX's. Set PYTHON if it is not called python3.11.
set -euo pipefail
cd "$(dirname "$0")/.."

export PYTHON=${PYTHON:-python3.11}
# The two test runs share the machine, one core each.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OPENMM_CPU_THREADS=1
torch=torch==2.13.0

install() {
    "$1/bin/python" -m pip install --quiet --no-compile "${@:2}"
}

echo "== Setting up .venv-pymol"
[[ -d .venv-pymol ]] || "$PYTHON" -m venv .venv-pymol
install .venv-pymol "$torch" pymol-open-source==3.2.0a0 PyQt5 -e '.[cluster,judges,plot,test]'
environments=(.venv-pymol)

if [[ $(uname -sm) == "Linux x86_64" ]]; then
    echo "== Setting up .venv-chimerax"
    if [[ ! -f .venv-chimerax/ready ]]; then
        bash tests/chimerax_env.sh .venv-chimerax "$torch" PyQt6
        touch .venv-chimerax/ready
    fi
    # ChimeraX finds a bundle's files only in a strict editable install.
    install .venv-chimerax numpy==1.26.4 -e '.[test]' --config-settings editable_mode=strict
    environments+=(.venv-chimerax)
else
    echo "== Skipping ChimeraX: its library wheel is for Linux on x86-64"
fi

echo "== ruff and mypy"
status=0
.venv-pymol/bin/ruff format --check || status=1
.venv-pymol/bin/ruff check || status=1
.venv-pymol/bin/mypy || status=1

declare -a runs
for environment in "${environments[@]}"; do
    PATH=$PWD/$environment/bin:$PATH "$environment/bin/python" -m pytest \
        -o cache_dir="$environment/pytest-cache" "$@" >"$environment/pytest.log" 2>&1 &
    runs+=($!)
done
trap 'kill "${runs[@]}" 2>/dev/null' INT TERM
for index in "${!environments[@]}"; do
    echo "== pytest in ${environments[index]}"
    wait "${runs[index]}" || status=1
    cat "${environments[index]}/pytest.log"
done
exit $status
