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
