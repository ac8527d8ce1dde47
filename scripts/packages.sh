# shellcheck shell=bash
# Sourced by the other scripts. Installs the Debian or Ubuntu packages that are missing.

library_packages=(
    libcli11-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev robin-map-dev libboost-math-dev libre2-dev
    zlib1g-dev libdeflate-dev libzstd-dev libcereal-dev libxxhash-dev libsqlite3-dev libedit-dev libpugixml-dev
    libprotozero-dev libpfm4-dev libarchive-dev liblzma-dev libbz2-dev nettle-dev rapidjson-dev libevent-dev
)
# shellcheck disable=SC2034
build_packages=(g++ cmake ninja-build pkg-config ccache esbuild default-jdk-headless "${library_packages[@]}")
# shellcheck disable=SC2034
example_packages=(libh2-java libtomcat10-embed-java wrk)
# shellcheck disable=SC2034
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev apache2-utils hey jq procps zstd chromium nodejs npm
    zip xz-utils bzip2 ruby-benchmark-ips ruby-stackprof ruby ruby-dev bundler make
    libguava-java libcaffeine-java scala-library libjemalloc2 git)
# shellcheck disable=SC2034
lint_packages=(libhikaricp-java libguava-java libjsoup-java clang-format-19 clang-tidy-19 shellcheck rubocop)
# shellcheck disable=SC2034
fuzz_packages=(clang-19 libclang-rt-19-dev)
# shellcheck disable=SC2034
release_packages=(binutils patchelf musl xz-utils gettext-base)

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "Not Debian or Ubuntu: make sure that the equivalents of these packages are installed: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        # Node often comes from elsewhere, and Debian's packages would conflict with it.
        case $package in nodejs | npm) command -v npm >/dev/null && continue ;; esac
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
}

install_web_tools() {
    [[ web/node_modules/.package-lock.json -nt web/package-lock.json ]] || npm --prefix web ci --no-audit --no-fund >&2
}
