#!/usr/bin/env bash
# Prints a directory that holds kube-controller-manager, for 'make dev'. It comes from conda-forge if
# micromamba is installed, and otherwise from a build of hack/tools/control-plane.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

from_conda() {
	conda_install "$1/env" "$conda_kubernetes" && cp "$1/env/bin/kube-controller-manager" "$1" && rm -rf "$1/env"
}

from_source() { build_kubernetes kube-controller-manager "$1"; }

conda_or_source controller-manager
