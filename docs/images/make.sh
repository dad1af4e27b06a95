#!/usr/bin/env bash
# Remake the pictures of the docs with the packaged weights:
#
#   bash docs/images/make.sh NATIVE.pdb MAP_NATIVE.pdb
#
# The docs show the 5S rRNA of PDB entry 7P7Q, and 5TPY in a map simulated from it.
#
# Run tests/run.sh first, for .venv-chimerax. PYMOL is a PyMOL whose window opens, with
# E2EFold installed (conda-forge's pymol-open-source); xvfb-run gives it a screen.
set -euo pipefail
native=$(realpath "$1")
map_native=$(realpath "$2")
cd "$(dirname "$0")"

"${CHIMERAX_PYTHON:-../../.venv-chimerax/bin/python}" chimerax_pictures.py "$native" "$map_native"
NATIVE=$native PICTURE=pymol.png timeout 300 \
    xvfb-run -a -s "-screen 0 1400x1000x24" "${PYMOL:-pymol}" -q pymol_panel.py
