# What the scripts share. Source it from the repository's root.

# Installs those of the given Debian packages that are missing, and says so.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so these are taken to be installed: $*"
    return
  fi
  local missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_packages() {
  install_packages g++ ccache cmake ninja-build pkg-config libinsighttoolkit5-dev libdcmtk-dev libnifti2-dev libopenjp2-7-dev \
    libpng-dev libtiff-dev zlib1g-dev libeigen3-dev libnlopt-cxx-dev libnlopt-dev libcli11-dev nlohmann-json3-dev \
    libfmt-dev libtbb-dev libhwy-dev libxxhash-dev libpugixml-dev libgtest-dev libgmock-dev libbenchmark-dev \
    libdeflate-dev libicu-dev libjpeg-dev liblodepng-dev libassimp-dev libavcodec-dev libavformat-dev libswscale-dev \
    libasio-dev libfcl-dev libisal-dev libminizip-dev libstb-dev qt6-base-dev qt6-qpa-plugins fonts-dejavu-core "$@"
}

# The arguments go to CMake.
configure() {
  [[ -x /usr/local/cuda/bin/nvcc ]] && PATH=$PATH:/usr/local/cuda/bin
  cmake --preset default "$@"
}

# A compiler takes up to 2 GB.
compile_jobs() {
  awk -v cores="$(nproc)" '/MemAvailable/ { n = int($2 / 2e6); print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo
}

build() {
  cmake --build build --parallel "$(compile_jobs)" "$@"
}
