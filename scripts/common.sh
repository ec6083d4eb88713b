# Sourced by the other scripts: $cache is tfgopher's folder in the user's cache,
# chosen as Go's os.UserCacheDir chooses it.
if [[ $OSTYPE == darwin* ]]; then
	cache=$HOME/Library/Caches/tfgopher
else
	cache=${XDG_CACHE_HOME:-$HOME/.cache}/tfgopher
fi

fail() {
	echo "$0: $*" >&2
	exit 1
}

install_library() {
	[[ -n ${TFGOPHER_LIB:-} ]] || go run ./cmd/tfgopher install >/dev/null
}

# install_torch PYTHON sets $torch to the folder of a Python that has PyTorch and torch-requirements.txt.
# conda-forge has a build for the CPU alone. Without it PYTHON makes one with pip's, which brings gigabytes of CUDA.
install_torch() {
	local version=2.14.1
	torch=$cache/bench-torch-$version
	if [[ ! -e $torch/complete ]]; then
		rm -rf "$torch"
		micromamba create --quiet --yes --prefix "$torch" --channel conda-forge "pytorch-cpu=$version" numpy pip >&2 ||
			{ "$1" -m venv --clear "$torch" && "$torch/bin/python" -m pip install --quiet "torch==$version" numpy >&2; }
		touch "$torch/complete"
	fi
	"$torch/bin/python" -m pip install --quiet --disable-pip-version-check --requirement scripts/torch-requirements.txt >&2
}
