# Shared by the scripts in this directory, which source it.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${AWS_CCM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/aws-cloud-controller-manager}

say() { echo "$*" >&2; }
die() { say "$(basename "$0"): $*"; exit 1; }

# pinned TOOL MODULE prints the version of MODULE that hack/tools/TOOL requires.
pinned() {
	awk -v module="$2" '$1 == "require" { $1 = ""; $0 = $0 } $1 == module && $2 ~ /^v/ { print $2; exit }' \
		"$root/hack/tools/$1/go.mod"
}

# cached NAME COMMAND... prints the cache directory NAME. If there is none yet, COMMAND runs with a
# scratch directory as its last argument, which takes the name only once COMMAND has succeeded: a run
# that is interrupted, or that races with another, never leaves half a directory in use.
cached() (
	name=$1
	shift
	if [[ ! -d $cache/$name ]]; then
		mkdir -p "$cache" && scratch=$(mktemp -d "$cache/partial.XXXXXX") || exit
		trap 'rm -rf "$scratch"' EXIT
		trap 'exit 130' INT TERM
		mkdir "$scratch/$name" && "$@" "$scratch/$name" >&2 || exit
		mv "$scratch/$name" "$cache/" 2>/dev/null || [[ -d $cache/$name ]] || exit
	fi
	echo "$cache/$name"
)

# build TOOL PACKAGE OUTPUT [FLAG...] builds PACKAGE of the module hack/tools/TOOL for this machine,
# and reports its progress.
build() (
	cd "$root/hack/tools/$1" || exit
	package=$2 output=$3
	shift 3
	unset GOOS GOARCH
	export GOWORK=off
	say "Building ${output##*/} from source. This happens once; the result is kept in $cache."
	total=$(go list -deps -f '{{if .Stale}}.{{end}}' "$package" | wc -l) || exit
	total=$((total)) compiled=0 reported=0 SECONDS=0
	go build -v "$@" -o "$output" "$package" 2>&1 | while read -r line; do
		if [[ $line == *[\ :]* ]]; then
			say "$line" # Anything but a package name is a message from the compiler.
		elif ((++compiled, SECONDS - reported >= 15)); then
			say "  ${output##*/}: $compiled of about $total packages, ${SECONDS}s"
			reported=$SECONDS
		fi
	done
)

# conda_install PREFIX PACKAGE... installs packages from conda-forge, and from no other channel.
conda_install() {
	local prefix=$1
	shift
	say "Installing $* from conda-forge."
	micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$prefix" "$@"
}

# shellcheck disable=SC2034 # The scripts use it.
conda_kubernetes="kubernetes-server>=1.34"

# build_kubernetes PROGRAM DIRECTORY builds one of the programs of Kubernetes itself.
build_kubernetes() {
	build control-plane "k8s.io/kubernetes/cmd/$1" "$2/$1" \
		-ldflags "-s -w -X k8s.io/component-base/version.gitVersion=$(pinned control-plane k8s.io/kubernetes)"
}

# conda_or_source NAME prints a cache directory that the caller's from_conda has filled, or else its from_source.
conda_or_source() {
	local built installed=$1-conda-forge
	built=$1-$(pinned control-plane k8s.io/kubernetes)
	if [[ ! -d $cache/$built ]] && { [[ -d $cache/$installed ]] || command -v micromamba >/dev/null; }; then
		cached "$installed" from_conda && return
		say "conda-forge could not supply the $1."
	fi
	cached "$built" from_source
}
