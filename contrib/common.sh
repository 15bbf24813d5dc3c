# shellcheck shell=sh
# What the project's scripts share. The script that includes this sets $top to the source tree.
: "${top:?}"

BUILD_PACKAGES="gcc libc6-dev make autoconf automake pkg-config fuse3 libfuse3-dev libcjson-dev
    uuid-dev libcurl4-openssl-dev libssl-dev libsqlite3-dev libpq-dev libexpat1-dev libyaml-dev
    libdeflate-dev zlib1g-dev libzstd-dev libsnappy-dev liblz4-dev libbrotli-dev libxxhash-dev"
TEST_PACKAGES="libcmocka-dev python3 python3-pytest busybox dash zsh rsync jq less git openssl procps
    bindfs"

BERGFS_PEERS=${BERGFS_PEERS:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/bergfs-peers}
export BERGFS_PEERS

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the Debian packages that are missing. Each argument may be a list.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu; install the equivalents of: $*" >&2
        return 0
    fi
    wanted=$*
    set --
    for package in $wanted; do
        case $(dpkg-query -W -f=' ${db:Status-Status}' "$package" 2>/dev/null || true) in
        *" installed"*) ;;
        *) set -- "$@" "$package" ;;
        esac
    done
    [ $# -gt 0 ] || return 0
    echo "Installing $*"
    as_root apt-get -qq update
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "$@" </dev/null >/dev/null
}

install_build_packages() {
    install_packages "$BUILD_PACKAGES"
}

install_test_packages() {
    install_packages "$BUILD_PACKAGES" "$TEST_PACKAGES"
}

# configure_in DIRECTORY [OPTION...]: configures a build there, unless it has these options already.
configure_in() {
    directory=$1
    shift
    "$top/contrib/list-sources"
    [ -x "$top/configure" ] || (cd "$top" && autoreconf -i 2>&1 | sed '/installing/d')
    stamp="options: $*; cmocka: $(pkg-config --modversion cmocka 2>/dev/null || true)"
    previous=$(cat "$directory/options" 2>/dev/null || true)
    [ "$previous" != "$stamp" ] || return 0
    mkdir -p "$directory"
    (cd "$directory" && "$top/configure" -q "$@")
    [ "${previous%;*}" = "${stamp%;*}" ] || make_in "$directory" mostlyclean >/dev/null
    echo "$stamp" >"$directory/options"
}

# make_in DIRECTORY [TARGET...]
make_in() {
    MAKEFLAGS='' make -s V=1 --no-print-directory -j"$(nproc)" -C "$@"
}

# The Python that has the peers, else the system's.
test_python() {
    for python in "$BERGFS_PEERS/python/bin/python" /usr/bin/python3; do
        [ ! -x "$python" ] || { echo "$python" && return 0; }
    done
    echo python3
}
