#!/usr/bin/env bash
# Prints a directory that holds kube-apiserver and etcd, for the demo and the end-to-end tests.
#
# The first of these that works is used: $KUBEBUILDER_ASSETS; what an earlier run left in the cache;
# conda-forge, if micromamba is installed; a build of hack/tools/control-plane, which needs only Go.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
	for program in kube-apiserver etcd; do
		[[ -x $KUBEBUILDER_ASSETS/$program ]] ||
			die "KUBEBUILDER_ASSETS is $KUBEBUILDER_ASSETS, which has no $program; correct it or unset it"
	done
	(cd "$KUBEBUILDER_ASSETS" && pwd)
	exit
fi

# Both programs stand alone, so they are copied out. kubeadm comes along to check examples/kubeadm.
from_conda() {
	conda_install "$1/env" "$conda_kubernetes" etcd &&
		cp "$1"/env/bin/{kube-apiserver,etcd,kubeadm} "$1" &&
		rm -rf "$1/env"
}

from_source() {
	build control-plane go.etcd.io/etcd/server/v3 "$1/etcd" -ldflags "-s -w" &&
		build_kubernetes kube-apiserver "$1"
}

conda_or_source control-plane
